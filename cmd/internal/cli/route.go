package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
)

func routeCommand() *cobra.Command {
	return group("route", "Send events and changes on, by rules", routeAddCommand(),
		listing("route", "List the routes", func(all []connectors.RouteStatus) {
			showRoutes(all)
			showNotes(api.Status{Routes: all})
		}),
		showing("route", "Show a route, with its rules", "big_orders", showRoute),
		routeTestCommand(),
		acting("route", "pause", "Stop a route's sending", "big_orders", "The route is paused. Its events wait in the ledger."),
		acting("route", "resume", "Let a route go on from where it stopped", "big_orders", "The route goes on."),
		lettersCommand("route", "big_orders"), replayCommand(), discardCommand("route", "big_orders"),
		removing("route", "Forget a route, with its dead letters", "big_orders", "The route is removed."))
}

// ruleFlags say which events are meant, and how they read as text.
type ruleFlags struct {
	connectors.RouteSettings
	properties []string
}

func (r *ruleFlags) addTo(c *cobra.Command, from ...string) {
	c.Flags().StringSliceVar(&r.From, "from", from, "event streams, tables or published views, by name or pattern, such as events.clicks or shop.*")
	c.Flags().StringArrayVar(&r.When, "when", nil, "a rule in CEL over event, data and self; with several, any that holds sends the event")
	c.Flags().StringArrayVar(&r.properties, "property", nil, "NAME=VALUE, which rules see as self.NAME; the value is JSON, or else text")
	c.Flags().StringVar(&r.Title, "title", "", "for Slack and FCM: a title in which {{ CEL }} is filled in")
	c.Flags().StringVar(&r.Template, "template", "", "for Slack and FCM: the text, in which {{ CEL }} is filled in")
}

func (r *ruleFlags) settings() (connectors.RouteSettings, error) {
	settings := r.RouteSettings
	settings.Properties = map[string]any{}
	for _, property := range r.properties {
		name, value, found := strings.Cut(property, "=")
		if !found || name == "" {
			return settings, usage("--property takes NAME=VALUE")
		}
		if settings.Properties[name] = value; json.Valid([]byte(value)) {
			settings.Properties[name] = json.RawMessage(value)
		}
	}
	return settings, nil
}

func routeAddCommand() *cobra.Command {
	var added api.NewRoute
	var rules ruleFlags
	c := reporting("add NAME", "Send matching events and changes to a channel, from now on",
		"datasponge route add big_orders --from shop.orders --when 'data.after.total > 1000' --to https://example.com/hooks/orders",
		func(ctx context.Context, args []string) (status connectors.RouteStatus, err error) {
			if added.Name = args[0]; len(rules.From) == 0 || added.URL == "" {
				return status, usage("say what the route reads with --from, and where it sends with --to")
			}
			if added.Settings, err = rules.settings(); err != nil {
				return status, err
			}
			return call[connectors.RouteStatus](ctx, http.MethodPost, "/routes", added)
		}, func(status connectors.RouteStatus) {
			if status.State == "listening" {
				say("Readers get the events of route %s at %s/routes/%[1]s/events.", status.Name, api.Prefix)
			} else {
				say("Route %s sends to %s.", status.Name, status.URL)
			}
			showNotes(api.Status{Routes: []connectors.RouteStatus{status}})
		})
	rules.addTo(c)
	c.Flags().StringVar(&added.URL, "to", "", "the channel's URL, or listen:// for readers that come by WebSocket or for server-sent events")
	c.Flags().StringVar(&rules.GiveUpAfter, "give-up-after", "", "how long the target may fail before events go to the dead letters; 24h by default")
	c.Flags().BoolVar(&added.Replace, "replace", false, "change the route if it exists; it goes on from where it is")
	addPasswordFlags(c, &added.Address.Address)
	return c
}

