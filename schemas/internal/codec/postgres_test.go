package codec

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas/internal/model"
)

type postgres struct{ *pgconn.PgConn }

func connect(t *testing.T) postgres {
	conn, err := pgconn.Connect(t.Context(), deploytest.Database(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SELECT setseed(0.5)").ReadAll()
	require.NoError(t, err)
	return postgres{conn}
}

// query returns the first column as Postgres prints it.
func (pg postgres) query(t *testing.T, sql string, arguments ...string) (values []string) {
	result := pg.ExecParams(t.Context(), sql, row(arguments...), nil, nil, nil).Read()
	require.NoError(t, result.Err, "%s with %q", sql, arguments)
	for _, r := range result.Rows {
		values = append(values, texts(r)[0])
	}
	return values
}

func (pg postgres) canonical(t *testing.T, sql, text string) string {
	return pg.query(t, "SELECT $1::"+sql, text)[0]
}

// roundTrip sends one value by every path, which must all agree. It also returns hamba's reading, nil for a misfit.
func roundTrip(t *testing.T, f fixture, text string) (decoded string, typed any) {
	image := f.image(t, row(text))
	r, err := f.DecodeImage(image)
	require.NoError(t, err, text)
	require.Equal(t, image, f.image(t, r), text)

	record := f.AppendEnvelope(nil, 'u', image, image, origin, captured)
	change, err := f.NewDecoder([]string{"v"}).Decode(record)
	require.NoError(t, err, text)
	require.Equal(t, texts(r), texts(change.After))
	require.True(t, json.Valid(f.AppendJSON(nil, change)), text)
	return texts(r)[0], branch(branch(independently(t, f.valueSchema, record)["after"]).(map[string]any)["v"])
}

func randomDigits(n int) string {
	return fmt.Sprintf("(SELECT string_agg(floor(random()*10)::text, '') FROM generate_series(0, i %% %d))", n)
}

func TestValuesAsPostgresPrintsThem(t *testing.T) {
	const sign = "(CASE WHEN random() < 0.5 THEN '-' ELSE '' END)"
	const instant = "timestamp '0001-01-01' + floor(random()*3652058) * interval '1 day' + " +
		"round((random()*86399)::numeric, i % 7) * interval '1 second'"
	pg := connect(t)
	for _, tc := range []struct {
		sql, random  string
		fit, misfits []string
	}{
		{sql: "smallint", random: "random()*60000-30000", fit: []string{"0", "-32768"}},
		{sql: "bigint", random: sign + "||" + randomDigits(18), fit: []string{"9223372036854775807", "-9223372036854775808"}},
		{
			sql: "real", random: "(random()-0.5) * 10^(i%35-28)",
			fit: []string{"0", "-0", "NaN", "Infinity", "-Infinity", "1e-4", "9.9999e-5", "999999", "1e6", "1e-45", "3.4028235e38"},
		},
		{
			sql: "double precision", random: "(random()-0.5) * 10^(i%45-30)",
			fit: []string{"-0", "NaN", "-Infinity", "1e-4", "1e-5", "999999999999999", "1e15", "5e-324", "1.7976931348623157e308"},
		},
		{
			sql: "numeric(12,2)", random: "(random()-0.5) * 10^(i%11)", misfits: []string{"NaN"},
			fit: []string{"0", "1.27", "1.28", "-1.28", "-1.29", "-0.01", "2.56", "-2.56", "9999999999.99", "-9999999999.99"},
		},
		{sql: "numeric(40,0)", random: sign + "||" + randomDigits(40), fit: []string{"1e16", "-1e32", "18446744073709551616"}},
		{sql: "numeric(1000,500)", random: sign + "||" + randomDigits(500) + "||'.'||" + randomDigits(499), fit: []string{"1e-500", "9e499"}},
		{sql: "numeric(2,-3)", random: "random()*99000", fit: []string{"0", "-99000"}},
		{sql: "numeric(2,5)", random: "random()*0.00099", fit: []string{"0", "-0.00099"}},
		{sql: "numeric(1,0)", fit: []string{"0", "9", "-9"}},
		{sql: "numeric", random: "random()", fit: []string{"1.10", "NaN", "-Infinity", "1e400"}},
		{sql: "boolean", fit: []string{"t", "f"}},
		{sql: "bytea", random: "decode(md5(i::text), 'hex')", fit: []string{""}},
		{sql: "uuid", random: "md5(i::text)"},
		{
			sql: "date", random: instant, fit: []string{"0001-01-01", "9999-12-31", "1582-10-10", "2000-02-29"},
			misfits: []string{"infinity", "-infinity", "0001-12-31 BC", "10000-01-01"},
		},
		{sql: "time without time zone", random: instant, fit: []string{"00:00", "23:59:59.999999"}, misfits: []string{"24:00"}},
		{
			sql: "timestamp without time zone", random: instant,
			fit:     []string{"0001-01-01", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.999999"},
			misfits: []string{"infinity", "0001-12-31 23:59:59 BC", "294276-01-01"},
		},
		{
			sql: "timestamp(3) with time zone", random: instant, fit: []string{"0001-01-01", "1970-01-01 00:00:10"},
			misfits: []string{"-infinity", "0001-01-01 00:00+01", "9999-12-31 23:00-02"},
		},
		{sql: "text", random: "chr(1+i)||'x'", fit: []string{"", "NULL", "null", `a\"b`, "{}", "😀", "\u00a0"}},
		{sql: "jsonb", fit: []string{`{"a":[1,"\\"]}`, "null", `""`}},
		{sql: "box", fit: []string{"(1,2),(3,4)", "(0,0),(1,1)"}},
		{sql: "interval", fit: []string{"1 year -3 days 4 hours"}},
		{sql: "time with time zone", fit: []string{"10:00+05:30"}},
	} {
		t.Run(tc.sql, func(t *testing.T) {
			scalars, arrays := newFixture(t, table("v:"+tc.sql)), newFixture(t, table("v:"+tc.sql+"[]"))
			check := func(f fixture, text string, fits bool) {
				decoded, typed := roundTrip(t, f, text)
				require.Equal(t, text, decoded)
				require.Equal(t, fits, typed != nil, text)
				if got, ok := typed.(*big.Rat); ok {
					want, _ := new(big.Rat).SetString(text)
					require.Zero(t, want.Cmp(got), text)
				}
			}
			var values []string
			for _, text := range slices.Concat(tc.fit, tc.misfits) {
				values = append(values, pg.canonical(t, tc.sql, text))
			}
			if tc.random != "" {
				values = append(values, pg.query(t, "SELECT ("+tc.random+")::"+tc.sql+" FROM generate_series(1, 300) i")...)
			}
			for i, text := range values {
				fits := i < len(tc.fit) || i >= len(tc.fit)+len(tc.misfits)
				check(scalars, text, fits)
				check(arrays, pg.query(t, "SELECT ARRAY[$1::"+tc.sql+", NULL, $1]::"+tc.sql+"[]", text)[0], fits)
			}
			check(arrays, "{}", true)
			check(arrays, pg.query(t, "SELECT ARRAY[[$1::"+tc.sql+"]]", values[0])[0], false)
			check(arrays, pg.query(t, "SELECT array_fill($1::"+tc.sql+", '{2}', '{0}')", values[0])[0], false)
		})
	}
}

// Other sources spell values in their own ways. Whatever we give a typed form must mean the same to Postgres.
func TestOtherSpellingsKeepTheirValue(t *testing.T) {
	pg, random := connect(t), rand.New(rand.NewPCG(1, 2))
	for sql, seeds := range map[string][]string{
		"bigint":                      {"+007", "-0", "9223372036854775808", "-9223372036854775808", "18446744073709551617"},
		"double precision":            {"1.50", "-inf", "1e23", "1e-999", "0e5", "1_0", ".5"},
		"real":                        {"16777217", "3.5e38", "nan"},
		"numeric(6,2)":                {"1.5", "-0.00", "+001.500", ".5", "5.", "1.005", "9999.99"},
		"boolean":                     {"true", "false", "yes"},
		"bytea":                       {`\xAB`, `a\\b`},
		"uuid":                        {"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"},
		"date":                        {"2023-02-28", "2024-02-29", "0000-00-00", "0001-01-01"},
		"time without time zone":      {"10:00:00.500000", "23:59:60", "10:00:00.1234567", "838:59:59"},
		"timestamp without time zone": {"2024-01-31T10:00:00.000"},
		"timestamp with time zone":    {"2024-01-01 00:10:00+05:30", "2024-01-01T10:00:00Z", "1900-01-01 00:00:00-00:19:32"},
		"integer[]":                   {`{"1",null,+2}`, "{1, 2}", "{1,}"},
		"text[]":                      {`{"a","\b",nuLL,"NULL",""}`, `{a\,b}`, `{a b}`},
	} {
		f, typedCount := newFixture(t, table("v:"+sql)), 0
		for _, seed := range seeds {
			for i := range 150 {
				text := seed
				if i > 0 {
					const alphabet = `0123456789 +-.:,"\{}eZ`
					at, letter := random.IntN(len(seed)), random.IntN(len(alphabet))
					text = seed[:at] + alphabet[letter:letter+random.IntN(2)] + seed[at+random.IntN(2):]
				}
				decoded, typed := roundTrip(t, f, text)
				if typed == nil {
					require.Equal(t, text, decoded)
					continue
				}
				typedCount++
				require.Equal(t, pg.canonical(t, sql, text), pg.canonical(t, sql, decoded), "%s %q", sql, text)
			}
		}
		assert.Positive(t, typedCount, sql)
	}
}

func TestValidateKnowsPostgresSpellings(t *testing.T) {
	pg := connect(t)
	types := strings.Split(`int2;int4;int8;float4;float8;numeric;numeric(7);numeric(1000,-1000);bool;bytea;uuid;text;varchar;`+
		`varchar(10485760);char;char(3);bpchar;"char";name;bit;"bit";bit(83886080);varbit;varbit(4);date;time;time(0);timetz;`+
		`timetz(6);timestamp;timestamp(3);timestamptz;timestamptz(3);interval;interval(2);interval year;interval month;`+
		`interval day;interval hour;interval minute;interval second;interval second(3);interval year to month;`+
		`interval day to hour;interval day to minute;interval day to second(1);interval hour to minute;`+
		`interval hour to second;interval minute to second(6);json;jsonb;jsonpath;xml;inet;cidr;macaddr;macaddr8;`+
		`point;line;lseg;box;path;polygon;circle;tsvector;tsquery;oid;pg_lsn`, ";")
	types = append(types, pg.query(t, "SELECT typname FROM pg_type WHERE typtype IN ('r', 'm')")...)
	var columns []string
	for i, sql := range types {
		columns = append(columns, fmt.Sprintf("c%d %s", i, sql))
	}
	pg.query(t, "CREATE TABLE t ("+strings.Join(columns, ", ")+")")
	spelled := pg.query(t, "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0")
	require.Len(t, spelled, len(types))
	for _, sql := range spelled {
		assert.NoError(t, model.Type{SQL: sql}.Validate())
	}
}
