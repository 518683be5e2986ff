package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// stays reports whether a version outlasts pruning.
func (d *draft) stays(name string) bool {
	return d.declared[name] != nil || d.code[name] != nil || d.kept[name] != ""
}

func (d *draft) survives(definition job.Definition) bool {
	return !d.goal.Prune || d.stays(definition.Name())
}

// markSurvivors keeps what the declared versions and the build's Go processors cannot do without.
func (d *draft) markSurvivors() {
	all := d.definitions()
	keep := func(name, why string) {
		if !d.stays(name) {
			d.kept[name] = why
		}
	}
	for count := -1; count != len(d.kept); {
		count = len(d.kept)
		for _, definition := range all {
			if !d.stays(definition.Name()) {
				continue
			}
			keep(versionName(definition.View, d.after[definition.View].Promoted),
				fmt.Sprintf("views.%s shows it; write `promoted: true` on the version that takes its place", definition.View))
			for _, pin := range definition.Pins {
				keep(versionName(pin.View, pin.Number), fmt.Sprintf("views.%s reads it", definition.Name()))
			}
		}
	}
	for _, definition := range slices.Backward(all) {
		if d.stays(definition.Name()) {
			for _, source := range d.sourcesOf(definition) {
				d.Readers[source] = "views." + definition.Name()
			}
		}
	}
}

// checkPruning refuses a declared version that reads a source or a view which pruning would take away whole.
func (d *draft) checkPruning(e *entry, definition job.Definition, sources []string) bool {
	const cure = "put it back in the file, or apply without --prune"
	for _, pin := range definition.Pins {
		mentioned := func(inner job.Definition) bool { return d.declared[inner.Name()] != nil || d.code[inner.Name()] != nil }
		if d.goal.Prune && !slices.Contains(d.goal.FaultyViews, pin.View) && !slices.ContainsFunc(d.after[pin.View].definitions(), mentioned) {
			d.fail(e, e.query.RefuseTable(plan.Ref{Source: plan.Views, Table: pin.Name}, fmt.Sprintf("view %s is not in the file, and --prune would remove it", pin.View), cure))
			return false
		}
	}
	source := anyOf(sources, d.goal.Leaving)
	if source == "" {
		return true
	}
	var mention plan.Ref
	if i := slices.IndexFunc(e.query.Refs(), func(ref plan.Ref) bool { return ref.Source == source }); i >= 0 {
		mention = e.query.Refs()[i]
	}
	d.fail(e, e.query.RefuseTable(mention, fmt.Sprintf("source %s is not in the file, and --prune would remove it", source), cure))
	return false
}

// checkDrops refuses to prune what the warehouse's users have built on.
func (d *draft) checkDrops(ctx context.Context) error {
	for _, definition := range d.definitions() {
		if d.survives(definition) || slices.Contains(d.goal.FaultyViews, definition.View) {
			continue
		}
		dependents, err := d.dependents(ctx, definition)
		if err != nil {
			return err
		}
		if len(dependents) > 0 {
			d.Faults = append(d.Faults, Fault{Index: -1, Message: fmt.Sprintf("--prune would remove views.%s, which is in use by %s; drop or change that first, or put the version in the file",
				definition.Name(), strings.Join(dependents, " and "))})
		}
	}
	return nil
}

// addWithdrawals comes after the promotions, since a promoted version takes on the grants of the one before it.
func (d *draft) addWithdrawals() {
	for _, e := range d.ordered {
		present := d.definitionOf(e)
		roles := present.Grants
		if previous := d.before[e.Name].Promoted; d.promotes(e) {
			roles = slices.Concat(roles, d.before[e.Name].version(previous).Grants)
			if declared := d.declared[versionName(e.Name, previous)]; declared != nil {
				roles = append(roles, declared.Grants...)
			}
		}
		indexes, roles := lacking(present.Indexes, e.Indexes, slices.Equal), lacking(roles, e.Grants, sameRole)
		switch {
		case len(indexes)+len(roles) == 0:
		case d.goal.Prune:
			d.step("update", e.name(), describeAccess("drop index", indexes, "revoke from", roles), func(ctx context.Context) error {
				return d.withdraw(ctx, e, indexes, roles)
			})
		default:
			d.note("views.%s keeps what is not in the file, until --prune removes it: %s", e.name(), strings.Join(describeAccess("index", indexes, "grant to", roles), ", "))
		}
	}
}

// withdraw changes the definition last, so that a run which is cut short still finds the difference.
func (d *draft) withdraw(ctx context.Context, e *entry, indexes [][]string, roles []string) error {
	at, err := d.site(ctx, storedName(e.Warehouse))
	if err != nil {
		return err
	}
	if _, err = d.SetPaused(ctx, e.Name, e.number, true); err == nil {
		spec := d.definitionOf(e).Spec()
		spec.Grants = e.Grants
		err = at.Withdraw(ctx, spec, indexes, roles)
	}
	// Whether it failed or not, the version must not be left paused.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTime)
	defer cancel()
	_, editErr := d.edit(ctx, e.Name, e.number, func(version *job.Version) error {
		if version.Paused = e.Paused; err == nil {
			version.Indexes, version.Grants = lacking(version.Indexes, indexes, slices.Equal), lacking(version.Grants, roles, sameRole)
		}
		return nil
	})
	return errors.Join(refused(err), editErr)
}

// addDrops drops readers before what they read, and a promoted version as the last of its view.
func (d *draft) addDrops() {
	var doomed []job.Definition
	for _, definition := range d.definitions() {
		switch name := definition.Name(); {
		case d.kept[name] != "":
			d.note("views.%s is not in the file, and stays because %s", name, d.kept[name])
		case d.stays(name):
		case d.goal.Prune:
			doomed = append(doomed, definition)
		default:
			d.note("views.%s is not in the file; --prune removes it", name)
		}
	}
	isFree := func(candidate job.Definition) bool {
		return !slices.ContainsFunc(doomed, func(other job.Definition) bool {
			return candidate.Promoted && other.View == candidate.View && !other.Promoted ||
				slices.ContainsFunc(other.Pins, func(pin job.Pin) bool { return pin.ID == candidate.ID })
		})
	}
	for len(doomed) > 0 {
		// If none is free, Drop says what is in the way of the first.
		i := max(0, slices.IndexFunc(doomed, isFree))
		next := doomed[i]
		doomed = slices.Delete(doomed, i, i+1)
		var details []string
		if next.Promoted {
			details = []string{"views." + next.View + " goes with it"}
		}
		d.step("remove", next.Name(), details, func(ctx context.Context) error { return d.Drop(ctx, next.View, next.Number) })
	}
}
