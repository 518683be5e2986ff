package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

var postgresTypesSeed = flag.Uint64("postgres-types-seed", 0, "the seed of TestRandomPostgresValuesRoundTrip (default a new one)")

const randomFunctions = `
	CREATE TYPE mood AS ENUM ('sad', 'it''s "ok"', 'NULL', '');
	CREATE DOMAIN price AS numeric(9, 3);
	CREATE TYPE parcel AS (label text, sent timestamptz, moods mood[], cost price);
	CREATE FUNCTION whole(low numeric, high numeric) RETURNS numeric VOLATILE RETURN low + floor(random()::numeric * (high - low));
	CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text VOLATILE RETURN choices[1 + floor(random() * cardinality(choices))];
	CREATE FUNCTION rarely(usual text, VARIADIC odd text[]) RETURNS text VOLATILE RETURN CASE WHEN random() < 0.25 THEN pick(VARIADIC odd) ELSE usual END;
	CREATE FUNCTION hex(digits integer) RETURNS text VOLATILE RETURN left(md5(random()::text), digits);
	CREATE FUNCTION words() RETURNS text VOLATILE RETURN (
		SELECT coalesce(string_agg(pick(' ', '"', '''', '\', ',', '{', ')', E'\n', E'\t', E'\r', 'NULL', '\N', 'é', '😀', chr(whole(1, 55000)::int)), ''), '')
		FROM generate_series(1, whole(0, 6)));
	CREATE FUNCTION real_number(digits integer) RETURNS text VOLATILE RETURN (random() * 18 - 9) || 'e' || whole(-digits, digits);
	CREATE FUNCTION moment() RETURNS timestamp VOLATILE RETURN '4000-01-01 BC'::timestamp
		+ pick(whole(0, 1e8)::text, whole(1.4e6, 2.3e6)::text)::int * interval '1 day' + random() * interval '24 hours';
	CREATE FUNCTION spot() RETURNS text VOLATILE RETURN point(random() * 100, -random())::text`

// randomPostgresValues has, for each type, an expression that can be cast to it.
var randomPostgresValues = [][2]string{
	{"boolean", "random() < 0.5"},
	{"smallint", "rarely(whole(-32768, 32767)::text, '-32768', '32767')"},
	{"integer", "rarely(whole(-2e9, 2e9)::text, '-2147483648', '0')"},
	{"bigint", "rarely(whole(-9e18, 9e18)::text, '-9223372036854775808', '9223372036854775807')"},
	{"real", "rarely(real_number(30), 'NaN', '-Infinity', '-0', '1e-45')"},
	{"double precision", "rarely(real_number(290), 'NaN', 'Infinity', '-0', '5e-324')"},
	{"numeric", "rarely(real_number(60), 'NaN', 'Infinity', '-Infinity', '0.000')"},
	{"numeric(38, 9)", "rarely(real_number(27), 'NaN', '0', '-0.000000128')"},
	{"numeric(5)", "whole(-99999, 99999)"},
	{"price", "real_number(5)"},
	{"money", "whole(-9e15, 9e15) / 100"},
	{"text", "words()"},
	{"varchar(4)", "words()"},
	{"char(4)", "words()"},
	{"name", "words()"},
	{`"char"`, "hex(1)"},
	{"bytea", "decode(hex(2 * whole(0, 9)::int), 'hex')"},
	{"uuid", "hex(32)"},
	{"json", `format('{"a":  %s, "a": %s}', to_json(words()), real_number(9))`},
	{"jsonb", "rarely(jsonb_build_object(words(), ARRAY[real_number(9)::numeric])::text, 'null', '\"\"')"},
	{"jsonpath", "'$.a[' || whole(0, 9) || ']'"},
	{"mood", `pick('sad', 'it''s "ok"', 'NULL', '')`},
	{"parcel", "ROW(words(), moment(), ARRAY[pick('NULL', '', NULL)::mood], real_number(5)::price)"},
	{"date", "rarely(moment()::date::text, 'infinity', '-infinity', '0001-12-31 BC', '5874897-12-31')"},
	{"time", "rarely(moment()::time::text, '24:00', '00:00')"},
	{"timetz", "moment()::time || pick('+00', '-15:59', '+05:45', '+00:19:32')"},
	{"timestamp", "rarely(moment()::text, 'infinity', '-infinity', '294276-12-31 23:59:59.999999')"},
	{"timestamp(2)", "moment()"},
	{"timestamptz", "rarely(moment()::text, 'infinity', '-infinity', '1969-12-31 23:59:59.999999+00')"},
	{"interval", "make_interval(months => whole(-9999, 9999)::int, days => whole(-99, 99)::int, secs => random() * 2e6 - 1e6)"},
	{"interval day to minute", "random() * interval '99 days'"},
	{"bit(5)", "whole(0, 32)::int"},
	{"varbit", "left(whole(0, 1e9)::int::bit(32)::text, whole(0, 32)::int)"},
	{"inet", "pick(('0.0.0.0'::inet + whole(0, 4e9)::bigint)::text, hex(4) || '::' || hex(4) || '/' || whole(0, 128))"},
	{"cidr", "set_masklen('0.0.0.0'::inet + whole(0, 4e9)::bigint, whole(0, 32)::int)"},
	{"macaddr", "hex(12)"},
	{"macaddr8", "hex(16)"},
	{"tsvector", "setweight(to_tsvector('simple', words() || ' ' || hex(5)), 'B')"},
	{"tsquery", "'a' || hex(3) || ' <-> !b:*'"},
	{"int4range", "rarely(int4range(whole(-9, 0)::int, whole(0, 9)::int, '(]')::text, 'empty', '(,)')"},
	{"int8range", "int8range(NULL, whole(0, 9e18)::bigint)"},
	{"numrange", "numrange(real_number(9)::numeric, 'Infinity')"},
	{"daterange", "daterange(moment()::date, NULL)"},
	{"tsrange", "tsrange('-infinity', moment())"},
	{"tstzrange", "tstzrange(moment(), 'infinity', '[]')"},
	{"int4multirange", "int4multirange(int4range(whole(0, 5)::int, 5), int4range(whole(3, 9)::int, 9))"},
	{"point", "spot()"},
	{"line", "line(spot()::point, '(0,1)'::point)"},
	{"lseg", "spot() || ',' || spot()"},
	{"box", "spot() || ',' || spot()"},
	{"path", "'[' || spot() || ',' || spot() || ']'"},
	{"polygon", "spot() || ',' || spot() || ',' || spot()"},
	{"circle", "circle(spot()::point, random())"},
	{"xml", "xmlelement(name a, hex(4) || '<é')"},
	{"oid", "whole(0, 4294967295)::bigint"},
	{"pg_lsn", "hex(8) || '/' || hex(8)"},
	{"regclass", "pick('pg_class', 'pg_type')"},
}

