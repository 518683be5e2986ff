package streams_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/streams/streamstest"
)

type (
	sale struct {
		Shop  int
		Item  string
		Units int
	}
	clerk struct{ Shop int }
	item  struct {
		Code  string
		Price int
	}
	takings struct {
		Shop, Clerks int
		Item         string
		Total        *int
	}
)

func takingsByShop() *streams.Processor {
	graph := streams.NewGraph[int, map[string][2]int]("takings", 1)
	streams.Input(graph, "s.sales", func(s sale) int { return s.Shop }, func(sold *map[string][2]int, before, after *sale) {
		if *sold == nil {
			*sold = map[string][2]int{}
		}
		for sign, row := range map[int]*sale{-1: before, 1: after} {
			if row != nil {
				(*sold)[row.Item] = [2]int{(*sold)[row.Item][0] + sign, (*sold)[row.Item][1] + sign*row.Units}
			}
		}
	})
	clerks := streams.Join(graph, "s.clerks", func(c clerk) int { return c.Shop })
	items := streams.Lookup(graph, "s.items", func(i item) string { return i.Code })
	return streams.Output(graph, func(scope *streams.Scope, shop int, sold map[string][2]int) (rows []takings, _ error) {
		for code, sum := range sold {
			if sum[0] > 0 {
				row := takings{Shop: shop, Clerks: len(clerks(scope)), Item: code}
				if found, known := items(scope, code); known {
					row.Total = new(found.Price * sum[1])
				}
				rows = append(rows, row)
			}
		}
		return rows, nil
	})
}

func TestProcessorEqualsItsTablesAfterEveryChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lake := streamstest.New[takings](t, takingsByShop())
	sales, clerks, prices := map[int]sale{}, map[int]clerk{}, map[string]int{}
	for step := range 1500 {
		id, shop, code := random.IntN(12), random.IntN(6), fmt.Sprint("i", random.IntN(4))
		switch random.IntN(8) {
		case 0, 1:
			delete(sales, id)
			lake.Delete("s.sales", id)
		case 2:
			clerks[id] = clerk{shop}
			lake.Put("s.clerks", id, clerks[id])
		case 3:
			delete(clerks, id)
			delete(prices, code)
			lake.Delete("s.clerks", id)
			lake.Delete("s.items", code)
		case 4:
			prices[code] = random.IntN(9)
			lake.Put("s.items", code, item{code, prices[code]})
		default:
			sales[id] = sale{shop, code, random.IntN(3)}
			lake.Put("s.sales", id, sales[id])
		}
		units, staff := map[sale]int{}, map[int]int{}
		for _, s := range sales {
			units[sale{Shop: s.Shop, Item: s.Item}] += s.Units
		}
		for _, c := range clerks {
			staff[c.Shop]++
		}
		var want []takings
		for s, sum := range units {
			want = append(want, takings{Shop: s.Shop, Clerks: staff[s.Shop], Item: s.Item})
			if price, known := prices[s.Item]; known {
				want[len(want)-1].Total = new(price * sum)
			}
		}
		require.ElementsMatch(t, want, lake.Rows(), "step %d", step)
	}
	require.ElementsMatch(t, lake.Rows(), lake.Rebuilt())
}

func TestChangedLookupReachesMoreKeysThanOneTransactionTakes(t *testing.T) {
	lake := streamstest.New[takings](t, takingsByShop())
	for shop := range 7000 {
		lake.Put("s.sales", shop, sale{shop, "tea", 1})
	}
	lake.Put("s.items", 1, item{"tea", 3})
	rows := lake.Rows()
	require.Len(t, rows, 7000)
	for _, row := range rows {
		require.Equal(t, new(3), row.Total)
	}

	lake.Put("s.items", 2, item{"tea", 4})
	require.ErrorContains(t, lake.Fault(), `several rows of s.items have the key "tea"`)
	lake.Delete("s.items", 1)
	require.Equal(t, new(4), lake.Rows()[6999].Total)
}

// echo outputs the row that came last, which its state has as JSON.
func echo[R any](key func(R) string) *streams.Processor {
	graph := streams.NewGraph[string, R]("echo", 1)
	streams.Input(graph, "s.rows", key, func(state *R, _, after *R) {
		if after != nil {
			*state = *after
		}
	})
	return streams.Output(graph, func(_ *streams.Scope, _ string, row R) ([]R, error) { return []R{row}, nil })
}