func routeTestCommand() *cobra.Command {
	var rules ruleFlags
	var sample string
	var limit int
	c := reporting("test [NAME]", "Try rules, or those of a route, on a sample or on recent events",
		"datasponge route test --when 'data.total > 100' --event sample.json\ndatasponge route test big_orders",
		func(ctx context.Context, args []string) ([]connectors.Outcome, error) {
			own, err := rules.settings()
			var stored connectors.RouteStatus
			if err == nil && len(args) > 0 {
				stored, err = call[connectors.RouteStatus](ctx, http.MethodGet, pathOf("route", args[0]), nil)
			}
			if err != nil {
				return nil, err
			}
			trial := overlay(stored.Settings, own)
			if trial.Limit = limit; sample != "" {
				if trial.Sample, err = readSample(sample); err != nil {
					return nil, err
				}
				trial.From = own.From
			}
			return call[[]connectors.Outcome](ctx, http.MethodPost, "/route-tests", trial)
		}, showOutcomes)
	rules.addTo(c)
	c.Flags().StringVar(&sample, "event", "", "a CloudEvent in JSON or an array of them, or a file that has it")
	c.Flags().IntVar(&limit, "limit", 20, "how many recent events to try")
	return c
}

// overlay returns a trial of a route's settings, with those of the command line in their place.
func overlay(stored, own connectors.RouteSettings) connectors.Trial {
	trial := connectors.Trial{From: stored.From, When: stored.When, Properties: own.Properties, Title: cmp.Or(own.Title, stored.Title), Template: cmp.Or(own.Template, stored.Template)}
	if len(own.From) > 0 {
		trial.From = own.From
	}
	if len(own.When) > 0 {
		trial.When = own.When
	}
	for name, value := range stored.Properties {
		if _, given := trial.Properties[name]; !given {
			trial.Properties[name] = value
		}
	}
	return trial
}

func readSample(given string) (sample json.RawMessage, err error) {
	if !strings.HasPrefix(given, "{") && !strings.HasPrefix(given, "[") {
		if given, err = readText(given, 1<<20); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal([]byte(given), &sample); err != nil {
		return nil, fmt.Errorf("the sample is not JSON: %w; give a CloudEvent in the JSON format", err)
	}
	return sample, nil
}

// An eventHead is as much of an event as a table shows.
type eventHead struct{ ID, Type string }

func headOf(event json.RawMessage) (head eventHead) {
	_ = json.Unmarshal(event, &head) // a message that could not be read has none
	return head
}

func showOutcomes(outcomes []connectors.Outcome) {
	rows, matches := [][]string{{"EVENT", "TYPE", "RESULT", "TEXT"}}, 0
	for _, outcome := range outcomes {
		result := "no match"
		switch {
		case outcome.Match:
			if matches, result = matches+1, "match"; outcome.Rule > 0 {
				result += fmt.Sprintf(" by rule %d", outcome.Rule)
			}
		case outcome.Missing:
			result += ": a field is missing"
		}
		head := headOf(outcome.Event)
		rows = append(rows, []string{head.ID, head.Type, result, cmp.Or(outcome.Fault, strings.TrimSpace(outcome.Title+" "+outcome.Text))})
	}
	printTable(rows)
	say("\n%d of %s would be sent.", matches, count(int64(len(outcomes)), "event"))
}

func showRoutes(all []connectors.RouteStatus) {
	rows := [][]string{{"ROUTE", "STATE", "FROM", "SENT", "MISSING FIELD", "LAG", "DEAD", "TO"}}
	for _, r := range all {
		rows = append(rows, []string{r.Name, r.State, strings.Join(r.From, ","), fmt.Sprint(r.Sent), fmt.Sprint(r.Missing), fmt.Sprint(r.LagRecords), strconv.Itoa(r.Letters), r.URL})
	}
	printTable(rows)
}

func showRoute(route connectors.RouteStatus) {
	showRoutes([]connectors.RouteStatus{route})
	for _, rule := range route.When {
		say("When: %s", rule)
	}
	showNotes(api.Status{Routes: []connectors.RouteStatus{route}})
}
