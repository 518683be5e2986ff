// Package catalog tells what a lake holds, what it means and who may have it, and applies the lake's policies.
//
// Only what users say is stored. The entries themselves are worked out from sources, views and
// the registry when somebody asks, so no job has to keep them right.
package catalog

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/search"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// The kinds of entry. A source can be described, but its tables are the entries.
const (
	Source  = "source"
	Table   = "table"
	View    = "view"
	Subject = "subject"
)

// A Scope says what a caller may see.
type Scope interface {
	Limited() bool
	HasSource(name string) bool
	HasView(name string) bool
}

// covers leaves outside subjects to the scopes that have no limit, as the registry does.
func covers(scope Scope, ref Ref) bool {
	switch ref.Kind() {
	case View:
		return scope.HasView(ref.Table)
	case Subject:
		return !scope.Limited()
	}
	return scope.HasSource(ref.Source)
}

// Config is all that a catalog needs.
type Config struct {
	Lake    *streams.Lake
	Sources *connectors.Manager
	Views   *views.Manager
	// Versions lists the views as status has them, and so knows which are stale.
	Versions func() []views.Status
	// Brokers, and RegistryURL if the registry is an outside one, are what consumers are told to use.
	Brokers     []string
	RegistryURL string
	// Model is nil unless search blends in embeddings.
	Model *search.Model
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	config       Config
	descriptions streams.Store[Description]
	entities     streams.Store[Entity]
	policies     streams.Store[Policy]
	keys         streams.Store[pseudonymKey]
	carried      streams.Store[carried]
	index        *search.Index

	// looking is held while a snapshot is taken, and indexing while the index takes one in.
	looking, indexing sync.Mutex
	newest, indexed   atomic.Pointer[snapshot]
	// changes counts the calls of Changed.
	changes atomic.Int64
}

// New returns a lake's catalog, and puts the sources and views under its policies. It must come before they run.
func New(config Config) *Catalog {
	c := &Catalog{
		config: config, index: search.New(config.Model),
		descriptions: streams.NewStore[Description](config.Lake, "description"), entities: streams.NewStore[Entity](config.Lake, "entity"),
		policies: streams.NewStore[Policy](config.Lake, "policy"), keys: streams.NewStore[pseudonymKey](config.Lake, "pseudonym"),
		carried: streams.NewStore[carried](config.Lake, "carried"),
	}
	config.Sources.Govern(governor{c})
	config.Views.Govern(c.admitView)
	return c
}

// Run keeps a model's embeddings ahead of the searches, until ctx ends. Without a model it has nothing to do.
func (c *Catalog) Run(ctx context.Context) {
	for c.config.Model != nil && ctx.Err() == nil {
		if _, err := c.searchable(ctx); err != nil {
			c.config.Lake.Logger().Warn("cannot index the catalog", "error", err)
		} else if pending := c.index.Pending(); pending > 0 {
			c.config.Lake.Logger().Info("embedding the catalog; meanwhile some entries are found by their words alone", "left", pending)
		}
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
}

// Close frees the index.
func (c *Catalog) Close() error { return c.index.Close() }

// Changed has the next search look at the lake again. What other nodes change shows within seconds anyway.
func (c *Catalog) Changed() { c.changes.Add(1) }

const (
	// A search uses a snapshot for searchPace, or restPerLook times as long as it took to make.
	searchPace  = 2 * time.Second
	restPerLook = 20
	// While another caller renews it, one up to maxSearchAge old still serves.
	maxSearchAge = 30 * time.Second
	lookTimeout  = 20 * time.Second
)

// look returns a snapshot that was begun after the call.
func (c *Catalog) look(ctx context.Context) *snapshot {
	asked := time.Now()
	c.looking.Lock()
	defer c.looking.Unlock()
	last := c.newest.Load()
	if last != nil && last.begun.After(asked) {
		return last
	}
	// Others wait for this one too, so it goes on if its caller leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
	defer cancel()
	next := c.survey(ctx, last)
	c.newest.Store(next)
	return next
}

// searchable returns a recent snapshot, which the index has.
func (c *Catalog) searchable(ctx context.Context) (*snapshot, error) {
	changes := c.changes.Load()
	serves := func(s *snapshot, limit time.Duration) bool {
		return s != nil && s.changes >= changes && time.Since(s.begun) < limit+s.took
	}
	isRecent := func(s *snapshot) bool {
		return s != nil && serves(s, min(max(searchPace, restPerLook*s.took), maxSearchAge/2))
	}
	if last := c.indexed.Load(); isRecent(last) {
		return last, nil
	} else if !serves(last, maxSearchAge) {
		c.indexing.Lock()
	} else if !c.indexing.TryLock() {
		return last, nil
	}
	defer c.indexing.Unlock()
	if last := c.indexed.Load(); isRecent(last) {
		return last, nil
	}
	next := c.look(ctx)
	if err := c.index.Update(context.WithoutCancel(ctx), next.documents(), next.concepts()); err != nil {
		return nil, err
	}
	c.indexed.Store(next)
	return next, nil
}
