//go:build cgo

package warehouse

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/data-sponge/datasponge/schemas"
)

var (
	copies = flag.Int("copies", 30, "copies of the scale 0.01 data in BenchmarkTPCH")
	only   = flag.String("only", "", "a pattern for the queries in BenchmarkTPCH, such as 'q02|q11'")
)

// tpchCopy adds one more copy of the data, under keys of its own. Other prices keep it from tying under a LIMIT.
const tpchCopy = `
INSERT INTO supplier SELECT s_suppkey + %[1]d * 100, s_name || %[1]d, s_address, s_nationkey, s_phone, s_acctbal, s_comment FROM supplier WHERE s_suppkey <= 100;
INSERT INTO part SELECT p_partkey + %[1]d * 2000, p_name, p_mfgr, p_brand, p_type, p_size, p_container, p_retailprice, p_comment FROM part WHERE p_partkey <= 2000;
INSERT INTO partsupp SELECT ps_partkey + %[1]d * 2000, ps_suppkey + %[1]d * 100, ps_availqty, ps_supplycost, ps_comment FROM partsupp WHERE ps_partkey <= 2000;
INSERT INTO customer SELECT c_custkey + %[1]d * 1500, c_name, c_address, c_nationkey, c_phone, c_acctbal, c_mktsegment, c_comment FROM customer WHERE c_custkey <= 1500;
INSERT INTO orders SELECT o_orderkey + %[1]d * 60000, o_custkey + %[1]d * 1500, o_orderstatus, o_totalprice + %[1]d, o_orderdate, o_orderpriority, o_clerk,
  o_shippriority, o_comment FROM orders WHERE o_orderkey <= 60000;
INSERT INTO lineitem SELECT l_orderkey + %[1]d * 60000, l_partkey + %[1]d * 2000, l_suppkey + %[1]d * 100, l_linenumber, l_quantity, l_extendedprice + %[1]d, l_discount,
  l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate, l_shipinstruct, l_shipmode, l_comment FROM lineitem WHERE l_orderkey <= 60000`

// tpchRounds is how often, for each input, ten rows go in one batch and come back in the next.
const tpchRounds = 10

// An inputTimes is what one input's batches took, in milliseconds.
type inputTimes struct {
	table string
	// mean also counts any catching up that is left after the last batch.
	median, mean, longest float64
}

// BenchmarkTPCH times a batch of 10 changed rows beside REFRESH MATERIALIZED VIEW, for each input of each query.
// It is one long measurement, and takes no notice of b.N.
func BenchmarkTPCH(b *testing.B) {
	l, queries := tpchLab(b)
	for n := 1; n < *copies; n++ {
		l.exec(fmt.Sprintf(tpchCopy, n))
	}
	l.exec("VACUUM ANALYZE")
	l.exec("SET jit = off; SELECT setseed(0)")
	report := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(report, "query\tstrategy\trefresh\tmedian input\tspeed-up\tslowest input\tspeed-up\tby its mean\tby the longest batch\t")
	var speedUps []float64
	for i, sql := range queries {
		name := fmt.Sprintf("q%02d", i+1)
		if !regexp.MustCompile(*only).MatchString(name) {
			continue
		}
		v := l.view(name, sql)
		refresh, inputs := measureQuery(v)
		// Of two inputs in the middle, the slower counts.
		middle, slowest := inputs[len(inputs)/2], inputs[len(inputs)-1]
		longest := slices.Max(mapped(inputs, func(in inputTimes) float64 { return in.longest }))
		speedUps = append(speedUps, refresh/middle.median)
		fmt.Fprintf(report, "%s\t%s\t%.0f ms\t%s %.1f ms\t%.1f\t%s %.1f ms\t%.2f\t%.2f\t%.2f\t\n", name, v.plan.Strategy, refresh,
			middle.table, middle.median, refresh/middle.median, slowest.table, slowest.median, refresh/slowest.median, refresh/slowest.mean, refresh/longest)
		if slowest.median > 1.5*refresh {
			b.Errorf("%s is more than 1.5 times slower than a refresh, for a change to %s", name, slowest.table)
		}
	}
	require.NoError(b, report.Flush())
	fmt.Printf("The median query is %.1f times faster.\n", median(speedUps))
	assert.GreaterOrEqual(b, median(speedUps), 20.0)
}

