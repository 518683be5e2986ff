package api

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

const progressPace = 250 * time.Millisecond

// A RestoreLine is one line of a restore's reply. The last has the result.
type RestoreLine struct {
	Progress float64           `json:"progress"`
	Result   *streams.Restored `json:"result,omitempty"`
}

func (s *Service) restoreRoute(routes huma.API) {
	huma.Register(routes, adminMayEdit.on(huma.Operation{
		OperationID: "restore", Method: http.MethodPost, Path: Prefix + "/restore", Summary: "Refill an empty lake from an archive",
		Description: "The reply is JSON lines with progress, from 0 to 1. The last has result, or only error. Closing the connection interrupts the restore.",
	}), func(ctx context.Context, in *struct{ Body streams.RestoreRequest }) (*huma.StreamResponse, error) {
		// A Go processor is listed from the server's start on.
		hasViews := slices.ContainsFunc(s.Views.List(), func(view views.Status) bool { return view.SQL != "" })
		return streamLines(func(out lines) error {
			var mu sync.Mutex
			var told time.Time
			progress := func(share float64) {
				mu.Lock()
				defer mu.Unlock()
				if time.Since(told) >= progressPace {
					told = time.Now()
					out.encode(RestoreLine{Progress: share})
					out.send()
				}
			}
			change := access.Change{Action: "restore", Detail: "from " + placeOf(in.Body.From)}
			if !in.Body.Until.IsZero() {
				change.Detail += " until " + in.Body.Until.UTC().Format(time.RFC3339)
			}
			var restored streams.Restored
			err := recordIf(ctx, !in.Body.DryRun, change, func() (err error) {
				restored, err = s.Lake.Archive().Restore(ctx, in.Body, hasViews, progress)
				return err
			})
			if err == nil {
				out.encode(RestoreLine{1, &restored})
			}
			return err
		}), nil
	})
}
