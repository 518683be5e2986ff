package route

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/streams"
)

// pausePerReader spaces the wake-ups of a node's readers, so that they take a small share of a core however many there are.
const pausePerReader = 100 * time.Microsecond

// A table is an event stream, a captured table or a published view, at its newest checkpoint.
type table struct {
	// name is as a route spells it. source and own are as checkpoints do.
	name, source, own string
	state             streams.TableState
}

// A layout is all tables at one time. It does not change.
type layout struct {
	tables []table
	// names is the same pointer for as long as the tables have the same names and epochs, in the same order.
	names    *struct{ _ byte }
	outdated chan struct{}
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	})
}

// survey returns the tables as this node knows them now.
func survey(lake *streams.Lake) (tables []table) {
	for _, source := range lake.Ledgers() {
		shown, _, _ := strings.Cut(source, ".")
		for own, state := range lake.History(source).Newest().Tables {
			if state.Topic != "" && (!state.Dropped || source != streams.EventsSource) {
				tables = append(tables, table{shown + "." + own, source, own, state})
			}
		}
	}
	slices.SortFunc(tables, func(a, b table) int { return strings.Compare(a.name, b.name) })
	return tables
}

// surveyLatest is survey, with every checkpoint that was committed before the call.
func surveyLatest(ctx context.Context, lake *streams.Lake) ([]table, error) {
	for _, source := range lake.Ledgers() {
		if err := lake.History(source).Sync(ctx); err != nil {
			return nil, err
		}
	}
	return survey(lake), nil
}

// A lookout surveys the tables for all of a node's readers.
type lookout struct {
	lake    *streams.Lake
	readers atomic.Int64
	wanted  chan struct{}

	mu      sync.Mutex
	present *layout
	marks   []int64
}

// join counts a reader until leave is called.
func (l *lookout) join() (leave func()) {
	l.readers.Add(1)
	l.refresh()
	select {
	case l.wanted <- struct{}{}:
	default:
	}
	return func() { l.readers.Add(-1) }
}

func (l *lookout) layout() *layout {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.present
}

func (l *lookout) refresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	var marks []int64
	for _, source := range l.lake.Ledgers() {
		marks = append(marks, l.lake.History(source).Revision())
	}
	last := l.present
	if last != nil && slices.Equal(marks, l.marks) {
		return
	}
	l.present, l.marks = &layout{survey(l.lake), new(struct{ _ byte }), make(chan struct{})}, marks
	if last == nil {
		return
	}
	if slices.EqualFunc(last.tables, l.present.tables, func(a, b table) bool { return a.name == b.name && a.state.Epoch == b.state.Epoch }) {
		l.present.names = last.names
	}
	close(last.outdated)
}

func (l *lookout) run(ctx context.Context) {
	for clock.Sleep(ctx, time.Duration(l.readers.Load())*pausePerReader) {
		var changed <-chan struct{}
		if l.readers.Load() > 0 {
			changed = l.lake.Changed()
			l.refresh()
		}
		select {
		case <-changed:
		case <-l.wanted:
		case <-ctx.Done():
		}
	}
}