// measureQuery returns the time of a refresh, and those of the inputs from the quickest to the slowest. It drops the view.
func measureQuery(v *labView) (refresh float64, inputs []inputTimes) {
	f := &feed{labView: v, batch: NewBatch(v.plan), to: Offsets{}}
	for input := range v.plan.Inputs {
		f.send(input, f.read(input, "true"), false)
	}
	f.timeApply()
	v.exec("CREATE MATERIALIZED VIEW refreshed AS " + v.spec.SQL)
	var refreshes []float64
	for range 5 {
		started := time.Now()
		v.exec("REFRESH MATERIALIZED VIEW refreshed")
		refreshes = append(refreshes, 1000*time.Since(started).Seconds())
	}
	for input, in := range v.plan.Inputs {
		used := f.read(input, f.usedRows(input))
		var times []float64
		var total float64
		for round := range tpchRounds {
			rows := used[min(10*round, max(len(used)-10, 0)):][:min(10, len(used))]
			for _, deleted := range []bool{true, false} {
				f.send(input, rows, deleted)
				took := f.timeApply()
				times, total = append(times, took), total+took
			}
		}
		if v.stored().Behind {
			total += f.timeApply()
		}
		inputs = append(inputs, inputTimes{in.Table.Name, median(times), total / float64(len(times)), slices.Max(times)})
		require.Equal(v.t, v.rows("TABLE refreshed"), v.shown(), v.spec.Name)
	}
	v.exec("DROP MATERIALIZED VIEW refreshed")
	require.NoError(v.t, v.w.Drop(v.t.Context(), v.spec.Name, false, 1))
	slices.SortFunc(inputs, func(a, b inputTimes) int { return cmp.Compare(a.median, b.median) })
	return median(refreshes), inputs
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f *feed) read(input int, condition string) (rows []schemas.Row) {
	in := f.plan.Inputs[input]
	result := f.admin.PgConn().ExecParams(f.t.Context(), fmt.Sprintf("SELECT %s FROM %s WHERE %s", commas(in.Columns), in.Table.Name, condition), nil, nil, nil, nil).Read()
	require.NoError(f.t, result.Err)
	return mapped(result.Rows, func(values [][]byte) schemas.Row { return values })
}

func (f *feed) send(input int, rows []schemas.Row, deleted bool) {
	in, partition := f.plan.Inputs[input], Partition{Input: input}
	for _, row := range rows {
		record := Record{Offset: f.to[partition], Sequence: f.to[partition]}
		record.Key = mapped(in.Table.Key, func(name string) []byte { return row[slices.Index(in.Columns, name)] })
		if !deleted {
			record.Row = row
		}
		f.batch.Add(input, record)
		if f.to[partition]++; f.batch.Bytes() > 4<<20 {
			f.flush()
		}
	}
	f.flush()
}

// timeApply returns milliseconds.
func (f *feed) timeApply() float64 {
	started := time.Now()
	result, err := f.tryApply(f.state.Staged)
	require.NoError(f.t, err)
	require.Empty(f.t, result.Failure)
	return 1000 * time.Since(started).Seconds()
}

// usedRows returns a condition for 100 random rows of an input that pass the FROM and WHERE around it.
// For a table that stands only in correlated subqueries, or where no row passes, any rows will do.
func (f *feed) usedRows(input int) string {
	table := f.plan.Inputs[input].Table
	sample := func(keys string) string {
		return fmt.Sprintf("(%s) IN (SELECT * FROM (SELECT DISTINCT * FROM (%s) keys) keys ORDER BY random() LIMIT %d)", commas(table.Key), keys, 10*tpchRounds)
	}
	tree, err := pg.Parse(f.spec.SQL)
	require.NoError(f.t, err)
	for _, block := range messagesIn[*pg.SelectStmt](tree) {
		for _, use := range messagesIn[*pg.RangeVar](&pg.List{Items: block.FromClause}) {
			if use.Relname != table.Name {
				continue
			}
			probe := &pg.SelectStmt{FromClause: block.FromClause, WhereClause: block.WhereClause, WithClause: block.WithClause, Op: block.Op}
			for _, column := range table.Key {
				name := []*pg.Node{pg.MakeStrNode(cmp.Or(use.Alias.GetAliasname(), use.Relname)), pg.MakeStrNode(column)}
				probe.TargetList = append(probe.TargetList, pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode(name, 0), 0))
			}
			keys, err := pg.Deparse(&pg.ParseResult{Version: tree.Version, Stmts: []*pg.RawStmt{{Stmt: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: probe}}}}})
			require.NoError(f.t, err)
			if found, err := f.tryRows(keys + " LIMIT 1"); err == nil && len(found) > 0 {
				return sample(keys)
			}
		}
	}
	return sample(fmt.Sprintf("SELECT %s FROM %s", commas(table.Key), table.Name))
}

func messagesIn[T proto.Message](root proto.Message) (found []T) {
	_ = protorange.Options{Stable: true}.Range(root.ProtoReflect(), func(path protopath.Values) error {
		if message, isMessage := path.Index(-1).Value.Interface().(protoreflect.Message); isMessage {
			if match, matches := message.Interface().(T); matches {
				found = append(found, match)
			}
		}
		return nil
	}, nil)
	return found
}
