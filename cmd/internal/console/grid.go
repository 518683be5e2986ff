package console

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// maxCellRunes keeps one long value from filling a page.
const maxCellRunes = 500

// A grid is rows as a table shows them.
type grid struct {
	Columns []heading
	Rows    [][]cell
}

type heading struct {
	Name, Type string
	Numeric    bool
	// SortAddress, if set, gives the rows in this column's order. Sorted is for aria-sort.
	SortAddress, Sorted string
}

type cell struct {
	Text               string
	Null, Numeric, Cut bool
	// Was is set where the value has changed.
	Was *cell
}

func cellOf(value *string) cell {
	if value == nil {
		return cell{Null: true}
	}
	runes := 0
	for at := range *value {
		if runes++; runes > maxCellRunes {
			return cell{Text: (*value)[:at], Cut: true}
		}
	}
	return cell{Text: *value}
}

var numericType = regexp.MustCompile(`^(smallint|integer|bigint|real|double precision|numeric(\([\d,-]+\))?)$`)

func gridOfResult(result api.Result) (g grid) {
	for _, column := range result.Columns {
		g.Columns = append(g.Columns, heading{Name: column.Name, Type: column.Type, Numeric: numericType.MatchString(column.Type)})
	}
	for _, values := range result.Rows {
		row := make([]cell, len(values))
		for i, value := range values {
			row[i] = cellOf(value)
			row[i].Numeric = g.Columns[i].Numeric
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// A member is one key of a JSON object, with its value as it was spelled, so that no digit is lost.
type member struct {
	Name string
	cell
	raw string
}

// membersOf keeps their order. It returns none for what is no object.
func membersOf(object json.RawMessage) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		text := new(string(value))
		if value[0] == '"' || value[0] == 'n' {
			_ = json.Unmarshal(value, &text) // the decoder has checked it
		}
		shown := cellOf(text)
		shown.Numeric = value[0] == '-' || value[0] >= '0' && value[0] <= '9'
		members = append(members, member{key.(string), shown, string(value)})
	}
	return members
}

// gridOfObjects takes rows that all have the same keys.
func gridOfObjects(objects []json.RawMessage) (g grid) {
	for _, object := range objects {
		var row []cell
		for i, member := range membersOf(object) {
			if i == len(g.Columns) {
				g.Columns = append(g.Columns, heading{Name: member.Name})
			}
			g.Columns[i].Numeric = g.Columns[i].Numeric || member.Numeric
			row = append(row, member.cell)
		}
		g.Rows = append(g.Rows, slices.Clip(row))
	}
	return g
}
