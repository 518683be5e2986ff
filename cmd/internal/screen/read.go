package screen

import (
	"context"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// A Point is one row of a tile.
type Point struct {
	Label  string    `json:"label"`
	Values []*string `json:"values" doc:"Decimal numbers, rounded to the tile's decimals; in a list, any text"`
	Exact  []*string `json:"exact,omitempty" doc:"The same before rounding, for the size of a bar"`
}

// Read returns what a tile shows now, and the state of its view just before.
func (s Screens) Read(ctx context.Context, tile Tile) ([]Point, views.Status, error) {
	page, err := s.views.Page(ctx, views.PageRequest{Name: tile.View, Parameters: tile.parameters()})
	if err != nil {
		return nil, views.Status{}, err
	}
	if rows, whole := tile.limit(); whole && page.Next != "" {
		return nil, page.Status, streams.Refuse("views.%s has more than %d rows for this tile; add them up in the view, or give the tile a filter or a limit", tile.View, rows)
	}
	points, err := tile.points(page.Values)
	return points, page.Status, err
}

func (t Tile) points(rows [][]*string) ([]Point, error) {
	if t.Kind == Number {
		return t.total(rows)
	}
	points := []Point{}
	for _, row := range rows {
		point := Point{Values: row[1:]}
		if t.Kind != List {
			point.Exact = slices.Clone(point.Values)
		}
		if row[0] != nil {
			point.Label = *row[0]
		}
		for i, value := range point.Values {
			if value == nil || t.Kind == List {
				continue
			}
			number, err := t.number(i, *value)
			if err != nil {
				return nil, err
			}
			point.Values[i] = t.rounded(number)
		}
		points = append(points, point)
	}
	return points, nil
}

// total is 0 for no rows, as when nobody is online, and NULL where all rows are, as for an average of nothing.
func (t Tile) total(rows [][]*string) ([]Point, error) {
	sum, known := new(big.Rat), len(rows) == 0
	for _, row := range rows {
		if row[0] == nil {
			continue
		}
		number, err := t.number(0, *row[0])
		if err != nil {
			return nil, err
		}
		sum, known = sum.Add(sum, number), true
	}
	if !known {
		return []Point{{Values: []*string{nil}}}, nil
	}
	return []Point{{Values: []*string{t.rounded(sum)}}}, nil
}

func (t Tile) rounded(number *big.Rat) *string {
	text := number.FloatString(t.Decimals)
	if strings.Trim(text, "-0.") == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return &text
}

// decimal leaves out what else big.Rat takes: fractions, other bases, and exponents that take long to expand.
var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?(e[+-]\d\d?|e-\d\d\d)?$`)

func (t Tile) number(column int, text string) (*big.Rat, error) {
	if len(text) > maxText || !decimal.MatchString(text) {
		return nil, streams.Refuse("column %.80q of views.%s has a value that is no finite number; name a numeric column in values, or use a tile of kind list", t.Values[column], t.View)
	}
	number, _ := new(big.Rat).SetString(text)
	return number, nil
}
