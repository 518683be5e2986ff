package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// Verify says what to check.
type Verify struct {
	Names  []string `json:"names,omitempty" doc:"Sources, SOURCE.TABLE, views or versions such as sales_v2; everything by default"`
	Repair bool     `json:"repair,omitempty" doc:"Mend what differs, and check it again"`
}

// A Verification has a check for each table and version.
type Verification struct {
	OK     bool            `json:"ok" doc:"False if anything differs, or could not be checked"`
	Checks []streams.Check `json:"checks"`
}

// VerifyProgress says how far the verification that a node is running has come.
type VerifyProgress struct {
	Doing string  `json:"doing" doc:"Empty if none is running"`
	Share float64 `json:"share" doc:"From 0 to 1, of what it is doing"`

	tokenID string
}

// verifier lets a node run one verification at a time, which bounds its memory and connections.
type verifier struct {
	setUp    sync.Once
	turn     chan struct{}
	progress atomic.Pointer[VerifyProgress]
}

func (s *Service) verifyRoutes(routes huma.API) {
	route(routes, editorMayEdit, "verify", "POST /verify", "Compare sources with the ledger, and the ledger with views",
		func(ctx context.Context, in *struct{ Body Verify }) (result Verification, _ error) {
			var chosen subjects
			change := access.Change{Action: "repair", Subject: strings.Join(in.Body.Names, " ")}
			err := recordIf(ctx, in.Body.Repair, change, func() (err error) {
				if chosen, err = s.subjectsNamed(ctx, in.Body.Names); err == nil {
					result, err = s.verify(ctx, chosen, in.Body.Repair)
				}
				return err
			})
			result.Checks = visibleChecks(access.CallerOf(ctx).Scope, chosen.versions, result.Checks)
			return result, err
		})
	route(routes, editorLooks, "verify-progress", "GET /verify/progress", "Show how far this node's verification has come",
		func(ctx context.Context, _ *struct{}) (progress VerifyProgress, _ error) {
			caller := access.CallerOf(ctx)
			if now := s.verifier.progress.Load(); now != nil && (!caller.Limited() || now.tokenID == caller.ID) {
				progress = *now
			}
			return progress, nil
		})
}

// subjects are what one verification checks.
type subjects struct {
	// tables are listed by source. Nil stands for all.
	tables   map[string][]string
	versions []views.Status
}

// subjectsNamed returns what names stand for. A name that is both a source's and a view's stands for both.
func (s *Service) subjectsNamed(ctx context.Context, names []string) (subjects, error) {
	chosen, all, sources := subjects{tables: map[string][]string{}}, visibleViews(ctx, s.Views.List()), s.sourceNames(ctx)
	for _, name := range names {
		source, table := streams.SplitName(name)
		switch {
		case slices.Contains(sources, name) || slices.ContainsFunc(all, func(view views.Status) bool { return isNamed(view, name) }):
		case table == "" || source == "views":
			return chosen, streams.Unknown("source, table or view", name, append(sources, s.viewNames(ctx)...), statusLists)
		default:
			if _, err := s.sourceTable(ctx, source, table); err != nil {
				return chosen, err
			}
			if !slices.Contains(chosen.tables[source], table) {
				chosen.tables[source] = append(chosen.tables[source], table)
			}
		}
	}
	for _, source := range sources {
		if len(names) == 0 || slices.Contains(names, source) {
			chosen.tables[source] = nil
		}
	}
	chosen.versions = slices.DeleteFunc(all, func(view views.Status) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return isNamed(view, name) })
	})
	return chosen, nil
}

// verify takes the sources first, so that views are mended from a ledger that is right.
func (s *Service) verify(ctx context.Context, chosen subjects, repair bool) (Verification, error) {
	v, result := &s.verifier, Verification{Checks: []streams.Check{}}
	v.setUp.Do(func() { v.turn = make(chan struct{}, 1) })
	select {
	case v.turn <- struct{}{}:
		defer func() { v.progress.Store(nil); <-v.turn }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if err := s.Lake.Ping(ctx); err != nil {
		return result, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go s.watch(ctx, fail, nil, new(atomic.Bool))

	progress := func(doing string, share float64) {
		v.progress.Store(&VerifyProgress{doing, share, access.CallerOf(ctx).ID})
	}
	for _, source := range slices.Sorted(maps.Keys(chosen.tables)) {
		checks, err := s.Sources.Verify(ctx, source, chosen.tables[source], repair, progress)
		if err != nil && !isMissing(err) {
			return result, err
		}
		result.Checks = append(result.Checks, checks...)
	}
	for _, version := range chosen.versions {
		if check, err := s.Views.Verify(ctx, version.Name, version.Version, repair, progress); err == nil {
			result.Checks = append(result.Checks, check)
		} else if !isMissing(err) {
			return result, err
		}
	}
	result.OK = !slices.ContainsFunc(result.Checks, func(check streams.Check) bool {
		return check.State == streams.CheckDiffers || check.State == streams.CheckUnchecked
	})
	return result, nil
}

// isMissing reports whether a subject was removed while it waited for its turn.
func isMissing(err error) bool {
	refusal, refused := errors.AsType[*streams.Refusal](err)
	return refused && refusal.Missing
}

// Checks returns the last check of each table and version that has had one.
func (s *Service) Checks() []streams.Check { return append(s.Sources.Checks(), s.Views.Checks()...) }

// describeDifferences is the fault of a check that found some.
func describeDifferences(check streams.Check) string {
	var parts []string
	for _, difference := range check.Differences {
		part := difference.String()
		if len(difference.Samples) > 0 {
			part += ", such as " + difference.Samples[0].Key
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("verify found rows that differ (%s); run `datasponge verify %s --repair`", strings.Join(parts, "; "), check.Subject)
}
