package demo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// leftWidth leaves room for the widest panel beside it in 80 columns.
const leftWidth = 33

// A board lays the views out two by two.
type board struct {
	panels, previous []panel
	faults           []string
	console, footer  string
	// calls counts what the route has sent.
	calls int64
}

// A panel is one view's rows at one moment.
type panel struct {
	name, state string
	result      api.Result
}

func (b board) lines() []string {
	lines := []string{"", bold("Console        ") + cyan(b.console+"/"), bold("Campus screen  ") + cyan(b.console+"/screens/campus"), "",
		bold("Watch them change") + dim(fmt.Sprintf("  %s, %d calls to the help desk, Ctrl-C to stop", time.Now().Format(time.TimeOnly), b.calls))}
	for i := 0; i < len(b.panels); i += 2 {
		left, right := b.panelLines(i), b.panelLines(i+1)
		for row := range max(len(left), len(right)) {
			lines = append(lines, strings.TrimRight("  "+padRight(lineAt(left, row), leftWidth)+lineAt(right, row), " "))
		}
		lines = append(lines, "")
	}
	for _, fault := range b.faults {
		lines = append(lines, yellow("! "+harmless(fault)))
	}
	return append(lines, b.footer)
}

func (b board) panelLines(i int) []string {
	if i >= len(b.panels) {
		return nil
	}
	var before panel
	if i < len(b.previous) {
		before = b.previous[i]
	}
	return b.panels[i].lines(before)
}

// lines returns the panel as a table, with the cells lit that differ from before.
func (p panel) lines(before panel) []string {
	title := bold("views." + p.name)
	if p.state != "running" {
		title += " " + yellow(p.state)
	}
	rows, old := p.cells(), before.cells()
	table := make([]string, len(rows))
	for column := range p.result.Columns {
		widest := 0
		for _, row := range rows {
			widest = max(widest, width(row[column]))
		}
		pad := padRight
		if _, err := strconv.ParseFloat(rows[len(rows)-1][column], 64); err == nil {
			pad = padLeft
		}
		for i, row := range rows {
			cell := pad(row[column], widest)
			// Rows are matched by their first cell, so that one which only moved is not lit.
			was := slices.IndexFunc(old, func(cells []string) bool { return cells[0] == row[0] })
			switch {
			case i == 0:
				cell = dim(cell)
			case old != nil && (was < 0 || old[was][column] != row[column]):
				cell = green(cell)
			}
			table[i] += cell + "  "
		}
	}
	return append([]string{title}, table...)
}

// cells returns the heading and the rows.
func (p panel) cells() [][]string {
	if len(p.result.Columns) == 0 {
		return nil
	}
	rows := make([][]string, 1+len(p.result.Rows))
	for column, heading := range p.result.Columns {
		rows[0] = append(rows[0], heading.Name)
		for i, values := range p.result.Rows {
			text := ""
			if values[column] != nil {
				text = harmless(*values[column])
			}
			rows[i+1] = append(rows[i+1], text)
		}
	}
	return rows
}

// harmless blanks the control characters that a user's own rows could drive the terminal with.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func lineAt(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}
