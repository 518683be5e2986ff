package mysql

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// A sample is a value as SQL, and the text that is expected for it.
type sample struct{ sql, want string }

// A sampler is a column type, its awkward values, and a way to draw others.
type sampler struct {
	declaration string
	edges       []sample
	draw        func(*rand.Rand) sample
}

// byPostgres stands for the text that Postgres prints for the SQL, taken as a value of the declared type.
const byPostgres = "as Postgres prints it"

func same(texts ...string) (samples []sample) {
	for _, text := range texts {
		samples = append(samples, sample{literal(text), text})
	}
	return samples
}

func nulls(texts ...string) (samples []sample) {
	for _, text := range texts {
		samples = append(samples, sample{literal(text), null})
	}
	return samples
}

func digits(r *rand.Rand, count int) string {
	text := make([]byte, count)
	for i := range text {
		text[i] = "00123456789"[r.IntN(11)]
	}
	return string(text)
}

func randomBytes(r *rand.Rand, most int) []byte {
	data := make([]byte, r.IntN(most+1))
	for i := range data {
		data[i] = byte(r.IntN(256) * r.IntN(2))
	}
	return data
}

func integers(declaration string, bits uint, signed bool) sampler {
	span, low := new(big.Int).Lsh(big.NewInt(1), bits), new(big.Int)
	if signed {
		low.Neg(low.Rsh(span, 1))
	}
	high := new(big.Int).Add(low, new(big.Int).Sub(span, big.NewInt(1)))
	return sampler{declaration, same(low.String(), high.String(), "0", "2"), func(r *rand.Rand) sample {
		n := new(big.Int).SetUint64(r.Uint64() >> (64 - bits))
		return same(n.Add(n, low).String())[0]
	}}
}

func decimals(precision, scale int, modifier string) sampler {
	return sampler{fmt.Sprintf("decimal(%d,%d) %s", precision, scale, modifier), []sample{{"'-0'", byPostgres}}, func(r *rand.Rand) sample {
		text := "0" + digits(r, r.IntN(precision-scale+1)) + "." + digits(r, scale)
		if modifier == "" && r.IntN(2) == 0 {
			text = "-" + text
		}
		return sample{literal(text), byPostgres}
	}}
}

func floats(declaration string, bits int) sampler {
	return sampler{declaration, same("0", "1", "0.0001", "1e-05", "123456.5", "1e+15"), func(r *rand.Rand) sample {
		number := r.NormFloat64() * math.Pow10(r.IntN(60)-30)
		if bits == 32 {
			number = float64(float32(number))
		} else if r.IntN(2) == 0 {
			number *= math.Pow10(r.IntN(500) - 250)
		}
		return sample{literal(strconv.FormatFloat(number, 'e', -1, 64)), byPostgres}
	}}
}

func bitStrings(count int) sampler {
	of := func(n uint64) sample {
		text := fmt.Sprintf("%0*b", count, n>>(64-count))
		return sample{"b'" + text + "'", text}
	}
	return sampler{fmt.Sprintf("bit(%d)", count), []sample{of(0), of(math.MaxUint64)}, func(r *rand.Rand) sample { return of(r.Uint64()) }}
}

func fraction(r *rand.Rand, count int) string {
	if count == 0 {
		return ""
	}
	return "." + digits(r, count)
}

var noDates = nulls("0000-00-00", "2024-00-00", "2024-03-00", "2023-02-29", "2024-04-31", "0000-01-01")

func dateTimes(count int) sampler {
	edges := append(same("0001-01-01 00:00:00", "9999-12-31 23:59:59", "2024-03-10 02:30:00"), noDates...)
	return sampler{fmt.Sprintf("datetime(%d)", count), edges, func(r *rand.Rand) sample {
		at := time.Date(1+r.IntN(9998), 1, r.IntN(365)+1, 0, 0, r.IntN(86400), 0, time.UTC)
		return sample{literal(at.Format(time.DateTime) + fraction(r, count)), byPostgres}
	}}
}

// writersZone is the time zone of the session that writes the samples.
const writersZone = "+05:45"

func timestamps(count int) sampler {
	edges := append(nulls("0000-00-00"), sample{"'1970-01-01 05:45:01'", "1970-01-01 00:00:01+00"}, sample{"'2038-01-19 08:59:07'", "2038-01-19 03:14:07+00"})
	return sampler{fmt.Sprintf("timestamp(%d) NULL", count), edges, func(r *rand.Rand) sample {
		at, part := time.Unix(1+r.Int64N(math.MaxInt32-1), 0).UTC(), fraction(r, count)
		written := at.Add(5*time.Hour + 45*time.Minute).Format(time.DateTime)
		return sample{literal(written + part), at.Format(time.DateTime) + strings.TrimRight(part, "0.") + "+00"}
	}}
}

