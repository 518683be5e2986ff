package api

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// A token that is limited to names is shown a lake that has nothing else.

const statusLists = "`datasponge status` lists them"

func only[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(all, func(item T) bool { return !wanted(item) })
}

func (s *Service) sourceNames(ctx context.Context) []string {
	return only(s.Sources.Names(), access.CallerOf(ctx).HasSource)
}

func (s *Service) viewNames(ctx context.Context) []string {
	return only(s.Views.Names(), access.CallerOf(ctx).HasView)
}

func visibleSources(ctx context.Context, all []connectors.Status) []connectors.Status {
	caller := access.CallerOf(ctx)
	return only(all, func(source connectors.Status) bool { return caller.HasSource(source.Name) })
}

func visibleViews(ctx context.Context, all []views.Status) []views.Status {
	caller := access.CallerOf(ctx)
	return only(all, func(view views.Status) bool { return caller.HasView(view.Name) })
}

// needSource refuses a source that the caller may not use. The manager's own refusal of one that
// does not exist would suggest any other's name.
func (s *Service) needSource(ctx context.Context, name string) error {
	caller := access.CallerOf(ctx)
	if err := caller.NeedSource(name); err != nil || !caller.Limited() || slices.Contains(s.Sources.Names(), name) {
		return err
	}
	return streams.Unknown("source", name, s.sourceNames(ctx), "add it with `datasponge source add`")
}

// needView is needSource for a view.
func (s *Service) needView(ctx context.Context, name string) error {
	caller := access.CallerOf(ctx)
	if err := caller.NeedView(name); err != nil || !caller.Limited() || slices.Contains(s.Views.Names(), name) {
		return err
	}
	return streams.Unknown("view", name, s.viewNames(ctx), "make it with `datasponge view create`")
}

// scoped limits what SQL may read, and what a view may send.
func scoped(ctx context.Context) context.Context {
	caller := access.CallerOf(ctx)
	if caller.Role != access.Admin {
		ctx = views.WithoutKeys(ctx)
	}
	return views.WithScope(ctx, views.Scope(caller.Scope))
}

// A named request acts on one source or view, which route checks before the handler runs.
type named interface {
	check(context.Context, *Service) error
}

func (n SourceName) check(ctx context.Context, s *Service) error  { return s.needSource(ctx, n.Name) }
func (n ViewName) check(ctx context.Context, s *Service) error    { return s.needView(ctx, n.Name) }
func (n ViewVersion) check(ctx context.Context, s *Service) error { return s.needView(ctx, n.Name) }

// needUnread refuses to remove what a view reads, where the usual refusal would name a view that the caller may not see.
func (s *Service) needUnread(ctx context.Context, what string, reads func(views.Status) bool) error {
	caller := access.CallerOf(ctx)
	if slices.ContainsFunc(s.Views.List(), func(view views.Status) bool { return !caller.HasView(view.Name) && reads(view) }) {
		return caller.Forbid("%s is read by a view that token %s does not cover", what, caller.Name)
	}
	return nil
}

// visibleStatus names the parts that a limited token gets, so that a new part is not shown unawares.
func visibleStatus(ctx context.Context, whole Status) Status {
	caller := access.CallerOf(ctx)
	if !caller.Limited() {
		return whole
	}
	status := Status{Nodes: []streams.Node{}, Sources: visibleSources(ctx, whole.Sources), Views: visibleViews(ctx, whole.Views)}
	for _, server := range whole.Servers {
		status.Servers = append(status.Servers, Server{Name: server.Name, Fault: plainFault(server.Fault)})
	}
	status.Streams, status.Routes = visibleStreams(ctx, whole.Streams), visibleRoutes(ctx, whole.Routes)
	status.Verified = visibleChecks(caller.Scope, status.Views, whole.Verified)
	status.OK = len(status.Faults()) == 0
	return status
}

// plainFault stands for a server's own, which may quote its address, its user or a password's file.
func plainFault(fault string) string {
	if fault == "" {
		return ""
	}
	return "not ready"
}

// visibleChecks leaves out the rows that a view's check quotes, if they may be of a source outside the scope.
func visibleChecks(scope access.Scope, versions []views.Status, all []streams.Check) []streams.Check {
	checks := []streams.Check{}
	for _, check := range all {
		source, _ := streams.SplitName(check.Subject)
		i := slices.IndexFunc(versions, func(version views.Status) bool { return version.Table == check.Subject })
		switch {
		case i >= 0 && !coversInputs(scope, versions[i]):
			check.Differences, check.Mended = withoutSamples(check.Differences), withoutSamples(check.Mended)
		case i < 0 && !scope.HasSource(source):
			continue
		}
		checks = append(checks, check)
	}
	return checks
}

