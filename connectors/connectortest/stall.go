package connectortest

import (
	"context"

	"github.com/data-sponge/datasponge/connectors"
)

// stalling returns a connector whose log stops for good after so many changes to rows.
// That puts a stop in the middle of a transaction on every run.
func stalling(connector connectors.Connector, allowance int) connectors.Connector {
	open := connector.Open
	connector.Open = func(ctx context.Context, config connectors.Config) (connectors.Source, error) {
		source, err := open(ctx, config)
		return stallingSource{source, allowance}, err
	}
	return connector
}

type stallingSource struct {
	connectors.Source
	allowance int
}

func (s stallingSource) OpenLog(ctx context.Context, position string) (connectors.Log, error) {
	log, err := s.Source.(connectors.Logger).OpenLog(ctx, position)
	return &stallingLog{log, s.allowance}, err
}

type stallingLog struct {
	connectors.Log
	allowance int
}

func (l *stallingLog) Read(ctx context.Context) ([]connectors.Change, error) {
	if l.allowance == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	changes, err := l.Log.Read(ctx)
	for i, change := range changes {
		if change.Old == nil && change.New == nil {
			continue
		}
		if l.allowance--; l.allowance == 0 {
			return changes[:i+1], err
		}
	}
	return changes, err
}