func times(count int) sampler {
	return sampler{fmt.Sprintf("time(%d)", count), same("838:59:59", "-838:59:59", "00:00:00", "24:00:00", "-00:00:01"), func(r *rand.Rand) sample {
		sign, scale := []string{"", "-"}[r.IntN(2)], r.IntN(2)
		return sample{literal(fmt.Sprintf("%s%02d:%02d:%02d%s", sign, scale*r.IntN(838), scale*r.IntN(60), r.IntN(60)*scale, fraction(r, count))), byPostgres}
	}}
}

func binaries(declaration string, most int, padded bool) sampler {
	of := func(data []byte) sample {
		want := hex.EncodeToString(data)
		if padded {
			want += strings.Repeat("00", most-len(data))
		}
		return sample{fmt.Sprintf("x'%x'", data), `\x` + want}
	}
	return sampler{declaration, []sample{of(nil), of([]byte("a \x00")), of([]byte("a "))}, func(r *rand.Rand) sample { return of(randomBytes(r, most)) }}
}

func words(declaration, charset, alphabet string) sampler {
	letters := []rune(alphabet + "aZ?'\" \t\n\x00")
	of := func(text string) sample {
		want := strings.ReplaceAll(text, "\x00", "\uFDD0")
		if strings.HasPrefix(declaration, "char") {
			want = strings.TrimRight(want, " ")
		}
		return sample{fmt.Sprintf("_utf8mb4 x'%x'", text), want}
	}
	return sampler{declaration + " CHARACTER SET " + charset, []sample{of(""), of(" a  "), of(alphabet)}, func(r *rand.Rand) sample {
		text := make([]rune, r.IntN(12))
		for i := range text {
			text[i] = letters[r.IntN(len(letters))]
		}
		return of(string(text))
	}}
}

