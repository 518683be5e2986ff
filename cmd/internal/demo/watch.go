package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/views"
)

const (
	redrawPace = 500 * time.Millisecond
	// appendPace is for output that cannot be redrawn, such as a log.
	appendPace   = 10 * time.Second
	rebuildAfter = 5 * time.Second
)

// watch shows the views until the time is up, and rebuilds one of them on the way.
// It does not leave before that rebuild has finished.
func (t tour) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var rebuilding sync.WaitGroup
	defer rebuilding.Wait()
	defer cancel()

	pace, delay := appendPace, rebuildAfter
	if t.screen.isTerminal {
		pace = redrawPace
	}
	var timeUp <-chan time.Time
	if t.For > 0 {
		timeUp, delay = time.After(t.For), min(delay, t.For/3)
	}
	ticks, startRebuild, rebuilt := time.Tick(pace), time.After(delay), make(chan error, 1)
	command := cyan(t.Program + " view rebuild " + busyCourses.name)
	shown := board{console: t.api.URL, footer: dim("Next, " + busyCourses.name + " is rebuilt from Kafka while it is being read.")}
	var outcome string
	for late, finished := false, false; ; {
		status, err := t.refresh(ctx, &shown)
		if err != nil && (t.For > 0 || ctx.Err() != nil) {
			return err
		} else if err != nil {
			// Someone may be in the middle of trying things.
			shown.faults = []string{err.Error()}
		}
		t.screen.draw(shown.lines())
		if late && finished {
			if faults := status.Faults(); len(faults) > 0 {
				return errors.New(strings.Join(faults, "\n"))
			}
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		case <-timeUp:
			late = true
		case <-startRebuild:
			shown.footer = dim("$ ") + command
			rebuilding.Go(func() {
				var err error
				outcome, err = t.rebuild(ctx, busyCourses)
				rebuilt <- err
			})
		case err := <-rebuilt:
			if err != nil {
				return err
			}
			shown.footer, finished = green("✓")+" "+outcome, true
		}
	}
}

// refresh reads the views into the board.
func (t tour) refresh(ctx context.Context, shown *board) (api.Status, error) {
	status, err := client.Call[api.Status](ctx, t.api, http.MethodGet, "/status", nil)
	if err != nil {
		return status, err
	}
	panels := make([]panel, len(exhibits))
	for i, view := range exhibits {
		if panels[i], err = t.read(ctx, view, status); err != nil {
			return status, fmt.Errorf("read views.%s: %w", view.name, err)
		}
	}
	shown.calls = t.desk.calls.Load()
	shown.previous, shown.panels, shown.faults = shown.panels, panels, status.Faults()
	return status, nil
}

func (t tour) read(ctx context.Context, view exhibit, status api.Status) (panel, error) {
	// The user is welcome to drop a view or to replace it, even between our two requests.
	isOurs := func(version views.Status) bool {
		return version.Name == view.name && version.Promoted && version.SQL == view.sql()
	}
	gone := panel{name: view.name, state: "dropped"}
	at := slices.IndexFunc(status.Views, isOurs)
	if at < 0 {
		return gone, nil
	}
	result, err := t.query(ctx, view.display)
	if err != nil {
		if now, listErr := client.Call[[]views.Status](ctx, t.api, http.MethodGet, "/views", nil); listErr == nil && !slices.ContainsFunc(now, isOurs) {
			return gone, nil
		}
		return gone, err
	}
	return panel{name: view.name, state: status.Views[at].State, result: result}, nil
}
