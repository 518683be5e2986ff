package cli

import (
	"bufio"
	"io"
	"regexp"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

var (
	numberType = regexp.MustCompile(`^(smallint|integer|bigint|real|double precision|money|numeric(\(.*\))?)$`)
	// Some spreadsheets skip blanks before a formula, and some take the full-width signs too.
	formulaStart = regexp.MustCompile(`^([\t\r\n]|[\s\p{Z}]*[-=+@－＝＋＠])`)
)

// writeCSV follows Postgres's COPY: NULL is nothing at all, and the empty string is "".
// encoding/csv cannot tell those two apart.
func writeCSV(w io.Writer, result api.Result) error {
	out := bufio.NewWriter(w)
	fields, numeric := make([]string, len(result.Columns)), make([]bool, len(result.Columns))
	// A failed write is remembered, and Flush returns it.
	endLine := func() { _, _ = out.WriteString(strings.Join(fields, ",") + "\n") }
	for i, column := range result.Columns {
		fields[i], numeric[i] = csvText(column.Name), numberType.MatchString(column.Type)
	}
	endLine()
	for _, row := range result.Rows {
		for i, value := range row {
			switch {
			case value == nil:
				fields[i] = ""
			case numeric[i]:
				fields[i] = csvField(*value)
			default:
				fields[i] = csvText(*value)
			}
		}
		endLine()
	}
	return out.Flush()
}

// csvText puts an apostrophe before text that a spreadsheet would run as a formula.
func csvText(text string) string {
	if formulaStart.MatchString(text) {
		text = "'" + text
	}
	return csvField(text)
}

// csvField also quotes semicolons and tabs, which some spreadsheets split on, and COPY's end marker.
func csvField(text string) string {
	if text == "" || text == `\.` || strings.ContainsAny(text, ",;\"\t\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
