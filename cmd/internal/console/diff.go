package console

import (
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

const diffSamples uint = 10

type shownDiff struct {
	views.Diff
	From, To uint
	// Grid has the samples. Its first column says how each row differs.
	Grid grid
}

func compareVersions(v *visit) (err error) {
	shown := shownDiff{From: uint(v.number("from")), To: uint(v.number("to"))}
	request := api.Comparison{From: shown.From, To: shown.To, Key: v.list("key", ","), Samples: new(diffSamples)}
	if shown.Diff, err = post[views.Diff](v, pathOf("view", v.name())+"/diff", request); err != nil {
		return err
	}
	shown.Grid.Columns = []heading{{Name: "Row"}}
	for _, name := range shown.Columns.Shared {
		shown.Grid.Columns = append(shown.Grid.Columns, heading{Name: name})
	}
	for _, sample := range shown.Changed.Samples {
		row := sampleRow("changed", 1, sample.After)
		for i, name := range shown.Columns.Shared {
			if slices.Contains(sample.Differs, name) {
				row[i+1].Was = new(cellOf(sample.Before[i]))
			}
		}
		shown.Grid.Rows = append(shown.Grid.Rows, row)
	}
	for _, sample := range shown.Added.Samples {
		shown.Grid.Rows = append(shown.Grid.Rows, sampleRow("added", sample.Copies, sample.After))
	}
	for _, sample := range shown.Removed.Samples {
		shown.Grid.Rows = append(shown.Grid.Rows, sampleRow("removed", sample.Copies, sample.Before))
	}
	return v.part("view", "diff", shown)
}

func sampleRow(label string, copies int64, values []*string) []cell {
	if copies > 1 {
		label += fmt.Sprintf(" (%d times)", copies)
	}
	row := []cell{{Text: label}}
	for _, value := range values {
		row = append(row, cellOf(value))
	}
	return row
}
