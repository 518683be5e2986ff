package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/streams"
)

// A Proposer is who declares a route.
type Proposer struct {
	// MayBorrow is as for relay.Links.Resolve.
	MayBorrow bool
	// Coming, if set, reports whether a table that the lake lacks will be there before the route is stored.
	Coming func(name string) bool
}

// Propose checks a declaration, and makes no connection. store is nil if the route is like that already.
// All that reaches the ledger after store has returned is routed.
func (r *Routes) Propose(ctx context.Context, name string, declared Declaration, by Proposer) (exists bool, store func(context.Context) error, err error) {
	if err := streams.CheckName("route", name); err != nil {
		return false, nil, err
	}
	stored, exists, err := r.defined.Latest(ctx, name)
	if err != nil {
		return false, nil, err
	}
	next := stored
	if next.Settings, err = declared.checked(); err != nil {
		return exists, nil, err
	} else if len(next.From) == 0 {
		return exists, nil, streams.Refuse("say what the route reads, such as events.clicks")
	}
	if next.Link = (relay.Link{Login: streams.Login{URL: Listen}}); declared.URL != Listen {
		if next.Link, err = r.links.Resolve(ctx, declared.Address, stored.Link, false, by.MayBorrow); err != nil {
			return exists, nil, err
		}
	} else if exists && r.links.Lake.Letters().Count(stored.ID) > 0 {
		return exists, nil, streams.Refuse("route %s has dead letters, which a route with no target cannot keep; replay or discard them first", name)
	}
	// Plain data always encodes.
	was, _ := json.Marshal(stored)
	if is, _ := json.Marshal(next); bytes.Equal(was, is) {
		return exists, nil, nil
	}
	if err := r.checkNames(ctx, next.From, by.Coming); err != nil {
		return exists, nil, err
	}
	present := endsOf(survey(r.links.Lake), next.From)
	next.Name, next.Revision = name, streams.NewID()
	return exists, func(ctx context.Context) error { return r.store(ctx, next, stored, present) }, nil
}

// checkNames refuses a table that is not there. A stream may be yet to come, and so may what a pattern fits.
func (r *Routes) checkNames(ctx context.Context, from []string, coming func(string) bool) error {
	tables, err := surveyLatest(ctx, r.links.Lake)
	if err != nil {
		return err
	}
	ledgers := r.links.Lake.Ledgers()
	for _, name := range from {
		source, own, _ := strings.Cut(name, ".")
		var known []string
		for _, t := range tables {
			if strings.HasPrefix(t.name, source+".") {
				known = append(known, t.name)
			}
		}
		switch {
		case slices.Contains(known, name) || coming != nil && coming(name) || isPattern(source):
		case source == streams.EventsSource && !isPattern(own):
			err = streams.CheckName("stream", own)
		case isPattern(own) && (source == streams.EventsSource || source == streams.ViewsSource || slices.Contains(ledgers, source)):
		case source == streams.ViewsSource && !slices.Contains(ledgers, name):
			err = streams.Refuse("%.80q is no published view, and only those have changes to route; create it again with --key COLUMNS --publish", name)
		case source != streams.ViewsSource:
			err = streams.Unknown("table", name, known, "`datasponge status` lists the tables")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// store has the route read from its start any table that was not present when it was proposed.
func (r *Routes) store(ctx context.Context, next, stored definition, present places) error {
	// Events that were acknowledged before now are not the route's.
	settle := r.streams.Wait
	if !slices.ContainsFunc(next.From, func(name string) bool {
		return strings.HasPrefix(name, streams.EventsSource+".") || isPattern(name[:1])
	}) {
		settle = context.Context.Err
	}
	for _, name := range next.From {
		if own, isStream := strings.CutPrefix(name, streams.EventsSource+"."); isStream && !isPattern(own) && !r.streams.Has(own) {
			if err := r.streams.Define(ctx, own, nil); err != nil {
				return err
			}
		}
	}
	if err := settle(ctx); err != nil {
		return err
	}
	tables, err := surveyLatest(ctx, r.links.Lake)
	if err != nil {
		return err
	}
	next.ID, next.Start = cmp.Or(next.ID, streams.NewID()), endsOf(tables, next.From)
	// A route that gets its first target has no bookmark, and must not send what its readers have had.
	goesOn := !stored.isListened() || next.isListened()
	for name := range next.Start {
		if start, had := stored.Start[name]; had && goesOn {
			next.Start[name] = start
		} else if present[name].Epoch == "" || matches(stored.From, name) && goesOn {
			delete(next.Start, name)
		}
	}
	return r.replace(ctx, stored, &next)
}
