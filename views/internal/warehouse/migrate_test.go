package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const toFormat1 = `UPDATE datasponge.warehouse SET format = 1;
	ALTER TABLE datasponge.versions DROP result, DROP files;
	DROP FUNCTION datasponge.files; DROP TABLE datasponge."~witness", datasponge.ceilings`

func TestMigrationKeepsAViewGoing(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.view("regions", regions)
	v.check()
	l.exec(toFormat1)

	// This makes the last step fail, which must undo the one before.
	l.exec(`CREATE TABLE datasponge."~witness" ()`)
	require.ErrorContains(t, l.w.Setup(t.Context(), "lake"), "migrate to format 3")
	require.Equal(t, []string{"(1,)"}, l.rows("SELECT format, to_regclass('datasponge.ceilings') FROM datasponge.warehouse"))
	l.exec(`DROP TABLE datasponge."~witness"`)

	require.NoError(t, l.w.Setup(t.Context(), "lake"))
	require.Equal(t, v.state.Generation, v.stored().Generation)
	l.change("UPDATE orders SET cents = cents + 1")
	v.check()
	l.exec("TRUNCATE " + v.spec.objects().result())
	require.Nil(t, v.stored())
}
