// Package chart draws a few series as SVG that takes its colours from the page's style sheet.
package chart

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
)

// MaxSeries is how many colours the style sheets have.
const MaxSeries = 4

const (
	maxLabelRunes = 22
	// maxValue keeps the arithmetic of an axis finite.
	maxValue = 1e100
	// pixelsInAPoint is what the library takes.
	pixelsInAPoint = 96.0 / 72
)

// A Chart is columns, or lines, over labels.
type Chart struct {
	Line   bool
	Labels []string
	Series []Series
	// Width, Height and FontSize are in pixels.
	Width, Height int
	FontSize      float64
}

// A Series has a value for each label. One that is NULL, or no finite number, is a gap.
type Series struct {
	Name   string
	Values []*string
}

// SVG draws the chart, with no legend.
func (c Chart) SVG() (template.HTML, error) {
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: c.Width, Height: c.Height, Theme: palette})
	values, lowest := c.numbers()
	font := charts.FontStyle{FontSize: c.FontSize / pixelsInAPoint}
	across, longest := charts.CategoryAxisOption{LabelFontStyle: font}, 0
	for _, label := range c.Labels {
		if runes := []rune(label); len(runes) > maxLabelRunes {
			label = string(runes[:maxLabelRunes-1]) + "…"
		}
		across.Labels, longest = append(across.Labels, label), max(longest, utf8.RuneCountInString(label))
	}
	// The library would leave some labels out, and move others away from their columns.
	if room := float64(c.Width) * 0.85 / float64(len(c.Labels)); !c.Line && room > 1.5*c.FontSize {
		if across.LabelCount = len(c.Labels); room < 0.62*c.FontSize*float64(longest) {
			across.LabelRotation = charts.DegreesToRadians(90)
		}
	}
	up := []charts.ValueAxisOption{{LabelFontStyle: font, PreferNiceIntervals: new(true), ValueFormatter: brief, SpineLineShow: new(false)}}
	if lowest >= 0 {
		// An axis that starts higher makes small differences look large.
		up[0].Min = new(0.0)
	}
	padding := charts.NewBox(2, int(c.FontSize), int(c.FontSize/2), 2)
	var err error
	if c.Line {
		option := charts.NewLineChartOptionWithData(values)
		option.Theme, option.Padding, option.XAxis, option.YAxis = palette, padding, across, up
		option.FillArea, option.FillOpacity, option.LineStrokeWidth = new(len(values) == 1 && lowest >= 0), 50, c.FontSize/6
		// A line through one point would not show.
		if len(c.Labels) > 1 {
			option.Symbol = charts.Symbol{Shape: charts.SymbolNone}
		}
		err = painter.LineChart(option)
	} else {
		option := charts.NewBarChartOptionWithData(values)
		option.Theme, option.Padding, option.CategoryAxis, option.ValueAxis = palette, padding, across, up
		err = painter.BarChart(option)
	}
	var drawing []byte
	if err == nil {
		drawing, err = painter.Bytes()
	}
	if err != nil {
		return "", fmt.Errorf("the chart cannot be drawn: %w; show the rows as a table", err)
	}
	return restyle(drawing)
}

func (c Chart) numbers() (all [][]float64, lowest float64) {
	for _, series := range c.Series {
		numbers := make([]float64, len(series.Values))
		for i, text := range series.Values {
			if numbers[i] = charts.GetNullValue(); text == nil {
				continue
			}
			if number, err := strconv.ParseFloat(*text, 64); err == nil && math.Abs(number) < maxValue {
				numbers[i], lowest = number, min(lowest, number)
			}
		}
		all = append(all, numbers)
	}
	return all, lowest
}

func brief(value float64) string {
	size := math.Abs(value)
	if size >= 1e15 || size < 1 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	for i, unit := range []string{"T", "B", "M", "k"} {
		if scale := math.Pow(1000, float64(4-i)); size >= scale {
			return humanize.FtoaWithDigits(value/scale, 2) + unit
		}
	}
	return humanize.FtoaWithDigits(value, 2)
}
