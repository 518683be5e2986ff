// Package screen keeps the definitions of live displays, and reads their tiles from views.
//
// A tile that cannot be trusted to be current says so. It never leaves rows out of a sum unasked.
package screen

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

// The kinds of tile.
const (
	Number  = "number"
	Bars    = "bars"
	Columns = "columns"
	Line    = "line"
	List    = "list"
)

// GridColumns is a screen's width, in the unit of a tile's.
const GridColumns = 12

const (
	maxTiles  = 24
	maxHeight = 6
	maxRows   = 1000
	maxText   = 200
	// maxSeries is how many colours can be told apart across a room.
	maxSeries = 4
)

// A Screen is a grid of tiles that fills a display. It is a stored format.
type Screen struct {
	Title      string `json:"title" doc:"The heading"`
	Subtitle   string `json:"subtitle,omitempty" doc:"A line below the heading"`
	StaleAfter string `json:"stale_after,omitempty" doc:"How far behind a tile may be before it says so; 1m by default"`
	Tiles      []Tile `json:"tiles" minItems:"1" maxItems:"24" doc:"They fill a grid of 12 columns, from left to right and then downwards"`
}

// A Tile shows some of one view's rows.
type Tile struct {
	Title    string   `json:"title" doc:"The heading"`
	Kind     string   `json:"kind" enum:"number,bars,columns,line,list" doc:"number (the sum of the rows), bars, columns, line or list"`
	View     string   `json:"view" doc:"The view whose promoted version is read"`
	Label    string   `json:"label,omitempty" doc:"The column that names each row; not for a number"`
	Values   []string `json:"values" minItems:"1" maxItems:"4" doc:"The columns to show: one for a number or bars, and else up to four"`
	Where    []string `json:"where,omitempty" doc:"Filters as in REST reads, such as region=eq.Coast"`
	Order    string   `json:"order,omitempty" doc:"As in REST reads, such as minutes.desc; by default the largest bar first, and else by the label"`
	Limit    int      `json:"limit,omitempty" minimum:"1" maximum:"1000" doc:"Most rows to show: 8 by default for bars or a list, and else all, up to 1000"`
	Decimals int      `json:"decimals,omitempty" minimum:"0" maximum:"6" doc:"Digits after the decimal point; none by default"`
	Caption  string   `json:"caption,omitempty" doc:"A few words beside the heading that say what the figures are"`
	Width    int      `json:"width,omitempty" minimum:"1" maximum:"12" doc:"Columns of the grid; 4 by default"`
	Height   int      `json:"height,omitempty" minimum:"1" maximum:"6" doc:"Rows of the grid; 1 by default for a number, and else 2"`
}

// Span returns the columns and rows of the grid that the tile takes.
func (t Tile) Span() (width, height int) {
	if t.Kind == Number {
		return cmp.Or(t.Width, 4), cmp.Or(t.Height, 1)
	}
	return cmp.Or(t.Width, 4), cmp.Or(t.Height, 2)
}

