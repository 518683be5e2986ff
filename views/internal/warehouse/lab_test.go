package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

const (
	labPartitions = 3
	labPassword   = "s3cr3t-pw"
)

// A lab is one database with a warehouse, whose owner is no superuser, and plain tables in the schema src.
// Those tables are both the source of the changes and the oracle.
type lab struct {
	t        testing.TB
	w        *Warehouse
	admin    *pgx.Conn
	adminURL string
	ownerURL string
	owner    string
	ledger   map[string]*topic
}

// A topic is every change to one table. A record's offset is its index, so partitions have gaps.
type topic struct {
	table   schemas.Table
	records []labRecord
	live    map[string]labRecord
}

type labRecord struct {
	key schemas.Row
	row map[string][]byte // nil for a delete
}

func newLab(t testing.TB, setup string) *lab {
	l := &lab{t: t, adminURL: deploytest.Database(t), owner: "owner_" + strings.ToLower(rand.Text()), ledger: map[string]*topic{}}
	l.admin = l.connect(l.adminURL)
	if strings.Contains(setup, "-x-icu") && len(l.rows("SELECT FROM pg_collation WHERE collprovider = 'i' AND collname = 'de-x-icu'")) == 0 {
		t.Skip("this Postgres was built without ICU")
	}
	l.exec(fmt.Sprintf("CREATE ROLE %[1]s LOGIN CREATEROLE PASSWORD '%[2]s'; GRANT CREATE ON DATABASE %[3]s TO %[1]s; CREATE SCHEMA src; SET search_path = src",
		l.owner, labPassword, quote(l.admin.Config().Database)))
	address, err := url.Parse(l.adminURL)
	require.NoError(t, err)
	address.User = url.UserPassword(l.owner, labPassword)
	l.ownerURL = address.String()
	l.w = l.open()
	require.NoError(t, l.w.Setup(t.Context(), "lake"))
	l.change(setup)
	return l
}

func (l *lab) open() *Warehouse {
	w, err := Open(l.t.Context(), l.ownerURL, NewNode(rand.Text(), "lab", nil))
	require.NoError(l.t, err)
	l.t.Cleanup(w.Close)
	return w
}

func (l *lab) connect(address string) *pgx.Conn {
	conn, err := pgx.Connect(l.t.Context(), address)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { conn.Close(l.t.Context()) })
	return conn
}

func (l *lab) exec(sql string) {
	l.t.Helper()
	_, err := l.admin.Exec(l.t.Context(), sql)
	require.NoError(l.t, err, sql)
}

// rows returns a query's rows as sorted text.
func (l *lab) rows(sql string) []string {
	l.t.Helper()
	rows, err := l.tryRows(sql)
	require.NoError(l.t, err, sql)
	return rows
}

func (l *lab) tryRows(sql string) ([]string, error) {
	rows, _ := l.admin.Query(l.t.Context(), "SELECT whole::text FROM ("+strings.TrimRight(sql, "; \n")+"\n) AS whole", pgx.QueryExecModeExec)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	slices.Sort(texts)
	return texts, err
}

const listTables = `
WITH described AS (
    SELECT attrelid, attnum, jsonb_build_object('name', attname, 'type', jsonb_strip_nulls(jsonb_build_object(
        'sql', CASE WHEN e.typtype IN ('e', 'c') THEN 'text' ELSE format_type(e.oid, atttypmod) END,
        'array', e.oid <> t.oid,
        'name', CASE WHEN e.typtype IN ('e', 'c') THEN e.typname END,
        'collation', (SELECT CASE collprovider WHEN 'i' THEN 'icu:' || replace(collname, '-x-icu', '') WHEN 'c' THEN 'libc:' || collcollate END
                      FROM pg_collation WHERE oid = attcollation),
        'labels', (SELECT jsonb_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = e.oid),
        'fields', (SELECT jsonb_agg(jsonb_build_object('name', f.attname, 'type', jsonb_build_object('sql', format_type(f.atttypid, f.atttypmod))) ORDER BY f.attnum)
                   FROM pg_attribute f WHERE f.attrelid = e.typrelid)))) AS description
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END
    WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT oid FROM pg_class WHERE relnamespace = 'src'::regnamespace)
)
SELECT jsonb_build_object('source', 'src', 'schema', 'public', 'name', relname,
    'columns', (SELECT jsonb_agg(description ORDER BY attnum) FROM described WHERE attrelid = c.oid),
    'key', (SELECT jsonb_agg(attname ORDER BY n) FROM pg_constraint, unnest(conkey) WITH ORDINALITY k (attnum, n)
            JOIN pg_attribute a ON a.attnum = k.attnum AND attrelid = c.oid WHERE conrelid = c.oid AND contype = 'p'))
FROM pg_class c WHERE relnamespace = 'src'::regnamespace AND relkind IN ('r', 'v')`

// change runs SQL on the source, and appends the differences to the ledger.
func (l *lab) change(sql string) {
	l.t.Helper()
	l.exec(sql)
	rows, _ := l.admin.Query(l.t.Context(), listTables)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[schemas.Table])
	require.NoError(l.t, err)
	for _, table := range tables {
		if l.ledger[table.Name] == nil {
			l.ledger[table.Name] = &topic{}
		}
		l.capture(l.ledger[table.Name], table)
	}
}

