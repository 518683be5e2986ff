package warehouse

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams"
)

// labReplay reads a lab's ledger. If compacted is set, it leaves out each record that a later one supersedes.
type labReplay struct {
	*labView
	compacted bool
	// meanwhile runs once, while the ledger is being read.
	meanwhile func()
}

func (*labReplay) Admit(*State) error { return nil }

func (r *labReplay) Read(_ context.Context, from, to Offsets, store func(*Batch) error) error {
	if meanwhile := r.meanwhile; meanwhile != nil {
		r.meanwhile = nil
		meanwhile()
	}
	batch := NewBatch(r.plan)
	for i, input := range r.plan.Inputs {
		records, last := r.ledger[input.Table.Name].records, map[string]int{}
		for offset, record := range records {
			last[string(appendKey(nil, record.key))] = offset
		}
		for offset, record := range records {
			key := appendKey(nil, record.key)
			partition := Partition{i, int32(crc32.ChecksumIEEE(key) % labPartitions)}
			if int64(offset) < from[partition] || int64(offset) >= to[partition] || r.compacted && last[string(key)] > offset {
				continue
			}
			read := Record{Partition: partition.Number, Offset: int64(offset), Key: record.key}
			if record.row != nil {
				read.Row = mapped(input.Columns, func(name string) []byte { return record.row[name] })
			}
			batch.Add(i, read)
		}
	}
	return store(batch)
}

func (r *labReplay) Decay(context.Context, *State) (decay Decay, _ error) {
	if r.compacted {
		_, decay.Until = r.unstaged()
	}
	return decay, nil
}

func (v *labView) verify() []streams.Difference {
	v.t.Helper()
	return (&labReplay{labView: v}).verify()
}

func (r *labReplay) verify() []streams.Difference {
	r.t.Helper()
	check, err := r.w.Verify(r.t.Context(), r.plan, r)
	require.NoError(r.t, err, r.spec.SQL)
	return check.Differences
}

func (v *labView) repair() {
	v.t.Helper()
	require.NoError(v.t, v.w.Repair(v.t.Context(), v.plan, &labReplay{labView: v}), v.spec.SQL)
	require.Empty(v.t, v.verify(), v.spec.SQL)
}

const auditTables = `
CREATE TABLE orders (id integer PRIMARY KEY, region text, cents integer, weight float8, price numeric, placed timestamptz);
INSERT INTO orders SELECT g, 'r' || g % 4, g % 5, 0.1 * (g * 7 % 13) - 0.6, round(g % 2, g % 3), now() - g * interval '1 hour' FROM generate_series(1, 60) g;
CREATE TABLE tags (tag text, weight integer);
INSERT INTO tags VALUES ('a', 1), ('a', 1), ('b', NULL)`

func TestVerifyNamesAndRepairMendsEachPart(t *testing.T) {
	t.Parallel()
	l := newLab(t, auditTables)
	v := l.view("sales", "SELECT region, count(*) AS orders, sum(cents) AS cents FROM src.orders GROUP BY region")
	v.check()
	require.Empty(t, v.verify())
	o := v.spec.objects()
	for damage, want := range map[string]streams.Difference{
		"UPDATE views.sales_v1 SET cents = 7 WHERE region = 'r1'": {Part: "result", Changed: 1, Samples: []streams.Sample{{Kind: "changed", Key: "region=r1", Detail: "cents is 7, not 30"}}},
		"DELETE FROM views.sales_v1 WHERE region = 'r2'":          {Part: "result", Missing: 1, Samples: []streams.Sample{{Kind: "missing", Key: "region=r2"}}},
		"INSERT INTO views.sales_v1 VALUES ('r3', 15, 30)":        {Part: "result", Extra: 1, Samples: []streams.Sample{{Kind: "extra", Key: "region=r3"}}},
		"UPDATE " + o.private("input0") + " SET cents = NULL WHERE id = 9": {
			Part: "copy of src.orders", Changed: 1, Samples: []streams.Sample{{Kind: "changed", Key: "id=9", Detail: "cents is NULL, not 4"}},
		},
		"UPDATE " + o.groups() + " SET members = 99 WHERE k1 = 'r0'": {Part: "private state", Missing: 1, Extra: 1},
	} {
		untouched := "SELECT xmin, ctid FROM " + o.result() + " WHERE region = 'r0' UNION ALL SELECT xmin, ctid FROM " + o.private("input0") + " WHERE id <> 9"
		before := l.rows(untouched)
		l.exec(damage)
		require.Equal(t, []streams.Difference{want}, v.verify(), damage)
		v.repair()
		require.Equal(t, before, l.rows(untouched), damage)
		l.change("UPDATE orders SET cents = cents + 1 WHERE id IN (4, 9)")
		v.check()
		l.change("UPDATE orders SET cents = cents - 1 WHERE id IN (4, 9)")
		v.check()
	}
	require.Empty(t, l.rows(`SELECT FROM pg_namespace WHERE nspname LIKE 'datasponge\_%'`))

	bag := l.view("bag", "SELECT * FROM src.tags")
	bag.check()
	l.exec("DELETE FROM views.bag_v1 WHERE tag = 'a'; DELETE FROM " + bag.plan.program.inputs[0].Table + " WHERE tag = 'b'")
	require.Equal(t, []streams.Difference{
		{Part: "copy of src.tags", Missing: 1, Samples: []streams.Sample{{Kind: "missing", Key: "tag=b, weight=NULL"}}},
		{Part: "result", Missing: 2, Samples: []streams.Sample{{Kind: "missing", Key: "tag=a, weight=1", Detail: "2 such rows"}}},
	}, bag.verify())
	bag.repair()
	bag.check()
}

