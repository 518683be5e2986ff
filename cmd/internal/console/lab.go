package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/console/chart"
	"github.com/data-sponge/datasponge/views"
)

const (
	labRows   = 500
	chartRows = 100
	starters  = 8
)

type lab struct {
	SQL string
	// Base is the version whose query is being changed.
	Base views.Status
	// Starters are tables to begin with.
	Starters []string
}

// showLab runs nothing, since any link can lead here.
func showLab(v *visit) (err error) {
	shown := lab{SQL: v.text("sql")}
	if name := v.field("view"); name != "" {
		if shown.Base, err = v.version(name); err != nil {
			return err
		}
		shown.SQL = shown.Base.SQL
	} else if table := v.text("table"); table != "" {
		shown.SQL = "SELECT *\nFROM " + table + "\nLIMIT 100"
	}
	if shown.Starters, err = v.tableNames(starters); err != nil {
		return err
	}
	return v.page("lab", "Data lab", shown)
}

type labResult struct {
	api.Result
	Grid    grid
	Seconds float64
	Chart   template.HTML
	// Series names the chart's colours, and Charted counts its rows.
	Series  []string
	Charted int
	Plan    views.Explanation
	// Unplanned says why no view can be made of the query.
	Unplanned string
}

func runQuery(v *visit) (err error) {
	var shown labResult
	sql, started := v.text("sql"), time.Now()
	if shown.Result, err = post[api.Result](v, "/query", api.Query{SQL: sql, Limit: labRows}); err != nil {
		return err
	}
	shown.Seconds, shown.Grid = time.Since(started).Seconds(), gridOfResult(shown.Result)
	if shown.Plan, err = post[views.Explanation](v, "/query-plans", api.Statement{SQL: sql}); err != nil {
		shown.Unplanned = err.Error()
	}
	if drawn := chartOf(shown.Result); len(drawn.Series) > 0 && len(drawn.Labels) > 0 {
		drawn.Width, drawn.Height, drawn.FontSize = min(max(v.number("width")-40, 280), 2000), 340, 13
		if shown.Chart, err = drawn.SVG(); err != nil {
			return err
		}
		for _, series := range drawn.Series {
			shown.Series = append(shown.Series, series.Name)
		}
		shown.Charted = len(drawn.Labels)
	}
	return v.part("lab", "result", shown)
}

// chartOf takes the first column for the labels, and the numeric ones after it for the series.
func chartOf(result api.Result) (drawn chart.Chart) {
	rows := result.Rows[:min(len(result.Rows), chartRows)]
	for i, column := range result.Columns {
		var values []*string
		for _, row := range rows {
			values = append(values, row[i])
		}
		switch {
		case i == 0:
			drawn.Line = strings.HasPrefix(column.Type, "time") || column.Type == "date"
			for _, value := range values {
				drawn.Labels = append(drawn.Labels, cellOf(value).Text)
			}
		case numericType.MatchString(column.Type) && len(drawn.Series) < chart.MaxSeries:
			drawn.Series = append(drawn.Series, chart.Series{Name: column.Name, Values: values})
		}
	}
	return drawn
}

func keepAsView(v *visit) error {
	request := views.Request{Name: v.field("name"), SQL: v.text("sql")}
	base, err := v.version(request.Name)
	switch {
	case v.field("view") != "" && err != nil:
		return err
	case v.field("view") != "":
		// The next version of a view is the same in all but its query.
		base.SQL, base.Publication = request.SQL, views.Publication{}
		request = base.Request
	case err == nil:
		return refuse("there is a view %s already; give another name, or choose Change it on that view's page", request.Name)
	}
	created, err := post[api.CreatedView](v, "/views", api.NewView{Request: request})
	return v.goTo(err, fmt.Sprint(pathOf("view", created.Name), "?version=", created.Version))
}