func coversInputs(scope access.Scope, version views.Status) bool {
	for source, tables := range version.Inputs {
		for _, table := range tables {
			owner := source
			if source == streams.HistorySource {
				owner, _, _ = strings.Cut(table, ".")
			}
			if !scope.HasSource(owner) {
				return false
			}
		}
	}
	return true
}

func withoutSamples(differences []streams.Difference) []streams.Difference {
	differences = slices.Clone(differences)
	for i := range differences {
		differences[i].Samples = nil
	}
	return differences
}

// needDocument refuses a definitions file that the caller may not apply, before any source in it is contacted.
func (s *Service) needDocument(ctx context.Context, document *lakefile.Document, prune bool) error {
	caller := access.CallerOf(ctx)
	if prune && caller.Limited() {
		return caller.Forbid("--prune removes all that the file lacks, and token %s is limited to some names", caller.Name)
	}
	if len(document.Streams)+len(document.Inlets)+len(document.Routes)+len(document.Screens) > 0 {
		if err := needWholeLake(ctx); err != nil {
			return err
		}
	}
	for _, version := range document.Versions {
		if err := caller.NeedView(version.Name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(document.Sources)) {
		if err := caller.NeedSource(name); err != nil {
			return err
		}
		if err := s.needAddress(ctx, name, document.Sources[name]); err != nil {
			return fmt.Errorf("source %s: %w", name, err)
		}
	}
	return nil
}

// noteSubject matches how a plan's note starts if it is about a source or a version that the file may not have.
var noteSubject = regexp.MustCompile(`^(?:source (\w+) |views\.(\w+)_v\d+\b)`)

// noteVersion matches any version that a note names, such as the reader for whose sake something stays.
var noteVersion = regexp.MustCompile(`\bviews\.(\w+)_v\d+\b`)

func visibleNotes(scope access.Scope, notes []string) []string {
	notes = only(notes, func(note string) bool {
		subject := noteSubject.FindStringSubmatch(note)
		return subject == nil || scope.HasSource(subject[1]) || scope.HasView(subject[2])
	})
	for i, note := range notes {
		notes[i] = noteVersion.ReplaceAllStringFunc(note, func(version string) string {
			if scope.HasView(noteVersion.FindStringSubmatch(version)[1]) {
				return version
			}
			return "another view"
		})
	}
	return notes
}

// hasTopic reports whether a ledger topic belongs to a source of the scope.
func (s *Service) hasTopic(scope access.Scope, topic string) bool {
	sources := slices.Clone(scope.Sources)
	for _, view := range scope.Views {
		source, _ := streams.PublishedAs(view)
		sources = append(sources, source)
	}
	return !scope.Limited() || slices.ContainsFunc(sources, func(source string) bool { return s.Lake.IsTopicOf(source, topic) })
}

// needTopic is needSource for a ledger topic.
func (s *Service) needTopic(ctx context.Context, topic string) error {
	caller := access.CallerOf(ctx)
	if !caller.Limited() {
		return nil
	}
	var topics []string
	for _, source := range s.sourceNames(ctx) {
		history := s.Lake.History(source)
		if err := history.Sync(ctx); err != nil {
			return err
		}
		for _, table := range history.Newest().Tables {
			topics = append(topics, table.Topic)
		}
	}
	if slices.Contains(topics, topic) {
		return nil
	}
	return caller.Forbid("topic %.250q is of no source that token %s covers", topic, caller.Name)
}

// needWholeLake is for changing routes, inlets and screens, whose names no scope has.
func needWholeLake(ctx context.Context) error {
	if caller := access.CallerOf(ctx); caller.Limited() {
		return caller.Forbid("routes, inlets and screens belong to the whole lake, and token %s is limited to some names", caller.Name)
	}
	return nil
}

// A UnscopedName is the path of an inlet, or of a change to a route or a screen.
type UnscopedName struct {
	Name string `path:"name"`
}

func (UnscopedName) check(ctx context.Context, _ *Service) error { return needWholeLake(ctx) }

func isUnlimited(ctx context.Context) bool { return !access.CallerOf(ctx).Limited() }

func isAdmin(ctx context.Context) bool { return access.CallerOf(ctx).Role == access.Admin }
