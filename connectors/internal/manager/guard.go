package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/streams"
)

const (
	guardPace = 500 * time.Millisecond
	// retainedStep keeps a report from being published for every few bytes.
	retainedStep = 64 << 10
)

type guardReport struct {
	RetainedBytes int64    `json:"retained_bytes"`
	Warnings      []string `json:"warnings,omitempty"`
}

// guard keeps log capture from harming a source, until ctx ends. It needs neither the capture
// loop nor Kafka, since it matters most when those have stopped.
func (m *Manager) guard(ctx context.Context, source definition.Source) {
	var overrun []string
	guards := m.guards
	guards.Regardless = true
	guards.Work(ctx, source.Name, func(ctx context.Context, reporter *streams.Reporter[guardReport]) error {
		if !source.MayUseLog() {
			return reporter.Idle(ctx, guardReport{})
		}
		_, opened, err := m.open(ctx, source)
		if err != nil {
			return err
		}
		keeper, keeps := opened.(contract.Keeper)
		if !keeps {
			return errors.Join(opened.Close(), reporter.Idle(ctx, guardReport{}))
		}
		defer opened.Close()
		for {
			started := time.Now()
			kept, err := keeper.Guard(ctx)
			rest := min(max(guardPace, 20*time.Since(started)), 10*guardPace)
			if err == nil && kept.Bytes > source.MaxLogBytes() {
				overrun = []string{fmt.Sprintf("at %s the source kept %s of log for us, over the limit of %s, so we let go of it and reconcile instead; raise --max-log if the source has room",
					time.Now().UTC().Format(time.RFC3339), humanize.IBytes(uint64(kept.Bytes)), humanize.IBytes(uint64(source.MaxLogBytes())))}
				m.lake.Logger().Warn(overrun[0], "source", source.Name)
				err = contract.Shed(ctx, keeper)
			}
			if err != nil {
				return err
			}
			report := guardReport{RetainedBytes: (kept.Bytes + retainedStep - 1) / retainedStep * retainedStep, Warnings: overrun}
			if kept.Warning != "" {
				report.Warnings = append([]string{kept.Warning}, overrun...)
			}
			reporter.Report(report)
			if !clock.Sleep(ctx, rest) {
				return ctx.Err()
			}
		}
	}, func(err error) guardReport {
		last, _ := m.guards.Report(source.Name)
		last.Warnings = append([]string{"the log that the source keeps for us cannot be watched: " + err.Error()}, overrun...)
		return last
	})
}

// release removes what log capture may have set up in a source.
func (m *Manager) release(ctx context.Context, source definition.Source) error {
	if history := m.lake.History(source.Name); source.Kind != "" || !source.MayUseLog() && history.Sync(ctx) == nil && history.Newest().Position == "" {
		return nil
	}
	_, opened, err := m.open(ctx, source)
	if err != nil {
		return err
	}
	defer opened.Close()
	if keeper, keeps := opened.(contract.Keeper); keeps {
		return keeper.Release(ctx)
	}
	return nil
}

// Release removes what log capture has set up in every source. It is for a lake that will not
// come back, once Run has returned.
func (m *Manager) Release(ctx context.Context) (err error) {
	for _, source := range m.sources.All() {
		if failure := m.release(ctx, source); failure != nil {
			err = errors.Join(err, m.leftBehind(source, failure))
		}
	}
	return err
}

func (m *Manager) leftBehind(source definition.Source, cause error) error {
	return fmt.Errorf("%s may still have a replication slot and a publication named %s, which could not be dropped: %w", source.URL, m.lake.SlotName(source.Name), cause)
}
