package console

import (
	"fmt"
	"html/template"
	"math"
	"net/http"
	"strconv"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/console/chart"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
)

func listScreens(v *visit) error {
	all, err := get[[]api.ListedScreen](v, "/screens")
	if err != nil {
		return err
	}
	return v.page("screens", "Screens", all)
}

func removeScreen(v *visit) error {
	_, err := send[api.Done](v, http.MethodDelete, pathOf("screen", v.name()), nil)
	return v.done(err, "Screen %s is removed.", v.name())
}

type shownScreen struct {
	api.ShownScreen
	Drawn []drawnTile
	// Troubled counts the tiles that are stale or have a fault.
	Troubled int
}

type drawnTile struct {
	api.ShownTile
	Columns, Rows int
	Chart         template.HTML
	// Shares has the length of each bar, in percent.
	Shares []string
}

func showScreen(v *visit) (err error) {
	var shown shownScreen
	if shown.ShownScreen, err = get[api.ShownScreen](v, pathOf("screen", v.name())); err != nil {
		return err
	}
	for i, tile := range shown.Tiles {
		drawn := drawnTile{ShownTile: tile}
		drawn.Columns, drawn.Rows = tile.Span()
		switch {
		case len(tile.Points) == 0:
		case tile.Kind == screen.Bars:
			drawn.Shares = sharesOf(tile.Points)
		case tile.Kind == screen.Line || tile.Kind == screen.Columns:
			// The script tells the room that each tile has, so that a chart's text is not stretched.
			width, height := 160*drawn.Columns, 140*drawn.Rows
			_, _ = fmt.Sscanf(v.field(fmt.Sprint("room", i)), "%dx%d", &width, &height)
			if drawn.Chart, err = chartOfTile(tile, min(max(width, 160), 8000), min(max(height, 100), 8000)).SVG(); err != nil {
				drawn.Fault = err.Error()
			}
		}
		if shown.Drawn = append(shown.Drawn, drawn); drawn.Stale != "" || drawn.Fault != "" {
			shown.Troubled++
		}
	}
	return v.page("screen", shown.Title, shown)
}

func chartOfTile(tile api.ShownTile, width, height int) chart.Chart {
	drawn := chart.Chart{Line: tile.Kind == screen.Line, Width: width, Height: height, FontSize: max(12, min(float64(width)/22, float64(height)/10))}
	for _, name := range tile.Values {
		drawn.Series = append(drawn.Series, chart.Series{Name: name})
	}
	for _, point := range tile.Points {
		drawn.Labels = append(drawn.Labels, point.Label)
		for i, value := range point.Exact {
			drawn.Series[i].Values = append(drawn.Series[i].Values, value)
		}
	}
	return drawn
}

// sharesOf gives no bar to a value below zero. Its figure is still shown.
func sharesOf(points []screen.Point) (shares []string) {
	values, largest := make([]float64, len(points)), math.SmallestNonzeroFloat64
	for i, point := range points {
		if point.Exact[0] != nil {
			values[i], _ = strconv.ParseFloat(*point.Exact[0], 64) // the API gives numbers
		}
		largest = max(largest, values[i])
	}
	for _, value := range values {
		shares = append(shares, fmt.Sprintf("%.1f%%", 100*max(value, 0)/largest))
	}
	return shares
}
