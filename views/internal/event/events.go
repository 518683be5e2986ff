// Package event makes domain events of a published view's changes, as CloudEvents in Kafka's binary mode.
package event

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/data-sponge/datasponge/streams"
)

// The formats of a body.
const (
	JSON = "json"
	Avro = "avro"
)

const (
	maxTextBytes = 1000
	maxMetadata  = 50
)

// Events says where a view's domain events go, and what they look like. It is a stored format.
type Events struct {
	Topic      string            `json:"topic" doc:"Its exact name, with no prefix added. Several views may share one"`
	Name       string            `json:"name,omitempty" doc:"What one row is called; Order for a view called orders"`
	Created    string            `json:"created,omitempty" doc:"The type of an event for a new row; <name>Created by default"`
	Updated    string            `json:"updated,omitempty" doc:"<name>Updated by default"`
	Deleted    string            `json:"deleted,omitempty" doc:"<name>Deleted by default"`
	Source     string            `json:"source,omitempty" doc:"The events' source attribute; /datasponge/views/<view> by default"`
	Format     string            `json:"format,omitempty" enum:"json,avro" doc:"json by default"`
	OnlyNew    bool              `json:"only_new,omitempty" doc:"Sends no event for the rows that exist already"`
	Metadata   map[string]string `json:"metadata,omitempty" doc:"More attributes, each sent as the header ce_<name>"`
	Encryption *Encryption       `json:"encryption,omitempty" doc:"Encrypts the body of each event"`
}

var (
	recordName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,99}$`)
	attributeName = regexp.MustCompile(`^[a-z0-9]{1,20}$`)
	takenNames    = []string{"specversion", "id", "source", "type", "subject", "time", "datacontenttype", "dataschema", "data", viewAttribute, keyAttribute, plainTypeAttribute}
)

// isAttribute reports whether CloudEvents allows the text as a string.
func isAttribute(text string) bool {
	return len(text) <= maxTextBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// Check refuses what no event could be made with, on this node.
func (e Events) Check(ctx context.Context, lake *streams.Lake) error {
	_, malformed := url.Parse(e.Source)
	switch {
	case e.Name != "" && !recordName.MatchString(e.Name):
		return streams.Refuse("%.80q is no name for events; use letters, digits and underscores, as in Order", e.Name)
	case !slices.Contains([]string{"", JSON, Avro}, e.Format):
		return streams.Refuse("there is no format %.80q for events; use json or avro", e.Format)
	case malformed != nil || strings.Contains(e.Source, " "):
		return streams.Refuse("the events' source %.80q is no URI; write one like /shop/orders", e.Source)
	case len(e.Metadata) > maxMetadata:
		return streams.Refuse("events have %d items of metadata, and the limit is %d; send the rest as fields", len(e.Metadata), maxMetadata)
	}
	texts := []string{e.Created, e.Updated, e.Deleted, e.Source}
	for _, name := range slices.Sorted(maps.Keys(e.Metadata)) {
		if texts = append(texts, e.Metadata[name]); !attributeName.MatchString(name) {
			return streams.Refuse("%.80q is no name for metadata; CloudEvents allows up to 20 lower-case letters and digits", name)
		} else if slices.Contains(takenNames, name) {
			return streams.Refuse("every event has an attribute %q of its own; give the metadata another name", name)
		}
	}
	for _, text := range texts {
		if !isAttribute(text) {
			return streams.Refuse("%.80q cannot be in a header; use one line of at most %d bytes", text, maxTextBytes)
		}
	}
	if e.Encryption != nil {
		if _, err := e.Encryption.key(lake); err != nil {
			return err
		}
	}
	return lake.CheckOutlet(ctx, e.Topic)
}

// Over returns the settings with those that they leave out taken from others. Either may be nil.
func (e *Events) Over(others *Events) *Events {
	if e == nil || others == nil {
		return cmp.Or(e, others)
	}
	merged := *others
	given, _ := json.Marshal(e) // plain data always encodes
	merged.Metadata, merged.Encryption = maps.Clone(others.Metadata), nil
	_ = json.Unmarshal(given, &merged)
	merged.Encryption = cmp.Or(e.Encryption, others.Encryption)
	return &merged
}

// plurals pairs an ending with its singular. The first that fits counts.
var plurals = [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"shes", "sh"}, {"xes", "x"}, {"ss", "ss"}, {"us", "us"}, {"is", "is"}, {"s", ""}}

// nameFor returns what one row of a view is called.
func (e Events) nameFor(view string) string {
	for _, endings := range plurals {
		if stem, found := strings.CutSuffix(view, endings[0]); found && stem != "" {
			view = stem + endings[1]
			break
		}
	}
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(view, func(r rune) bool { return r == '_' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return cmp.Or(e.Name, name.String())
}
