package console

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/streams"
)

const shownHits = 50

func searchCatalog(v *visit) (err error) {
	shown := struct {
		Text, Kind string
		Hits       []catalog.Hit
		More       bool
	}{Text: v.field("q"), Kind: v.field("kind")}
	query := url.Values{"q": {shown.Text}, "kind": {shown.Kind}, "limit": {strconv.Itoa(shownHits + 1)}}
	if shown.Hits, err = get[[]catalog.Hit](v, "/catalog/search?"+query.Encode()); err != nil {
		return err
	}
	if shown.More = len(shown.Hits) > shownHits; shown.More {
		shown.Hits = shown.Hits[:shownHits]
	}
	return v.page("catalog", "Catalog", shown)
}

type shownEntry struct {
	catalog.Details
	Lineage flow
	// View is the name of the entry's own page, if it is a view.
	View string
}

func (v *visit) entry(name string) (catalog.Details, error) {
	server := url.URL{Scheme: "http", Host: v.r.Host}
	if isSecure(v.r) {
		server.Scheme = "https"
	}
	return get[catalog.Details](v, "/catalog/entry?"+url.Values{"name": {name}, "server": {server.String()}}.Encode())
}

func showEntry(v *visit) error {
	details, err := v.entry(v.text("name"))
	if err != nil {
		return err
	}
	shown := shownEntry{Details: details, Lineage: lineageOf(details)}
	if details.Kind == catalog.View {
		_, shown.View = streams.SplitName(details.Name)
	}
	return v.page("entry", details.Name, shown)
}

var versionName = regexp.MustCompile(`^views\.(\w+)_v(\d+)$`)

func lineageOf(entry catalog.Details) flow {
	boxOf := func(kind, name string) box {
		b := box{ID: boxID(kind, name), Title: name, Address: entryAddress(name)}
		switch version := versionName.FindStringSubmatch(name); {
		case version != nil:
			b.Address = pathOf("view", version[1]) + "?version=" + version[2]
		case strings.HasPrefix(name, streams.EventsSource+"."):
			b.Address = "/changes?table=" + url.QueryEscape(name)
		}
		return b
	}
	var inputs, readers []box
	for _, name := range entry.Reads {
		inputs = append(inputs, boxOf("input", name))
	}
	if source, _ := streams.SplitName(entry.Name); entry.Kind == catalog.Table {
		inputs = append(inputs, box{ID: boxID("source", source), Title: source, Address: pathOf("source", source), Facts: []string{"source"}})
	}
	self := boxOf("entry", entry.Name)
	self.State = entry.State
	for _, input := range inputs {
		self.From = append(self.From, input.ID)
	}
	for _, name := range entry.ReadBy {
		reader := boxOf("reader", name)
		reader.From = []string{self.ID}
		readers = append(readers, reader)
	}
	return flow{{Title: "Made from", Empty: "Nothing in this lake", Boxes: inputs}, {Title: "This " + entry.Kind, Boxes: []box{self}}, {Title: "Read by", Empty: "No view", Boxes: readers}}
}

// describe sends only what was changed in the form, so that a source's comment or an inherited owner is not stored as the entry's own.
func describe(v *visit) error {
	name := v.text("name")
	changed := func(field string) *string {
		if value := v.field(field); value != v.field("old_"+field) {
			return &value
		}
		return nil
	}
	edit := catalog.Edit{Name: name, Description: changed("description"), Owner: changed("owner")}
	if column := v.text("column"); column != "" {
		edit.Name += "." + catalog.Spell(column)
	}
	before, after := v.list("old_tags", ","), v.list("tags", ",")
	edit.Tag = slices.DeleteFunc(slices.Clone(after), func(tag string) bool { return slices.Contains(before, tag) })
	edit.Untag = slices.DeleteFunc(before, func(tag string) bool { return slices.Contains(after, tag) })
	outcome, err := post[catalog.Outcome](v, "/catalog/descriptions", edit)
	if err != nil {
		return err
	}
	// The page stays, with what has been typed into its other forms.
	return v.part("layout", "saved", saved{entryAddress(name), outcome.Notes})
}