func randomJSON(r *rand.Rand, depth int) string {
	var parts []string
	switch r.IntN(5 + 3*min(depth, 1)) {
	case 0:
		return []string{"null", "true", "false", `""`, `"é\"\\\n\u0001\u007f/🧽"`, `"1e5 -0.0"`}[r.IntN(6)]
	case 1:
		return strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10)
	case 2:
		return strconv.FormatUint(r.Uint64()>>r.IntN(64), 10)
	case 3:
		// The server's own parser is exact only for few digits.
		return fmt.Sprintf("%d.%s5", r.IntN(2000)-1000, digits(r, r.IntN(6)))
	case 4:
		return `"` + strings.Repeat("x", r.IntN(3)*r.IntN(2)*40_000) + `"`
	case 5:
		for range r.IntN(5) {
			parts = append(parts, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for _, at := range r.Perm(6)[:r.IntN(6)] {
		parts = append(parts, fmt.Sprintf("%q:%s", []string{"b", "a", "aa", "é", "", "Z z"}[at], randomJSON(r, depth-1)))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

var binaryJSON = sampler{"json", []sample{
	{`'[1e20, 1e15, 1e14, 1.0, -0.0, 1.5e-20, "a\\u0000\\\\u0000"]'`,
		`[100000000000000000000.0, 1000000000000000.0, 100000000000000.0, 1.0, 0.0, 0.000000000000000000015, "a` + "\uFDD0" + `\\u0000"]`},
	{"JSON_ARRAY(1.50, -0.001, 12345678901234567890123.456, 0.1e0 + 0.2e0, 12345678901234567e0)", `[1.50, -0.001, 12345678901234567890123.456, 0.30000000000000004, 12345678901234568.0]`},
	{"JSON_ARRAY(DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.5', TIME '-10:02:03')", `["2024-02-29", "2024-02-29 01:02:03.500000", "-10:02:03.000000"]`},
	{"JSON_ARRAY(x'00ff', CAST(REPEAT('a', 58) AS BINARY))", `["base64:type15:AP8=", "base64:type15:` + strings.Repeat("YWFh", 19) + `\nYQ=="]`},
	{"JSON_ARRAY(CAST(REPEAT('a', 57) AS BINARY))", `["base64:type15:` + strings.Repeat("YWFh", 19) + `"]`},
	{"'null'", "null"},
}, func(r *rand.Rand) sample { return sample{literal(randomJSON(r, 3)), byPostgres} }}

func samplersFor(s *source) []sampler {
	manyLabels := make([]string, 300)
	for i := range manyLabels {
		manyLabels[i] = fmt.Sprintf("'l%d'", i)
	}
	all := []sampler{
		// These come first, as they decide which flags and character sets the log gives to the columns after them.
		{"year", append(same("1901", "2155"), sample{"0", "0"}), nil},
		{"point", []sample{{"POINT(1, 2)", `\x000000000101000000000000000000f03f0000000000000040`}}, nil},
		bitStrings(1), bitStrings(13), bitStrings(64),
	}
	switch {
	case s.mariaDB:
		all = append(all, sampler{"json", same(`{"b":1,  "a":1e2}`), nil},
			sampler{"inet6", same("::", "::1", "2001:db8::", "::1.2.3.4", "::ffff:1.2.3.4", "1:0:2:3:4:5:6:7"), nil})
	case s.release >= 900:
		all = append(all, sampler{"vector(3)", []sample{{"STRING_TO_VECTOR('[1, 0]')", `\x0000803f00000000`}}, nil})
		fallthrough
	default:
		all = append(all, binaryJSON)
	}
	if s.mariaDB && s.release >= 1010 {
		all = append(all, sampler{"inet4", same("0.0.0.0", "10.2.0.0"), nil}, words("varchar(20)", "utf8mb4 COLLATE utf8mb4_uca1400_ai_ci", "é🧽"),
			sampler{"uuid", same("11223344-5566-1788-99aa-bbccddeeff00", "11223344-5566-4788-99aa-bbccddeeff11", "00000000-0000-0000-0000-000000000000"), nil})
	}
	if !s.mariaDB {
		all = append(all, words("varchar(20)", "gb18030", "中€🧽ß"))
	}
	all = append(all,
		integers("tinyint(1)", 8, true), integers("tinyint unsigned", 8, false), integers("smallint", 16, true), integers("smallint unsigned", 16, false),
		integers("mediumint", 24, true), integers("mediumint unsigned", 24, false), integers("int DEFAULT 7", 32, true), integers("int(12) zerofill", 32, false),
		integers("bigint", 64, true), integers("bigint unsigned", 64, false), integers("bigint(25) zerofill", 64, false),
		decimals(65, 30, ""), decimals(18, 9, ""), decimals(5, 0, ""), decimals(4, 4, ""), decimals(12, 2, "zerofill"),
		floats("float", 32), floats("double", 64), sampler{"float(7,3)", same("1.125", "-0.1"), nil}, sampler{"double zerofill", same("1.5"), nil},
		sampler{"date", append(same("0001-01-01", "2024-02-29", "9999-12-31"), noDates...), nil},
		binaries("binary(5)", 5, true), binaries("binary(16)", 16, true), binaries("varbinary(300)", 300, false),
		binaries("tinyblob", 255, false), binaries("blob", 300, false), binaries("mediumblob", 9, false), binaries("longblob", 9, false),
		words("char(20)", "utf8mb4", `é🧽\`), words("char(255)", "utf8mb4", "é🧽"), words("varchar(20) ", "utf8mb4 COLLATE utf8mb4_bin", "é🧽"),
		words("varchar(300)", "utf8mb3", "é中"), words("longtext", "utf8mb4", "é🧽"), words("char(20)", "latin1", "é€Ÿ\u0081"), words("text", "latin1", "é€"),
		words("char(20)", "ucs2", "é中†"), words("char(20)", "utf16", "é🧽"), words("tinytext", "utf16le", "é🧽"), words("char(20)", "utf32", "é🧽"),
		words("varchar(20)", "ascii", "~"), words("varchar(20)", "cp1251", "Жё"), words("varchar(20)", "swe7", "Åö"), words("varchar(20)", "sjis", "表ｱあ"),
		words("char(20)", "cp932", "表①"), words("varchar(20)", "ujis", "あｱ丂"), words("varchar(20)", "gbk", "中文"), words("varchar(20)", "big5", "功"), words("varchar(20)", "euckr", "한"),
		sampler{"char(0)", same(""), nil},
		sampler{`enum('z', 'a,''b', 'c\\d', 'é') CHARACTER SET latin1`, append(same("z", "a,'b", `c\d`, "é"), sample{"'wrong'", ""}), nil},
		sampler{"enum('🧽', '', 'b')", same("🧽", "", "b"), nil}, sampler{"enum('é', 'b') CHARACTER SET utf16", same("é", "b"), nil},
		sampler{"enum(" + strings.Join(manyLabels, ",") + ")", same("l0", "l299"), nil},
		sampler{"set('z', 'é', 'a') CHARACTER SET latin1", append(same("", "é", "z,é,a"), sample{"'a,z'", "z,a"}), nil},
		sampler{"set(" + strings.Join(manyLabels[:64], ",") + ")", same("l0,l63"), nil},
	)
	for count := range 7 {
		all = append(all, dateTimes(count), timestamps(count), times(count))
	}
	return all
}