// Views returns the names of the views that a token must cover.
func (s Screen) Views() (names []string) {
	for _, tile := range s.Tiles {
		names = append(names, tile.View)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Patience is StaleAfter as a duration, or 0 if it is none.
func (s Screen) Patience() time.Duration {
	patience, _ := time.ParseDuration(cmp.Or(s.StaleAfter, "1m"))
	return patience
}

// A Fault is what is wrong with a definition.
type Fault struct {
	// Path leads to the value: keys, and the indexes of lists.
	Path    []string
	Message string
}

// Faults finds all that is wrong and needs no lake.
func (s Screen) Faults() (faults []Fault) {
	if s.Patience() < 5*time.Second {
		faults = append(faults, Fault{[]string{"stale_after"}, "stale_after must be 5s or more; write it like 2m"})
	}
	if len(s.Title) > maxText || len(s.Subtitle) > maxText {
		faults = append(faults, Fault{nil, fmt.Sprintf("its title or subtitle is over the limit of %d bytes; shorten it", maxText)})
	}
	if len(s.Tiles) == 0 || len(s.Tiles) > maxTiles {
		return append(faults, Fault{[]string{"tiles"}, fmt.Sprintf("it has %d tiles; give it from 1 to %d", len(s.Tiles), maxTiles)})
	}
	for i, tile := range s.Tiles {
		tile.check(func(key string, holds bool, format string, args ...any) {
			if !holds {
				faults = append(faults, Fault{[]string{"tiles", strconv.Itoa(i), key}, fmt.Sprintf(format, args...)})
			}
		})
	}
	return faults
}

func (t Tile) check(need func(key string, holds bool, format string, args ...any)) {
	need("kind", slices.Contains([]string{Number, Bars, Columns, Line, List}, t.Kind), "there is no kind of tile %.40q; use number, bars, columns, line or list", t.Kind)
	need("view", streams.CheckName("view", t.View) == nil, "that is no name of a view; write it like sales, without views. before it")
	if t.Kind == Number {
		need("label", t.Label == "", "a number is the sum of its rows, and has no label; leave that out")
		need("limit", t.Limit == 0 || t.Order != "", "with no order, a limit would sum rows that are picked by chance; give an order, or leave the limit out")
	} else {
		need("label", t.Label != "", "the tile lacks the key label; name the column that says what each row is")
	}
	if t.Kind == Number || t.Kind == Bars {
		need("values", len(t.Values) == 1, "a tile of kind %s shows one column; name one in values", t.Kind)
	} else {
		need("values", len(t.Values) >= 1 && len(t.Values) <= maxSeries, "a tile shows from 1 to %d columns; name them in values", maxSeries)
	}
	for _, filter := range t.Where {
		column, _, isFilter := strings.Cut(filter, "=")
		need("where", isFilter && !slices.Contains([]string{"", "select", "order", "limit", "offset", "cursor"}, column), "%.80q is no filter; write it like region=eq.Coast", filter)
	}
	need("title", len(t.Title) <= maxText, "the title is over the limit of %d bytes; shorten it", maxText)
	need("caption", len(t.Caption) <= maxText, "the caption is over the limit of %d bytes; shorten it", maxText)
	need("limit", t.Limit >= 0 && t.Limit <= maxRows, "limit must be from 1 to %d", maxRows)
	need("decimals", t.Decimals >= 0 && t.Decimals <= 6, "decimals must be from 0 to 6")
	need("width", t.Width >= 0 && t.Width <= GridColumns, "width must be from 1 to %d", GridColumns)
	need("height", t.Height >= 0 && t.Height <= maxHeight, "height must be from 1 to %d", maxHeight)
}

// limit returns how many rows are read, and whether those must be all that there are.
func (t Tile) limit() (rows int, whole bool) {
	if t.Kind == Bars || t.Kind == List {
		return cmp.Or(t.Limit, 8), false
	}
	return cmp.Or(t.Limit, maxRows), t.Limit == 0
}

// QuoteColumn spells a column's name for a REST read.
func QuoteColumn(column string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(column) + `"`
}

// parameters ask for the label, if there is one, and then the values.
func (t Tile) parameters() url.Values {
	var columns []string
	rows, _ := t.limit()
	parameters := url.Values{"limit": {strconv.Itoa(rows)}}
	if t.Label != "" {
		columns = append(columns, "label:"+QuoteColumn(t.Label))
		parameters.Set("order", QuoteColumn(t.Label))
	}
	for i, column := range t.Values {
		columns = append(columns, "value"+strconv.Itoa(i)+":"+QuoteColumn(column))
	}
	if parameters.Set("select", strings.Join(columns, ",")); t.Order != "" {
		parameters.Set("order", t.Order)
	} else if t.Kind == Bars {
		parameters.Set("order", QuoteColumn(t.Values[0])+".desc.nullslast")
	}
	for _, filter := range t.Where {
		column, condition, _ := strings.Cut(filter, "=")
		parameters.Add(column, condition)
	}
	return parameters
}
