package capture

import (
	"context"
	"errors"

	"github.com/data-sponge/datasponge/streams"
)

// recoverSequence goes on after the ledger's last number if the checkpoints were lost. History
// tables are keyed by these numbers and the archive counts them, so none may come twice.
func (l *loop) recoverSequence(ctx context.Context) (err error) {
	if l.writer.Last().Number == 0 {
		l.sequence, err = l.Lake.LastSequence(ctx, l.Definition.Name)
	}
	return err
}

// checkCheckpoints starts over if their topic was deleted. An idle source would not find out by writing.
func (l *loop) checkCheckpoints(ctx context.Context) error {
	err := l.writer.Check(ctx)
	if errors.Is(err, streams.ErrNoTopic) {
		l.Lake.Logger().Warn("a source's checkpoints were deleted, so its tables are reconciled", "source", l.Definition.Name)
		return errStartOver
	}
	return err
}
