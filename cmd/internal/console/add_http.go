package console

import (
	"cmp"
	"net/http"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/connectors"
)

// A readingForm says how a file becomes rows. Source is set where it changes one that exists.
type readingForm struct {
	Source, Table, URL, Schedule string
	Options                      connectors.Options
}

// readInto leaves the options that the form lacks as they are.
func (v *visit) readInto(reading *connectors.Reading) error {
	reading.Key, reading.Types, reading.Transform = v.list("key", ","), v.list("types", "\n"), v.text("transform")
	reading.Format, reading.Encoding, reading.Delimiter, reading.Path = v.field("format"), v.field("encoding"), v.text("delimiter"), v.field("path")
	reading.Decimal, reading.DateOrder, reading.TimeZone = v.field("decimal"), v.field("date_order"), v.field("time_zone")
	reading.HeaderLine, reading.SkipFooter = v.number("header_line"), v.number("skip_footer")
	if v.field("transform") == "" {
		reading.Transform = ""
	}
	return v.needNumbers("header_line", "skip_footer")
}

func showHTTPForm(v *visit) error {
	if v.field("source") == "" {
		return v.page("add-http", "Add an HTTP source", readingForm{})
	}
	source, err := get[connectors.Status](v, pathOf("source", v.field("source")))
	if err != nil {
		return err
	} else if kindOf(source) != httpKind {
		return errNoSuchPage
	}
	form := readingForm{Source: source.Name, URL: source.URL, Schedule: cmp.Or(source.Options.Schedule, source.Options.Interval), Options: source.Options}
	return v.page("add-http", "Change "+source.Name, form)
}

func (v *visit) httpSource() (settings api.SourceSettings, err error) {
	if name := v.field("source"); name == "" {
		settings.URL = v.field("url")
	} else {
		var source connectors.Status
		source, err = get[connectors.Status](v, pathOf("source", name))
		settings.Options = source.Options
	}
	err = cmp.Or(err, v.readInto(&settings.Reading))
	settings.Headers, settings.Interval, settings.Schedule, settings.ScheduleZone = v.list("headers", "\n"), "", v.field("schedule"), v.field("schedule_zone")
	if _, notOne := time.ParseDuration(settings.Schedule); notOne == nil {
		settings.Interval, settings.Schedule = settings.Schedule, ""
	}
	return settings, err
}

func previewHTTP(v *visit) error {
	settings, err := v.httpSource()
	if err != nil {
		return err
	}
	sample, err := post[connectors.Sample](v, "/source-previews", api.PreviewRequest{Name: v.field("source"), SourceSettings: settings})
	return v.showSample(sample, func(column string) string { return catalog.Spell(sample.Table) + "." + catalog.Spell(column) }, err)
}

// showSample names the columns that look personal. spell gives each as the form takes it.
func (v *visit) showSample(sample connectors.Sample, spell func(column string) string, err error) error {
	if err != nil {
		return err
	}
	rows := gridOfObjects(sample.Sample)
	for i := range min(len(rows.Columns), len(sample.Columns)) {
		rows.Columns[i].Type = sample.Columns[i].Type.SQL
	}
	var personal []string
	for _, column := range sample.Columns {
		if catalog.LooksPersonal(sample.Table, column.Name, column.Type.SQL) {
			personal = append(personal, spell(column.Name))
		}
	}
	return v.part("layout", "sample", struct {
		connectors.Preview
		Grid     grid
		Personal []string
	}{sample.Preview, rows, personal})
}

func saveHTTP(v *visit) error {
	settings, err := v.httpSource()
	if err != nil {
		return err
	}
	name := v.field("source")
	if name != "" {
		_, err = send[connectors.Status](v, http.MethodPut, pathOf("source", name), settings)
	} else {
		name = v.field("name")
		_, err = post[api.AddedSource](v, "/sources", api.NewSource{Name: name, SourceSettings: settings, Personal: v.list("personal", ",")})
	}
	return v.goTo(err, pathOf("source", name))
}
