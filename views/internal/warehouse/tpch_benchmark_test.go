//go:build cgo

package warehouse

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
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

var copies = flag.Int("copies", 10, "copies of the scale 0.01 data in BenchmarkTPCH")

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
	fmt.Fprintln(report, "query\tstrategy\trefresh\tmedian input\tspeed-up\tslowest input\tspeed-up\t")
	var medians []float64
	for i, sql := range queries {
		v := l.view(fmt.Sprintf("q%02d", i+1), sql)
		f := &feed{labView: v, batch: NewBatch(v.plan), to: Offsets{}}
		for input := range v.plan.Inputs {
			f.send(input, f.read(input, "true"), false)
		}
		f.timeApply()
		l.exec("CREATE MATERIALIZED VIEW refreshed AS " + sql)
		refresh := median(3, func(int) time.Duration {
			started := time.Now()
			l.exec("REFRESH MATERIALIZED VIEW refreshed")
			return time.Since(started)
		})
		costs := map[string]time.Duration{}
		for input, in := range v.plan.Inputs {
			// Three times, ten rows go in one batch and come back in the next.
			used, rows := f.read(input, f.usedRows(input)), []schemas.Row(nil)
			costs[in.Table.Name] = median(6, func(n int) time.Duration {
				if n%2 == 0 {
					rows = used[min(5*n, max(len(used)-10, 0)):][:min(10, len(used))]
				}
				f.send(input, rows, n%2 == 0)
				return f.timeApply()
			})
		}
		require.Equal(b, l.rows("TABLE refreshed"), v.shown(), v.spec.Name)
		l.exec("DROP MATERIALIZED VIEW refreshed")
		require.NoError(b, l.w.Drop(b.Context(), v.spec.Name, false, 1))

		names := slices.SortedFunc(maps.Keys(costs), func(a, b string) int { return int(costs[a] - costs[b]) })
		middle, slowest := names[len(names)/2], names[len(names)-1]
		speedUp := func(name string) float64 { return float64(refresh) / float64(costs[name]) }
		medians = append(medians, speedUp(middle))
		fmt.Fprintf(report, "%s\t%s\t%.0f ms\t%s %.1f ms\t%.1f\t%s %.1f ms\t%.2f\t\n", v.spec.Name, v.plan.Strategy, 1000*refresh.Seconds(),
			middle, 1000*costs[middle].Seconds(), speedUp(middle), slowest, 1000*costs[slowest].Seconds(), speedUp(slowest))
		if speedUp(slowest) < 1/1.5 {
			b.Errorf("%s is more than 1.5 times slower than a refresh, for a change to %s", v.spec.Name, slowest)
		}
	}
	require.NoError(b, report.Flush())
	slices.Sort(medians)
	fmt.Printf("The median query is %.1f times faster.\n", medians[len(medians)/2])
	assert.GreaterOrEqual(b, medians[len(medians)/2], 20.0)
}

func median(runs int, measure func(run int) time.Duration) time.Duration {
	times := make([]time.Duration, runs)
	for run := range times {
		times[run] = measure(run)
	}
	slices.Sort(times)
	return times[runs/2]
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

func (f *feed) timeApply() time.Duration {
	started := time.Now()
	result, err := f.tryApply(f.state.Staged)
	require.NoError(f.t, err)
	require.Empty(f.t, result.Failure)
	return time.Since(started)
}

// usedRows returns a condition for 30 random rows of an input that pass the FROM and WHERE around it.
// For a table that stands only in correlated subqueries, or where no row passes, any rows will do.
func (f *feed) usedRows(input int) string {
	table := f.plan.Inputs[input].Table
	sample := func(keys string) string {
		return fmt.Sprintf("(%s) IN (SELECT * FROM (SELECT DISTINCT * FROM (%s) keys) keys ORDER BY random() LIMIT 30)", commas(table.Key), keys)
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
