package warehouse

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of TestRandomChanges")
	batches = flag.Int("batches", 30, "batches in TestRandomChanges")
)

// randomChanges draws from few values, so that NULLs, duplicates and empty groups all come often.
func randomChanges(chance *rand.Rand) string {
	pick := func(values ...string) string { return values[chance.IntN(len(values))] }
	columns := []string{"id", "g", "t", "x", "n", "f"}
	value := func(column string) string {
		switch column {
		case "id":
			return fmt.Sprint(chance.IntN(12))
		case "g":
			return pick("NULL", "1", "2", "3")
		case "t":
			return pick("NULL", "''", "'a'", "'a,b'")
		case "x":
			return pick("NULL", "-3", "0", "1", "2", "1000")
		case "n":
			return pick("NULL", "0", "1", "1.0", "-1.00", "2.5", "0.00001", "1e20", pick("'NaN'", "'Infinity'", "'-Infinity'"))
		}
		return pick("NULL", "true", "false")
	}
	var statements []string
	for range 1 + chance.IntN(12) {
		table, column := pick("a", "b", "bag"), pick(columns[1:]...)
		where := "id = " + value("id")
		if chance.IntN(4) == 0 {
			where = "g IS NOT DISTINCT FROM " + value("g")
		}
		switch roll := chance.IntN(100); {
		case roll < 50:
			row := "(" + commas(mapped(columns, value)) + ")"
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES %s%s ON CONFLICT DO NOTHING", table, row, pick("", ", "+row)))
		case roll < 80:
			statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", table, column, value(column), where))
		case roll < 98:
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE %s", table, where))
		default:
			statements = append(statements, "DELETE FROM "+table)
		}
	}
	return strings.Join(statements, ";\n")
}

func TestRandomChanges(t *testing.T) {
	t.Parallel()
	chance := rand.New(rand.NewPCG(*seed, 0))
	sections := readSections(t, "testdata/differential.sql")
	l := newLab(t, sections[0].sql)
	l.exec("SET synchronous_commit = off")
	var views []*labView
	for i, s := range sections[1:] {
		v := l.view(fmt.Sprintf("view%d", i), s.sql)
		require.Equal(t, s.argument, v.plan.Strategy, "%s\n%s", s.sql, v.plan.Reason)
		v.check()
		views = append(views, v)
	}
	for range *batches {
		// Several rounds of capture put superseded records into one batch.
		for range 1 + chance.IntN(3) {
			l.change(randomChanges(chance))
		}
		for _, v := range views {
			if chance.IntN(50) == 0 {
				v.reset()
			}
			v.check()
		}
	}
	for _, v := range views {
		require.Empty(t, v.verify(), v.spec.SQL)
	}
}
