// Package apply brings a lake to what a definitions file says.
//
// All that can be checked is checked before the first step, and the steps follow from the
// difference alone. So a run that was cut short is finished by the next.
package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views"
)

// A Plan is the steps to take, or else the errors that keep any from being taken.
type Plan struct {
	Steps    []Step             `json:"steps"`
	Warnings []string           `json:"warnings" doc:"Among them, what differs from the file and is left as it is"`
	Errors   []lakefile.Problem `json:"errors"`

	// Denials are those of the errors that come from what the caller may not do.
	Denials []Denial `json:"-"`
}

// A Denial names a definition, and says why the caller may not have it as it is declared.
type Denial struct{ Kind, Name, Message string }

// A Step is one change.
type Step struct {
	Action  string   `json:"action" doc:"create, update, promote or remove"`
	Kind    string   `json:"kind" doc:"source, stream, inlet, route, screen, view, warehouse, entity, policy or description"`
	Name    string   `json:"name" doc:"A source, a view, a warehouse, or a version such as sales_v2"`
	Details []string `json:"details,omitempty"`
	Done    bool     `json:"done"`

	run func(context.Context) (warnings []string, err error)
}

func (s Step) String() string { return s.Action + " " + s.Kind + " " + s.Name }

// Run takes the step.
func (s Step) Run(ctx context.Context) (warnings []string, err error) { return s.run(ctx) }

// NewPlan returns a plan with no steps, and what is known of a document so far.
func NewPlan(document *lakefile.Document) Plan {
	plan := Plan{Steps: []Step{}, Warnings: []string{}, Errors: append([]lakefile.Problem{}, document.Problems()...)}
	for _, warning := range document.Warnings {
		plan.Warnings = append(plan.Warnings, warning.String())
	}
	return plan
}

// checksAtOnce bounds the connections to sources, while those that do not answer are waited for together.
const checksAtOnce = 8

type planner struct {
	document *lakefile.Document
	sources  *connectors.Manager
	stored   map[string]connectors.Declaration
	goal     views.Goal
	steps    []Step
	notes    []string
	denials  []Denial
	// carried are the sources that stay under their earlier policies for a part of the run.
	carried []string
}

// A Lake is what a file is applied to, and what its author may do there.
type Lake struct {
	Sources *connectors.Manager
	Events  *connectors.Events
	Views   *views.Manager
	Catalog *catalog.Catalog
	Screens screen.Screens
	Editor  catalog.Editor
	// WarehouseVeto, if set, is the error of each warehouse that the document would add or change.
	WarehouseVeto error
	// MayBorrow lets a channel use files and variables of the server. Limited hides the routes, inlets and screens that the file lacks.
	MayBorrow, Limited bool
}

