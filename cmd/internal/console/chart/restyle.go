package chart

import (
	"encoding/xml"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-analyze/charts"
)

// The library paints with style attributes, which the content security policy forbids, and in fixed colours.
// So it is given colours that stand for classes: the red of each is its index here.
var paints = []string{"none", "label", "rule", "series-0", "series-1", "series-2", "series-3"}

var palette = func() charts.ColorPalette {
	paint := func(index uint8) charts.Color { return charts.Color{R: index, G: 1, B: 2, A: 255} }
	return charts.MakeTheme(charts.ThemeOption{
		BackgroundColor: paint(0), TextColor: paint(1), AxisStrokeColor: paint(2), AxisSplitLineColor: paint(2),
		SeriesColors: []charts.Color{paint(3), paint(4), paint(5), paint(6)},
	})
}()

var standIn = regexp.MustCompile(`^rgba?\((\d),1,2(?:,([\d.]+))?\)$`)

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

// restyle writes a drawing anew from known elements and attributes alone, so it is safe to put in a page.
func restyle(drawing []byte) (template.HTML, error) {
	var root element
	if err := xml.Unmarshal(drawing, &root); err != nil {
		return "", fmt.Errorf("the chart cannot be drawn: %w; show the rows as a table", err)
	}
	var out strings.Builder
	root.write(&out)
	return template.HTML(out.String()), nil
}

func (e element) write(out *strings.Builder) {
	if !slices.Contains([]string{"svg", "path", "circle", "text"}, e.XMLName.Local) {
		return
	}
	set := func(name, value string) { fmt.Fprintf(out, ` %s="%s"`, name, template.HTMLEscapeString(value)) }
	out.WriteString("<" + e.XMLName.Local)
	for _, attribute := range e.Attributes {
		switch name := attribute.Name.Local; name {
		case "viewBox", "d", "x", "y", "cx", "cy", "r", "transform":
			set(name, attribute.Value)
		case "style":
			unpackStyle(attribute.Value, set)
		}
	}
	out.WriteString(">" + template.HTMLEscapeString(e.Text))
	for _, child := range e.Children {
		child.write(out)
	}
	out.WriteString("</" + e.XMLName.Local + ">")
}

func unpackStyle(style string, set func(name, value string)) {
	var classes []string
	for declaration := range strings.SplitSeq(style, ";") {
		switch property, value, _ := strings.Cut(declaration, ":"); property {
		case "stroke-width", "font-size":
			set(property, value)
		case "fill", "stroke":
			if colour := standIn.FindStringSubmatch(value); colour != nil {
				index, _ := strconv.Atoi(colour[1])
				classes = append(classes, property+"-"+paints[min(index, len(paints)-1)])
				if colour[2] != "" {
					set(property+"-opacity", colour[2])
				}
			}
		}
	}
	set("class", strings.Join(classes, " "))
}
