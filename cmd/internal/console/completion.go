package console

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
)

// maxCompletions is how many tables the editor is told of.
const maxCompletions = 20_000

// tableNames returns all that a query can read, as SQL spells it.
func (v *visit) tableNames(most int) ([]string, error) {
	hits, err := get[[]catalog.Hit](v, "/catalog/search?limit="+strconv.Itoa(maxCompletions))
	if err != nil {
		return nil, err
	}
	eventStreams, err := get[[]connectors.StreamStatus](v, "/streams")
	names := []string{}
	for _, hit := range hits {
		if hit.Kind != catalog.Subject {
			names = append(names, hit.Name)
		}
	}
	for _, stream := range eventStreams {
		names = append(names, sqlName(streams.EventsSource, stream.Name))
	}
	slices.Sort(names)
	return names[:min(len(names), most)], err
}

// A completion is what the editor may put in, and a word on what that is.
type completion struct {
	Text string `json:"text"`
	Hint string `json:"hint"`
}

func (v *visit) complete(completions []completion) error {
	v.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(v.w).Encode(completions) // the visitor may have left
	return nil
}

func listTables(v *visit) error {
	names, err := v.tableNames(maxCompletions)
	if err != nil {
		return err
	}
	completions := []completion{}
	for _, name := range names {
		hint := catalog.Table
		if strings.HasPrefix(name, streams.ViewsSource+".") {
			hint = catalog.View
		}
		completions = append(completions, completion{name, hint})
	}
	return v.complete(completions)
}

// reservedWords are those of Postgres that columns are often named. Bare, each is an error or means something else.
var reservedWords = strings.Fields("all case check column default desc end from full group left limit offset order primary right table to unique user when where window")

func listColumns(v *visit) error {
	completions := []completion{}
	add := func(name, kind string) {
		if slices.Contains(reservedWords, name) {
			name = `"` + name + `"`
		} else {
			name = catalog.Spell(name)
		}
		completions = append(completions, completion{name, kind})
	}
	if source, stream := streams.SplitName(v.text("table")); source == streams.EventsSource {
		for _, column := range connectors.StreamShape(stream).Columns {
			add(column.Name, column.Type.SQL)
		}
		return v.complete(completions)
	}
	entry, err := v.entry(v.text("table"))
	if err != nil {
		return err
	}
	for _, column := range entry.Columns {
		add(column.Name, column.Type)
	}
	return v.complete(completions)
}