func TestRandomPostgresValuesRoundTrip(t *testing.T) {
	t.Parallel()
	seed := *postgresTypesSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("to replay: go test ./cmd/e2e -run TestRandomPostgresValuesRoundTrip -postgres-types-seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))

	// One table has a column of each type, and the other an array of each.
	var columns, values [2][]string
	for _, pair := range randomPostgresValues {
		name, value := `"`+strings.ReplaceAll(pair[0], `"`, "'")+`"`, fmt.Sprintf("CASE WHEN random() > 0.1 THEN (%s)::%s END", pair[1], pair[0])
		columns[0], values[0] = append(columns[0], name+" "+pair[0]), append(values[0], value)
		columns[1], values[1] = append(columns[1], name+" "+pair[0]+"[]"), append(values[1], fmt.Sprintf(`CASE whole(0, 6) WHEN 0 THEN NULL WHEN 1 THEN '{}'
			WHEN 2 THEN ARRAY[[%s], [%[1]s]] WHEN 3 THEN array_fill(%[1]s, '{2}', '{-1}') ELSE ARRAY[%[1]s, %[1]s] END`, value))
	}
	lake, source := smallLake(t), laketest.NewDatabase(t, randomFunctions)
	tables, modes := []string{"plain", "arrays"}, []string{"log", "poll", "diff"}
	write := func(from, to int) {
		for i, table := range tables {
			source.Exec(fmt.Sprintf(`SELECT setseed(%f); DELETE FROM %s WHERE id >= %d;
				INSERT INTO %[2]s SELECT id, now(), %[5]s FROM generate_series(%[3]d, %[4]d) AS id`, random.Float64(), table, from, to, strings.Join(values[i], ", ")))
		}
	}
	compare := func() {
		lake.Wait()
		for _, mode := range modes {
			for _, table := range tables {
				requireSameColumns(t, source, table, lake.Warehouse, "views."+mode+"_"+table)
			}
		}
	}
	for i, table := range tables {
		source.Exec(fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, updated_at timestamptz, %s)", table, strings.Join(columns[i], ", ")))
	}
	write(1, 40)
	// No setting that a session starts with may shape a value.
	address := source.URL + "&options=-cDateStyle%3DSQL,DMY%20-cIntervalStyle%3Dsql_standard%20-cextra_float_digits%3D-3%20-cbytea_output%3Descape%20-cTimeZone%3DAsia/Kathmandu"
	for _, mode := range modes {
		lake.OK("source", "add", mode, address, "--mode", mode, "--interval", "1h")
		for _, table := range tables {
			lake.OK("view", "create", mode+"_"+table, "--sql", "SELECT * FROM "+mode+"."+table)
		}
	}
	compare()
	write(21, 60)
	compare()
	for _, status := range lake.Status().Sources {
		require.Equal(t, map[string]string{"plain": status.Name, "arrays": status.Name}, tableModes(status))
	}

	require.Empty(t, findings(t, lake))

	// A scan finds nothing to mend, so it spells each value as the log did.
	lake.OK("source", "resync", "log", "--wait")
	for _, table := range tables {
		changes := ledgerChanges(t, lake, "log."+table)
		require.Equal(t, 40+20+40, len(changes))
		for _, change := range changes[40:] {
			require.NotEmpty(t, change.Source.TxID)
		}
	}
}

// requireSameColumns compares value by value, so that a failure names the type.
func requireSameColumns(t *testing.T, source *laketest.Database, table string, warehouse *laketest.Database, view string) {
	t.Helper()
	cells := source.Value(`SELECT string_agg(format('(%L, quote_nullable(%I::text))', attname, attname), ', ')
		FROM pg_attribute WHERE attnum > 0 AND attrelid = '` + table + `'::regclass`)
	query := "SELECT id, cell.* FROM %s, LATERAL (VALUES %s) AS cell"
	laketest.SameRows(t, source.Lines(fmt.Sprintf(query, table, cells)), warehouse.Lines(fmt.Sprintf(query, view, cells)), view)
}
