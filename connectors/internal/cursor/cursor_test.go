package cursor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

var noon = time.Date(2024, 6, 1, 12, 0, 0, 0, time.UTC)

func follow(stampType, stamp, counter string) Columns {
	return Follow(schemas.Table{Columns: []schemas.Column{
		{Name: "id", Type: schemas.Type{SQL: "bigint"}}, {Name: "at", Type: schemas.Type{SQL: stampType}},
	}}, stamp, counter, time.Minute)
}

func at(minutes int, open ...string) contract.Moment {
	moment := contract.Moment{Now: noon.Add(time.Duration(minutes) * time.Minute), Open: map[string]bool{}}
	for _, id := range open {
		moment.Open[id] = id == "prepared"
	}
	return moment
}

func read(c Columns, previous *Cursor, moment contract.Moment, id string, stamps ...string) *Cursor {
	var rows []schemas.Row
	for _, stamp := range stamps {
		rows = append(rows, schemas.Row{[]byte(id), []byte(stamp)})
	}
	return c.Advance(previous, moment, c.Raise(previous.Reached(), rows))
}

func TestWindowStartsAnOverlapBeforeTheNewestPlausibleStamp(t *testing.T) {
	zoned, local := follow("timestamp with time zone", "at", ""), follow("timestamp without time zone", "at", "")
	for name, test := range map[string]struct {
		columns Columns
		stamps  []string
		want    string
	}{
		"old rows":        {zoned, []string{"2020-01-01 00:00:00+00", "2020-01-01 00:00:00.5+00"}, "2019-12-31 23:59:00.5+00"},
		"a future row":    {zoned, []string{"2031-01-01 00:00:00+00"}, "2024-06-01 11:59:00+00"},
		"infinity and BC": {zoned, []string{"infinity", "9000-01-01 00:00:00+00 BC", "2024-06-01 11:00:00+00"}, "2024-06-01 10:59:00+00"},
		"a zone west":     {local, []string{"2024-06-01 05:00:00"}, "2024-06-01 03:59:00"},
		"a zone east":     {local, []string{"2024-06-01 21:00:00"}, "2024-05-31 22:59:00"},
	} {
		cursor := read(test.columns, nil, at(0), "1", test.stamps...)
		require.Equal(t, []contract.Bound{{Column: "at", AtLeast: test.want, OrNull: true}}, test.columns.Window(cursor, at(1)), name)
	}
}

func TestEmptyTableIsReadWhole(t *testing.T) {
	columns := follow("timestamp with time zone", "at", "id")
	require.Nil(t, columns.Window(read(columns, nil, at(0), ""), at(1)))
}

func TestWindowReachesBackOnceAnOpenTransactionEnds(t *testing.T) {
	columns := follow("timestamp with time zone", "at", "")
	cursor := read(columns, nil, at(0), "1", "2024-06-01 12:00:00+00")
	cursor = read(columns, cursor, at(10, "slow"), "1", "2024-06-01 12:10:00+00")
	cursor = read(columns, cursor, at(20, "slow"), "1", "2024-06-01 12:20:00+00")
	require.Equal(t, "2024-06-01 12:19:00+00", columns.Window(cursor, at(21, "slow"))[0].AtLeast)
	require.Equal(t, "2024-06-01 11:59:00+00", columns.Window(cursor, at(21))[0].AtLeast)

	// PREPARE TRANSACTION ends it under one id, and keeps it open under another.
	cursor = read(columns, cursor, at(30, "prepared", "brief"), "1", "2024-06-01 12:30:00+00")
	require.Equal(t, "2024-06-01 12:19:00+00", columns.Window(cursor, at(31, "prepared"))[0].AtLeast)
	require.Equal(t, "2024-06-01 11:59:00+00", columns.Window(cursor, at(31, "brief"))[0].AtLeast)
}

func TestTransactionOpenAtTheFirstScanHasTheTableReadAgain(t *testing.T) {
	columns := follow("timestamp with time zone", "at", "")
	require.Nil(t, columns.Window(read(columns, nil, at(0, "early"), "1", "2024-06-01 12:00:00+00"), at(1)))
}

func TestCountSettlesOnlyAfterTheOverlap(t *testing.T) {
	columns := follow("timestamp with time zone", "", "id")
	cursor := read(columns, nil, at(0), "10", "")
	cursor = read(columns, cursor, at(1), "20", "")
	require.Equal(t, "11", columns.Window(cursor, at(1))[0].AtLeast)
	require.Equal(t, "21", columns.Beyond(cursor.Highest)[0].AtLeast)
	cursor = read(columns, cursor, at(2), "30", "")
	require.Equal(t, "21", columns.Window(cursor, at(2))[0].AtLeast)
}
