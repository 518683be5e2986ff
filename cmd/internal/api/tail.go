package api

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

type tailRequest struct {
	Table     string `query:"table" required:"true" doc:"SOURCE.TABLE, or views.NAME for a published view"`
	FromStart bool   `query:"from_start" doc:"Start at the oldest record, not at the present end"`
	Once      bool   `query:"once" doc:"Stop at the present end"`
}

func (s *Service) tailRoute(routes huma.API) {
	huma.Register(routes, readerLooks.on(huma.Operation{
		OperationID: "tail", Method: http.MethodGet, Path: Prefix + "/changes", Summary: "Stream a table's changes as JSON lines",
		Description: "Changes come in the order in which they were captured. A failure ends the stream with a line that has only the field error.",
	}), func(ctx context.Context, in *tailRequest) (*huma.StreamResponse, error) {
		source, table, state, err := s.table(ctx, in.Table)
		if err != nil {
			return nil, failure(ctx, err)
		}
		return streamLines(func(out lines) error { return s.tail(ctx, in, source, table, state, out) }), nil
	})
}

// table finds a source's table or a published view that the caller may read. source is as checkpoints have it.
func (s *Service) table(ctx context.Context, name string) (source, table string, state streams.TableState, err error) {
	if source, table = streams.SplitName(name); source != streams.ViewsSource {
		state, err = s.sourceTable(ctx, source, table)
	} else if err = s.needView(ctx, table); err == nil {
		source, state, err = s.Views.Published(ctx, table)
	}
	return source, table, state, err
}

func (s *Service) sourceTable(ctx context.Context, source, table string) (streams.TableState, error) {
	if source == streams.EventsSource {
		if err := access.CallerOf(ctx).NeedSource(source); err != nil {
			return streams.TableState{}, err
		}
		return s.Events.Streams.Table(ctx, table)
	}
	if err := s.needSource(ctx, source); err != nil {
		return streams.TableState{}, err
	}
	return s.Sources.Table(ctx, source, table)
}

func (s *Service) tail(ctx context.Context, in *tailRequest, source, table string, state streams.TableState, out lines) error {
	from, epoch := state.Ends, state.Epoch
	if in.FromStart {
		from = make([]int64, len(state.Ends))
	}
	history := s.Lake.History(source)
	return s.Lake.Await(ctx, func() (bool, error) {
		newest, found := history.Find([]string{table}, func(streams.Checkpoint) bool { return true })
		if state = newest.Tables[table]; !found || state.Epoch != epoch {
			return false, errors.New("the table's topic was deleted; run the command again once `datasponge status` shows the table")
		}
		if !slices.Equal(from, state.Ends) {
			err := s.Lake.Changes(ctx, state, from, func(codec *schemas.Codec, change schemas.Change) error {
				_, err := out.Write(append(codec.AppendJSON(out.AvailableBuffer(), change), '\n'))
				return err
			})
			if from = state.Ends; err != nil {
				return false, err
			}
		}
		out.send()
		return in.Once, nil
	})
}