func oneKey[R any](R) string { return "" }

func TestFieldsKeepTheirValues(t *testing.T) {
	type label string
	type point struct{ X, Y int }
	type wide struct {
		HTTPStatus int16
		UserIDs    []int64
		Big        uint64
		Ratio      float64
		Text       string
		Empty      *string
		Label      label
		Tags       []string
		Bytes      []byte
		At         time.Time
		Took       time.Duration
		Price      string         `db:"Unit Price" sql:"numeric(12,2)"`
		Day        time.Time      `sql:"date"`
		Note       sql.NullString `sql:"text"`
		Token      [16]byte
		Raw        json.RawMessage
		Where      point
		Path       []point
		Ignored    int `db:"-"`
	}
	processor := echo(oneKey[wide])
	require.Equal(t, "http_status user_ids big ratio text empty label tags bytes at took Unit Price day note token raw where path",
		strings.Join(processor.Outline().Columns, " "))
	row := wide{
		404, []int64{math.MinInt64}, math.MaxUint64, 1.0 / 3, "", nil, "é", []string{`a,"b"`, "", "NULL"}, []byte{0, 255},
		time.Date(1969, 12, 31, 23, 59, 59, 999999000, time.UTC), 90 * time.Minute, "-0.10", time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		sql.NullString{String: "x", Valid: true}, [16]byte{15: 1}, json.RawMessage(`{"a":[1]}`), point{1, 2}, []point{{3, 4}}, 0,
	}
	lake := streamstest.New[wide](t, processor)
	lake.Put("s.rows", 1, row)
	require.Equal(t, []wide{row}, lake.Rows())
}

func TestBadRowIsAFaultUntilItIsReplaced(t *testing.T) {
	type row struct {
		Name  string
		Count int8
	}
	lake := streamstest.New[row](t, echo(func(r row) string { return r.Name[:1] }))
	for fault, bad := range map[string]any{
		`column "count" is NULL; fill it in, or make field Count a pointer`: struct{ Name string }{"a"},
		`column "count", of type smallint, does not fit field Count`: struct {
			Name  string
			Count int
		}{"a", 300},
		"the key function panicked at":           row{},
		"its key has a string that is not UTF-8": row{Name: "é"},
	} {
		lake.Put("s.rows", 1, bad)
		require.ErrorContains(t, lake.Fault(), "row 1 of s.rows: "+fault)
		lake.Put("s.rows", 1, row{"a", 1})
		require.Equal(t, []row{{"a", 1}}, lake.Rows())
	}
}

func TestGraphThatWouldLoseDataIsRefused(t *testing.T) {
	type good struct{ N int }
	type hidden struct {
		N   int
		sum int `db:"-"`
	}
	type loose struct{ Value map[string]any }
	type twice struct {
		N     int
		Other int `db:"n"`
	}
	type untyped struct{ Note sql.NullString }
	type injected struct {
		N int `sql:"int); DROP TABLE x; --"`
	}
	type stamped struct {
		time.Time
		N int
	}
	noRows := func(*streams.Scope, int, int) ([]good, error) { return nil, nil }
	named := func(name, table string, version int) func() {
		return func() {
			graph := streams.NewGraph[int, int](name, version)
			streams.Input(graph, table, func(good) int { return 0 }, func(*int, *good, *good) {})
			streams.Output(graph, noRows)
		}
	}
	for want, declare := range map[string]func(){
		"its state has field sum, which JSON would lose": func() { echo(func(h hidden) string { return fmt.Sprint(h.sum) }) },
		"its state.Value has type interface {}":          func() { echo(oneKey[loose]) },
		`two fields of twice stand for column "n"`:       func() { echo(oneKey[twice]) },
		"does not tell its column's":                     func() { echo(oneKey[untyped]) },
		"is not a built-in Postgres type":                func() { echo(oneKey[injected]) },
		"its state embeds time.Time":                     func() { echo(oneKey[stamped]) },
		"a row must be a struct":                         func() { echo(oneKey[int]) },
		"it has no input":                                func() { streams.Output(streams.NewGraph[int, int]("p", 1), noRows) },
		"no name for a processor":                        named("My View", "s.t", 1),
		"name one as SOURCE.TABLE":                       named("p", "orders", 1),
		"versions count from 1":                          named("p", "s.t", 0),
	} {
		func() {
			defer func() { require.Contains(t, fmt.Sprint(recover()), want) }()
			declare()
		}()
	}
}
