package streams

import (
	"context"
	"reflect"
)

// Supervise joins the lake's nodes, and keeps one call of run going for each definition that list returns, until ctx ends.
// A job whose definition changes is stopped and started again. Once a definition is gone and
// its job has stopped, gone is called. list is called after each change to the definitions.
func Supervise[D any](ctx context.Context, lake *Lake, list func() map[string]D, run func(context.Context, D), gone func(context.Context, D)) {
	type job struct {
		definition D
		stop       context.CancelFunc
		done       chan struct{}
		removed    bool
	}
	lake.enlist()
	jobs := map[string]*job{}
	// replace starts work once the job before it has ended, so a slow stop holds up no other.
	replace := func(name string, definition D, removed bool, work func(context.Context, D)) {
		before := jobs[name]
		if before != nil && !before.removed {
			before.stop()
		}
		jobCtx, stop := context.WithCancel(ctx)
		next := &job{definition, stop, make(chan struct{}), removed}
		jobs[name] = next
		go func() {
			defer close(next.done)
			defer stop()
			if before != nil {
				<-before.done
			}
			work(jobCtx, definition)
		}()
	}

	seen := int64(-1)
	_ = lake.Await(ctx, func() (bool, error) {
		revision := lake.definitions.follower.Offset()
		if revision == seen {
			return false, nil
		}
		seen = revision
		wanted := list()
		for name, running := range jobs {
			if _, stays := wanted[name]; !stays && !running.removed {
				replace(name, running.definition, true, gone)
			}
		}
		for name, definition := range wanted {
			if running := jobs[name]; running == nil || running.removed || !reflect.DeepEqual(running.definition, definition) {
				replace(name, definition, false, run)
			}
		}
		return false, nil
	})
	for _, running := range jobs {
		<-running.done
	}
}
