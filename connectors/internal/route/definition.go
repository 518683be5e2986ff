// Package route sends the events and changes that some rules hold for to a channel.
//
// Each route is a job with a bookmark of its own, so none waits for another. The routes of one node share what
// is read from the ledger, and a route whose rules name event types looks at no other events.
package route

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/connectors/internal/rule"
	"github.com/data-sponge/datasponge/streams"
)

// Listen is the URL of a route that has no target of its own: readers come for its events.
const Listen = "listen://"

const maxPatterns = 100

// Settings are what a user says of a route, but for its target.
type Settings struct {
	From        []string       `json:"from" minItems:"1" doc:"Names or patterns of event streams, tables and published views, such as events.clicks or shop.*"`
	When        []string       `json:"when,omitempty" doc:"Rules in CEL over event, data and self. An event is sent if any holds, or if there are none"`
	Properties  map[string]any `json:"properties,omitempty" doc:"What the rules and templates see as self"`
	Title       string         `json:"title,omitempty" doc:"For Slack and FCM: text in which {{ CEL }} is filled in"`
	Template    string         `json:"template,omitempty" doc:"The same for the message's body"`
	GiveUpAfter string         `json:"give_up_after,omitempty" doc:"How long the target may fail before events go to the dead letters; 24h by default"`
	Paused      bool           `json:"paused,omitempty" doc:"Stops sending. Events wait in the ledger"`
}

// A Declaration is all that a user says of a route.
type Declaration struct {
	relay.Address
	Settings
}

// A definition is a stored format.
type definition struct {
	Name string `json:"name"`
	// ID differs between two routes that had the same name in turn, and Revision is new at each change.
	ID       string     `json:"id"`
	Revision string     `json:"revision"`
	Link     relay.Link `json:"link"`
	Settings
	// Start has where each table ended when the route began to read it.
	Start places `json:"start,omitempty"`
}

func (d definition) Identify() (name, revision string) { return d.Name, d.Revision }

func (d definition) isListened() bool { return d.Link.URL == Listen }

func (s Settings) self() []byte {
	if len(s.Properties) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(s.Properties) // it was decoded from JSON or YAML
	return encoded
}

func (s Settings) compile() (*rule.Set, error) { return rule.Compile(s.When, s.self()) }

const usualTemplate = `{{ event.type }} {{ event.?subject.orValue("") }}`

func (s Settings) templates() (title, text *rule.Template, err error) {
	if title, err = rule.CompileTemplate(s.Title, s.self()); err != nil {
		return nil, nil, fmt.Errorf("the title: %w", err)
	}
	text, err = rule.CompileTemplate(cmp.Or(s.Template, usualTemplate), s.self())
	return title, text, err
}

func (s Settings) patience() time.Duration {
	patience, _ := time.ParseDuration(cmp.Or(s.GiveUpAfter, "24h"))
	return patience
}

// checked returns the settings with the names in From spelled one way.
func (s Settings) checked() (Settings, error) {
	if len(s.From) > maxPatterns {
		return s, streams.Refuse("a route reads %d names, and the limit is %d; use a pattern such as shop.*", len(s.From), maxPatterns)
	}
	given := s.From
	s.From = nil
	for _, name := range given {
		source, table := streams.SplitName(name)
		if _, err := path.Match(name, ""); err != nil || table == "" {
			return s, streams.Refuse("%.80q is no name or pattern; write one like events.clicks, shop.orders, views.sales or shop.*", name)
		}
		s.From = append(s.From, source+"."+table)
	}
	if s.patience() < time.Second {
		return s, streams.Refuse("%.80q is no time to give up after; write one of at least 1s, like 2h", s.GiveUpAfter)
	}
	_, err := s.compile()
	if err == nil {
		_, _, err = s.templates()
	}
	if err != nil {
		return s, streams.Refuse("%w", err)
	}
	return s, nil
}

func isPattern(name string) bool { return strings.ContainsAny(name, `*?[\`) }