func (l *lab) capture(to *topic, table schemas.Table) {
	result := l.admin.PgConn().ExecParams(l.t.Context(), "TABLE src."+quote(table.Name), nil, nil, nil, nil).Read()
	require.NoError(l.t, result.Err)
	live, copies := map[string]labRecord{}, map[string]int{}
	for _, values := range result.Rows {
		record := labRecord{row: map[string][]byte{}}
		for i, column := range table.Columns {
			record.row[column.Name] = values[i]
		}
		record.key = mapped(table.Key, func(name string) []byte { return record.row[name] })
		if len(table.Key) == 0 {
			sum := digest(fmt.Sprintf("%#v", values))
			copies[sum]++
			record.key = schemas.Row{[]byte(sum), fmt.Append(nil, copies[sum])}
		}
		id := fmt.Sprintf("%q", record.key)
		live[id] = record
		if !maps.EqualFunc(to.live[id].row, record.row, func(a, b []byte) bool { return (a == nil) == (b == nil) && string(a) == string(b) }) {
			to.records = append(to.records, record)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(to.live)) {
		if _, kept := live[id]; !kept {
			to.records = append(to.records, labRecord{key: to.live[id].key})
		}
	}
	to.table, to.live = table, live
}

func (l *lab) tables() map[plan.Ref]schemas.Table {
	tables := map[plan.Ref]schemas.Table{}
	for name, topic := range l.ledger {
		tables[plan.Ref{Source: "src", Table: name}] = topic.table
	}
	return tables
}

// A labView does for one version what the job around this package does.
type labView struct {
	*lab
	spec  Spec
	plan  *Plan
	state *State
	// unseeded is set once a seed has refused a row.
	unseeded bool
}

func (l *lab) view(name, sql string) *labView {
	l.t.Helper()
	return l.start(Spec{Name: name, Version: 1, ID: rand.Text(), SQL: sql})
}

func (l *lab) start(spec Spec) *labView {
	l.t.Helper()
	v := &labView{lab: l, spec: spec}
	v.replan()
	return v
}

// replan resets the view if its fingerprint has changed, and reports whether it did.
func (v *labView) replan() bool {
	v.t.Helper()
	var err error
	v.plan, err = v.w.Plan(v.t.Context(), v.spec, v.tables())
	require.NoError(v.t, err, v.spec.SQL)
	if v.state != nil && v.state.Fingerprint == v.plan.Fingerprint {
		return false
	}
	v.reset()
	return true
}

func (v *labView) reset() {
	v.t.Helper()
	var err error
	v.state, err = v.w.Reset(v.t.Context(), v.plan, []byte("label"), context.Context.Err)
	require.NoError(v.t, err)
}

// unstaged returns the rest of the ledger.
func (v *labView) unstaged() (*Batch, Offsets) {
	batch, to := NewBatch(v.plan), maps.Clone(v.state.Staged)
	for i, input := range v.plan.Inputs {
		// Like the stager, it seeds each partition's first inserts. Only every other query does, so that both ways are tested.
		live, ended, seeding := map[string]bool{}, map[Partition]bool{}, len(v.state.Staged) == 0 && !v.unseeded && !v.stored().Loaded && v.plan.Seeds(i) && len(v.spec.SQL)%2 == 1
		for offset, record := range v.ledger[input.Table.Name].records {
			partition := Partition{i, int32(crc32.ChecksumIEEE(appendKey(nil, record.key)) % labPartitions)}
			key := string(appendKey(nil, record.key))
			updates := live[key]
			if live[key] = record.row != nil; int64(offset) < to[partition] {
				continue
			}
			r := Record{Partition: partition.Number, Offset: int64(offset), Sequence: int64(offset), Key: record.key, Updates: updates}
			if record.row != nil {
				r.Row = mapped(input.Columns, func(name string) []byte { return record.row[name] })
			}
			if ended[partition] = ended[partition] || !seeding || updates || r.Row == nil; ended[partition] {
				batch.Add(i, r)
			} else {
				batch.Seed(i, r)
			}
			to[partition] = int64(offset) + 1
		}
	}
	return batch, to
}

func (v *labView) stage() {
	v.t.Helper()
	batch, to := v.unstaged()
	err := v.w.Stage(v.t.Context(), v.plan, v.state.Generation, batch, v.state.Staged, to)
	// Like the job, it starts over without seeds if one cannot take a superseded row.
	if errors.Is(err, ErrRebuild) && !v.unseeded && len(v.state.Staged) == 0 {
		v.reset()
		v.unseeded = true
		v.stage()
		return
	}
	require.NoError(v.t, err)
	v.state.Staged = to
}

func (v *labView) tryApply(to Offsets) (Result, error) {
	result, err := v.w.Apply(v.t.Context(), v.plan, v.state.Generation, v.state.Applied, to, []byte("position"))
	if err == nil {
		v.state.Applied = to
	}
	return result, err
}

func (v *labView) sync() Result {
	v.t.Helper()
	v.stage()
	result, err := v.tryApply(v.state.Staged)
	require.NoError(v.t, err, v.spec.SQL)
	return result
}

func (v *labView) shown() []string {
	v.t.Helper()
	return v.rows("TABLE " + v.spec.objects().versioned())
}

// check catches up, and requires the source's own answer without a fallback.
func (v *labView) check() {
	v.t.Helper()
	result := v.sync()
	require.Empty(v.t, result.Failure, v.spec.SQL)
	require.Empty(v.t, result.Fallback, v.spec.SQL)
	v.requireEqual()
}

func (v *labView) requireEqual() {
	v.t.Helper()
	require.Equal(v.t, v.rows(v.spec.SQL), v.shown(), v.spec.SQL)
}
