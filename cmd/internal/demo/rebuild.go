package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/views"
)

const readPace = 20 * time.Millisecond

// rebuild replays a view from the ledger while reading it, and says what the reader saw.
func (t tour) rebuild(ctx context.Context, view exhibit) (string, error) {
	started, rebuilt := time.Now(), make(chan struct{})
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error {
		defer close(rebuilt)
		if _, err := client.Call[[]views.Status](ctx, t.api, http.MethodPost, "/views/"+view.name+"/rebuild", nil); err != nil {
			return err
		}
		return t.wait(ctx, view.name)
	})
	reads := 0
	work.Go(func() error {
		for {
			result, err := t.query(ctx, view.display)
			if err != nil {
				return err
			}
			if len(result.Rows) == 0 {
				return errors.New("a reader found it empty")
			}
			reads++
			select {
			case <-rebuilt:
				return nil
			case <-time.After(readPace):
			}
		}
	})
	if err := work.Wait(); err != nil {
		return "", fmt.Errorf("rebuild %s: %w", view.name, err)
	}
	return fmt.Sprintf("Rebuilt %s from Kafka in %.1fs; all %d reads meanwhile had rows.", view.name, time.Since(started).Seconds(), reads), nil
}