// Prepare works out the plan, and changes nothing. It fails only if a server of the lake does.
func Prepare(ctx context.Context, lake Lake, document *lakefile.Document, prune bool) (Plan, error) {
	if document.Unreadable {
		return NewPlan(document), nil
	}
	stored, err := lake.Sources.Declarations(ctx)
	if err != nil {
		return Plan{}, err
	}
	p := &planner{document: document, sources: lake.Sources, stored: stored, goal: views.Goal{
		Versions: document.Versions, Prune: prune, Tables: map[string]map[string]schemas.Table{},
		FaultySources: slices.Clone(document.FaultySources), FaultyViews: document.FaultyViews,
		Warehouses: document.Warehouses, FaultyWarehouses: document.FaultyWarehouses, WarehouseVeto: lake.WarehouseVeto,
	}}
	if ctx, err = p.planCatalog(ctx, lake); err != nil {
		return Plan{}, err
	}
	p.planStreams(lake.Events)
	p.planSources(ctx)
	undeclared := slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool {
		_, declared := document.Sources[name]
		return declared || slices.Contains(document.FaultySources, name)
	})
	if prune {
		p.goal.Leaving = undeclared
	}
	leaves := func(source string) bool { return slices.Contains(p.goal.Leaving, source) }
	p.planReleases(lake, func(source string) bool { return !leaves(source) })
	proposal, err := lake.Views.Propose(ctx, p.goal)
	for _, fault := range proposal.Faults {
		if fault.Warehouse != "" {
			document.BlameWarehouse(fault)
		} else {
			document.BlameVersion(fault)
		}
		switch {
		case !fault.Denied:
		case fault.Warehouse != "":
			p.denials = append(p.denials, Denial{"warehouse", fault.Warehouse, fault.Message})
		default:
			p.denials = append(p.denials, Denial{"view", document.Versions[fault.Index].Name, fault.Message})
		}
	}
	lastSteps := append(p.planChannels(ctx, lake), p.planScreens(lake)...)
	plan := NewPlan(document)
	if plan.Denials = p.denials; len(plan.Errors) > 0 {
		return plan, ctx.Err()
	} else if err != nil {
		return plan, err
	}
	for _, step := range proposal.Steps {
		p.add(step.Action, step.Kind, step.Name, step.Details, step.Run)
	}
	p.steps = append(p.steps, lastSteps...)
	p.planRemovals(undeclared, proposal.Readers)
	p.planReleases(lake, leaves)
	plan.Steps, plan.Warnings = append(plan.Steps, p.steps...), append(append(plan.Warnings, p.notes...), proposal.Notes...)
	return plan, nil
}

func (p *planner) add(action, kind, name string, details []string, run func(context.Context) error) {
	p.steps = append(p.steps, Step{Action: action, Kind: kind, Name: name, Details: details, run: func(ctx context.Context) ([]string, error) { return nil, run(ctx) }})
}

func (p *planner) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *planner) planSources(ctx context.Context) {
	names := slices.Sorted(maps.Keys(p.document.Sources))
	proposals, failures := make([]connectors.Proposal, len(names)), make([]error, len(names))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i, name := range names {
		checks.Go(func() error {
			proposals[i], failures[i] = p.sources.Propose(ctx, name, p.document.Sources[name])
			return nil
		})
	}
	_ = checks.Wait()
	for i, name := range names {
		if failures[i] != nil {
			p.document.BlameSource(name, failures[i])
			p.goal.FaultySources = append(p.goal.FaultySources, name)
		} else {
			p.planSource(name, proposals[i])
		}
	}
}

func (p *planner) planSource(name string, proposal connectors.Proposal) {
	declared := p.document.Sources[name]
	present, exists := p.stored[name]
	if proposal.KeepsPassword {
		p.note("${%s} is not set, so source %s keeps the password that it has", declared.Variable, name)
	}
	if p.goal.Tables[name] = proposal.Tables; proposal.Reshaped {
		p.goal.Changing = append(p.goal.Changing, name)
	}
	if proposal.Store != nil {
		step := Step{Action: "create", Kind: "source", Name: name, Details: proposal.Changes, run: proposal.Store}
		if exists {
			step.Action = "update"
		}
		p.steps, p.goal.Changing = append(p.steps, step), append(p.goal.Changing, name)
	}
	// This comes second: a source registers its tables only while it runs, and must not resume with its old options.
	if declared.Paused != present.Paused {
		p.add("update", "source", name, []string{map[bool]string{true: "pause", false: "resume"}[declared.Paused]}, func(ctx context.Context) error {
			_, err := p.sources.SetPaused(ctx, name, declared.Paused)
			return err
		})
	}
}

func (p *planner) planRemovals(names []string, readers map[string]string) {
	for _, name := range names {
		switch {
		case readers[name] != "":
			p.note("source %s is not in the file, and stays because %s reads it", name, readers[name])
		case !p.goal.Prune:
			p.note("source %s is not in the file; --prune removes it", name)
		default:
			p.add("remove", "source", name, []string{"its ledger topics stay"}, func(ctx context.Context) error {
				return p.sources.Remove(ctx, name, false, false)
			})
		}
	}
}
