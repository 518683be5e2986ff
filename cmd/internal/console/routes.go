package console

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
)

// maxEventBytes is how much of an event is shown.
const maxEventBytes = 8 << 10

// A ruleForm is what the rule tester starts with.
type ruleForm struct{ From, When, Properties, Title, Template string }

func listRoutes(v *visit) error {
	all, err := get[[]connectors.RouteStatus](v, "/routes")
	if err != nil {
		return err
	}
	return v.page("routes", "Routes", struct {
		Routes []connectors.RouteStatus
		Rules  ruleForm
	}{Routes: all})
}

type shownRoute struct {
	connectors.RouteStatus
	Rules ruleForm
	Dead  []connectors.Letter
}

func showRoute(v *visit) (err error) {
	var shown shownRoute
	if shown.RouteStatus, err = get[connectors.RouteStatus](v, pathOf("route", v.name())); err != nil {
		return err
	}
	if shown.Letters > 0 && !v.caller.Limited() {
		if shown.Dead, err = get[[]connectors.Letter](v, pathOf("route", v.name())+"/letters?limit=20"); err != nil {
			return err
		}
	}
	shown.Rules = ruleForm{From: strings.Join(shown.From, ", "), When: strings.Join(shown.When, "\n\n"), Title: shown.Title, Template: shown.Template}
	if len(shown.Properties) > 0 {
		properties, _ := json.Marshal(shown.Properties) // it was decoded from JSON
		shown.Rules.Properties = string(properties)
	}
	return v.page("route", shown.Name, shown)
}

func (v *visit) rules() (settings connectors.RouteSettings, err error) {
	settings = connectors.RouteSettings{From: v.list("from", ","), When: v.list("when", "\n\n"), Title: v.field("title"), Template: v.field("template")}
	if properties := v.field("properties"); properties != "" && json.Unmarshal([]byte(properties), &settings.Properties) != nil {
		err = refuse(`the properties are no JSON object; write them like {"limit": 10}`)
	}
	return settings, err
}

func testRules(v *visit) error {
	settings, err := v.rules()
	if err != nil {
		return err
	}
	trial := connectors.Trial{From: settings.From, When: settings.When, Properties: settings.Properties, Title: settings.Title, Template: settings.Template}
	if sample := v.field("sample"); sample != "" {
		if trial.From, trial.Sample = nil, json.RawMessage(sample); !json.Valid(trial.Sample) {
			return refuse("the sample is no JSON; paste a CloudEvent, or leave it empty to try recent events")
		}
	}
	var shown struct {
		Outcomes []connectors.Outcome
		Matches  int
	}
	if shown.Outcomes, err = post[[]connectors.Outcome](v, "/route-tests", trial); err != nil {
		return err
	}
	for _, outcome := range shown.Outcomes {
		if outcome.Match {
			shown.Matches++
		}
	}
	return v.part("layout", "outcomes", shown)
}

func addRoute(v *visit) (err error) {
	route := api.NewRoute{Name: v.field("name")}
	if route.Settings, err = v.rules(); err != nil {
		return err
	} else if len(route.From) == 0 {
		return refuse("the route reads nothing; name a stream, a table or a published view under From")
	}
	route.URL = v.field("to")
	_, err = post[connectors.RouteStatus](v, "/routes", route)
	return v.goTo(err, pathOf("route", route.Name))
}

func actOnRoute(v *visit) error {
	path, letters := pathOf("route", v.name()), api.Letters{IDs: v.r.Form["letter"]}
	switch verb := v.r.PathValue("verb"); verb {
	case "pause", "resume":
		_, err := post[api.Done](v, path+"/"+verb, nil)
		return v.done(err, "Route %s is %sd.", v.name(), verb)
	case "replay":
		replayed, err := post[connectors.Replayed](v, path+"/letters/replay", letters)
		if err == nil && replayed.Refused > 0 {
			err = refuse("%d sent, and %d refused again: %s", replayed.Sent, replayed.Refused, replayed.Cause)
		}
		return v.done(err, "Sent %s.", count(replayed.Sent, "letter"))
	case "discard":
		discarded, err := post[api.Discarded](v, path+"/letters/discard", letters)
		return v.done(err, "Discarded %s.", count(discarded.Letters, "letter"))
	case "remove":
		_, err := send[api.Done](v, http.MethodDelete, path, nil)
		return v.goTo(err, "/routes")
	}
	return errNoSuchPage
}

// indented returns an event for reading.
func indented(event json.RawMessage) string {
	var text bytes.Buffer
	if len(event) > maxEventBytes || json.Indent(&text, event, "", "  ") != nil {
		return strings.ToValidUTF8(string(event[:min(len(event), maxEventBytes)]), "") + "…"
	}
	return text.String()
}

// gist returns an event's type and data on one line.
func gist(event json.RawMessage) string {
	var parts struct {
		Type string
		Data json.RawMessage
	}
	_ = json.Unmarshal(event, &parts) // what is missing is left out
	return cellOf(new(parts.Type + " " + string(parts.Data))).Text
}