func TestVerifyAndRepairWhileTheViewMoves(t *testing.T) {
	t.Parallel()
	l := newLab(t, auditTables)
	v := l.view("sales", "SELECT region, max(cents) AS most FROM src.orders, src.tags GROUP BY region")
	v.check()
	move := func() {
		l.change("UPDATE orders SET cents = cents + 1 WHERE id < 9; DELETE FROM orders WHERE id = (SELECT max(id) FROM orders); UPDATE tags SET weight = weight + 1")
	}
	// A run in full makes the state's tables anew.
	require.Empty(t, (&labReplay{labView: v, meanwhile: func() { move(); v.check(); v.repair() }}).verify())

	move()
	require.Empty(t, (&labReplay{labView: v, compacted: true}).verify())
	l.exec("DELETE FROM " + v.plan.program.inputs[0].Table + " WHERE id = 30")
	found := (&labReplay{labView: v, compacted: true}).verify()
	require.Equal(t, []streams.Sample{{Kind: "missing", Key: "id=30"}}, found[0].Samples)

	require.NoError(t, v.w.Repair(t.Context(), v.plan, &labReplay{labView: v, meanwhile: func() { v.sync() }}))
	require.Empty(t, v.verify())
	v.check()

	_, err := v.w.Verify(t.Context(), v.plan, &labReplay{labView: v, meanwhile: func() { v.reset(); v.check() }})
	require.ErrorIs(t, err, ErrNotLoaded)
}

// Each case has an answer that is as right as Postgres's own, which must pass, and one that is wrong.
func TestVerifyAllowsWhatSQLLeavesOpen(t *testing.T) {
	t.Parallel()
	l := newLab(t, auditTables)
	const other = "(SELECT min(id) FROM orders WHERE cents = 4 AND id > 20 AND id NOT IN (SELECT id FROM $view))"
	for i, c := range []struct{ query, right, wrong string }{
		{"SELECT id, cents FROM src.orders ORDER BY cents DESC LIMIT 3", "SET id = " + other + " WHERE id = (SELECT min(id) FROM $view)", "SET cents = 3"},
		{"SELECT id, cents FROM src.orders ORDER BY cents, id LIMIT 3", "SET id = id", "SET id = 20 WHERE id = 5"},
		{"SELECT DISTINCT ON (region) region, id, cents FROM src.orders ORDER BY region, cents DESC", "SET id = 24 WHERE region = 'r0'", "SET cents = 1 WHERE region = 'r0'"},
		{
			"SELECT region, id FROM (SELECT *, row_number() OVER w AS n FROM src.orders WHERE region <> 'r1' OR id < 20 WINDOW w AS (PARTITION BY region ORDER BY cents DESC)) o WHERE n = 1",
			"SET id = 24 WHERE region = 'r0'", "SET id = 1 WHERE region = 'r1'",
		},
		{"SELECT region, string_agg(id::text, ',') AS ids FROM src.orders WHERE id < 10 GROUP BY region", "SET ids = '5,9,1' WHERE region = 'r1'", "SET ids = '5,9' WHERE region = 'r1'"},
		{"SELECT region, array_agg(id ORDER BY id) AS ids FROM src.orders WHERE id < 10 GROUP BY region", "SET ids = ids", "SET ids = '{5,9,1}' WHERE region = 'r1'"},
		{"SELECT ARRAY(SELECT id FROM src.orders WHERE id < 4) AS ids", "SET ids = '{2,3,1}'", "SET ids = '{2,3,4}'"},
		{"SELECT region, sum(weight) AS total, sum(weight) / avg(weight + 1) AS ratio FROM src.orders GROUP BY region", "SET total = total + 1e-15, ratio = ratio - 1e-15", "SET total = total + 1e-6 WHERE region = 'r1'"},
		{"SELECT sum(0.1::float8) AS total FROM src.orders, generate_series(1, 20000)", "SET total = 120000", "SET total = 120000.1"},
		{"SELECT price, count(*) AS n FROM src.orders GROUP BY price", "SET price = round(price, 1)", "SET price = -price"},
		{"SELECT id, now() - placed AS age, localtimestamp(3), current_date, age(placed) AS days FROM src.orders WHERE placed > now() - interval '5 hours'", "SET id = id", "SET age = age + '1 ms' WHERE id = 1"},
	} {
		v := l.view(fmt.Sprint("open", i), c.query)
		v.sync()
		update := func(change string) {
			l.exec(strings.ReplaceAll("UPDATE $view "+change, "$view", v.spec.objects().versioned()))
		}
		update(c.right)
		require.Empty(t, v.verify(), c.query)
		update(c.wrong)
		require.Len(t, v.verify(), 1, c.query)
		v.repair()
	}
}

func TestRandomQueriesVerifyClean(t *testing.T) {
	t.Parallel()
	randomRounds(t, *queries/10, 4, func(_ *lab, chance *rand.Rand) (*generator, func(*labView)) {
		return &generator{Rand: chance}, func(v *labView) {
			v.check()
			require.Empty(v.t, v.verify(), v.spec.SQL)
		}
	})
}
