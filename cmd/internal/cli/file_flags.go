package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/data-sponge/datasponge/connectors"
)

// addReadingFlags takes what r holds as the defaults.
func addReadingFlags(flags *pflag.FlagSet, r *connectors.Reading) {
	flags.Var((*columnList)(&r.Key), "key", "the columns that identify a row of a file (default none, so that equal rows are all kept)")
	flags.BoolVar(&r.Append, "append", r.Append, "keep the rows of every file, with the time at which it came")
	flags.StringVar(&r.Format, "format", r.Format, "csv, tsv, json, jsonl or xml (default by the content)")
	flags.StringVar(&r.Encoding, "encoding", r.Encoding, "such as utf-8 or iso-8859-2 (default by the content)")
	flags.StringVar(&r.Delimiter, "delimiter", r.Delimiter, "one character, or tab (default by the content)")
	flags.IntVar(&r.HeaderLine, "header-line", r.HeaderLine, "the line that names the columns (default by the content)")
	flags.BoolVar(&r.NoHeader, "no-header", r.NoHeader, "no line names the columns")
	flags.IntVar(&r.SkipFooter, "skip-footer", r.SkipFooter, "rows at the end that are no data")
	flags.StringVar(&r.Path, "path", r.Path, "where the records are in nested JSON or XML, such as result.items")
	flags.StringVar(&r.Decimal, "decimal", r.Decimal, "point or comma, where numbers like 1,234 leave that open")
	flags.StringVar(&r.DateOrder, "date-order", r.DateOrder, "dmy or mdy, where dates like 03/04/2026 leave that open")
	flags.StringVar(&r.TimeZone, "time-zone", r.TimeZone, "the zone of timestamps that name none, such as Europe/Berlin")
	flags.StringArrayVar(&r.Nulls, "null", r.Nulls, "one more spelling of NULL, such as n/a (may be repeated)")
	flags.Var((*columnList)(&r.Types), "type", "COLUMN=TYPE, in place of the inferred type, such as zip=text")
	flags.Var(&scriptFlag{text: &r.Transform}, "transform", "a JavaScript file that defines the function row or document")
	flags.StringVar(&r.TransformTimeout, "transform-timeout", r.TransformTimeout, "longest that the transform may run for one file (default 1m)")
	flags.StringVar(&r.MaxSize, "max-size", r.MaxSize, "largest file, once it is unpacked (default 4GiB)")
}

func addFetchingFlags(flags *pflag.FlagSet, o *connectors.Options) {
	flags.StringVar(&o.Table, "table", o.Table, "the name of an HTTP source's table (default its file's)")
	flags.StringVar(&o.Schedule, "schedule", o.Schedule, "when to fetch: a cron expression, once or on-demand, in place of --interval")
	flags.StringVar(&o.ScheduleZone, "schedule-zone", o.ScheduleZone, "the time zone of the cron expression (default UTC)")
	flags.StringArrayVar(&o.Headers, "header", o.Headers, "'NAME: VALUE' to send, where {env:NAME}, {file:PATH} and {password} stand for secrets (may be repeated)")
	flags.StringArrayVar(&o.Params, "param", o.Params, "NAME=VALUE to add to the URL, with secrets as in --header (may be repeated)")
	flags.StringVar(&o.NextField, "next-field", o.NextField, "the JSON field that has the next page's URL, such as links.next; end it with ? if a lone page may lack it")
	flags.StringVar(&o.NextParam, "next-param", o.NextParam, "the URL parameter that takes that field, where it is a cursor")
	flags.IntVar(&o.MaxPages, "max-pages", o.MaxPages, "most pages of one fetch (default 1000)")
	flags.StringVar(&o.Timeout, "timeout", o.Timeout, "longest that one fetch may take (default 5m)")
	flags.BoolVar(&o.AllowMassDelete, "allow-mass-delete", o.AllowMassDelete, "let any fetch delete most rows")
}

func addAboutFlags(flags *pflag.FlagSet, a *connectors.About) {
	flags.StringVar(&a.Description, "description", a.Description, "what the data is, for the catalog")
	flags.StringVar(&a.Licence, "licence", a.Licence, "the terms on which the data may be used, such as CC-BY-4.0")
	flags.StringVar(&a.Author, "author", a.Author, "who made the data")
	flags.StringVar(&a.Origin, "origin", a.Origin, "where the data is published (default the URL or the file's name)")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(either(name == "license", "licence", name))
	})
}

func addPermitFlags(flags *pflag.FlagSet, p *connectors.Permit) {
	flags.BoolVar(&p.MassDelete, "allow-mass-delete", false, "let this file delete most rows")
	flags.BoolVar(&p.NewColumns, "new-columns", false, "take this file's columns and types even where they do not fit the earlier ones")
}

// A scriptFlag is given a file's name, and holds its text. An empty name stands for no script.
type scriptFlag struct {
	text *string
	path string
}

func (f *scriptFlag) Set(path string) (err error) {
	if f.path, *f.text = path, ""; path == "" {
		return nil
	}
	if *f.text, err = readText(path, maxSQLFile); err == nil && firstBadLine(*f.text) > 0 {
		err = fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", firstBadLine(*f.text))
	}
	return err
}

func (f *scriptFlag) String() string { return f.path }
func (f *scriptFlag) Type() string   { return "file" }

// A columnList splits at the commas outside double quotes and brackets, and drops those quotes.
type columnList []string

func (l *columnList) Set(text string) error {
	var item []rune
	quoted, depth := false, 0
	var previous rune
	for _, r := range text + "," {
		switch {
		case r == '"' && previous == '"' && !quoted:
			// Two in a row, within quotes, stand for one.
			item, quoted, r = append(item, r), true, 0
		case r == '"':
			quoted = !quoted
		case r == ',' && !quoted && depth == 0:
			if name := strings.TrimSpace(string(item)); name != "" {
				*l = append(*l, name)
			}
			item = item[:0]
		default:
			if item = append(item, r); !quoted {
				depth += map[rune]int{'(': 1, ')': -1}[r]
			}
		}
		previous = r
	}
	if len(item) > 0 {
		return errors.New(`a quote or bracket is left open; put double quotes around a name that has a comma or a bracket`)
	}
	return nil
}

func (l *columnList) String() string { return strings.Join(*l, ",") }
func (l *columnList) Type() string   { return "strings" }

// These make it a pflag.SliceValue.
func (l *columnList) Append(item string) error     { *l = append(*l, item); return nil }
func (l *columnList) Replace(items []string) error { *l = items; return nil }
func (l *columnList) GetSlice() []string           { return *l }
