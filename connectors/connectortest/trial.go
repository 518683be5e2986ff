package connectortest

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

const (
	sourceName = "subject"
	// patience ends only a test that fails anyway.
	patience = 5 * time.Minute
)

// A trial is one source, captured into a lake of its own.
type trial struct {
	*testing.T
	ctx      context.Context
	subject  Subject
	mode     string
	database Database
	lake     *streams.Lake
	dir      string

	manager *connectors.Manager
	stop    func()
	// allowance, if it is not 0, is how many changes the log gives after the next start.
	allowance int

	table string
	// written is what the source holds, and folded what the ledger does up to the offsets in read.
	written, folded map[string]string
	read            []int64
	sequence        int64
	deleted         bool
}

func newTrial(t *testing.T, subject Subject, mode string) *trial {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	lake, err := streams.Open(ctx, streams.Config{
		Brokers: subject.Brokers, Prefix: "suite" + streams.NewID(), Node: "suite", Key: strings.Repeat("k", 32),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)), Settings: streams.Settings{Partitions: 2},
	})
	require.NoError(t, err)
	t.Cleanup(lake.Close)
	trial := &trial{
		T: t, ctx: ctx, subject: subject, mode: mode, database: subject.NewDatabase(t), lake: lake, dir: t.TempDir(),
		written: map[string]string{}, folded: map[string]string{}, read: make([]int64, 2),
	}
	trial.start()
	t.Cleanup(func() {
		trial.stop()
		require.NoError(t, trial.manager.Release(context.WithoutCancel(ctx)))
	})
	return trial
}

// start runs capture. Stopping it abandons the open Kafka transaction, as a kill does.
func (t *trial) start() {
	connector := t.subject.Connector
	if t.allowance > 0 {
		connector = stalling(connector, t.allowance)
	}
	manager, err := connectors.NewManager(t.lake, t.dir, prometheus.NewRegistry(), connector)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan struct{})
	go func() { defer close(done); manager.Run(ctx) }()
	t.manager, t.stop = manager, sync.OnceFunc(func() {
		cancel()
		<-done
		require.NoError(t, manager.Close())
	})
}

func (t *trial) options(options connectors.Options) connectors.Options {
	options.Mode, options.Interval = t.mode, "1h"
	return options
}

func (t *trial) add(options connectors.Options) {
	status, err := t.manager.Add(t.ctx, sourceName, connectors.Address{URL: t.database.URL}, t.options(options))
	require.NoError(t, err)
	require.Len(t, status.Tables, 1, status.Fault)
	require.Equal(t, t.mode, status.Tables[0].Mode, status.Tables[0].Why)
	t.table = status.Tables[0].Name
}

func (t *trial) update(options connectors.Options) {
	_, err := t.manager.Update(t.ctx, sourceName, connectors.Address{}, t.options(options))
	require.NoError(t, err)
}

func (t *trial) setPaused(paused bool) {
	_, err := t.manager.SetPaused(t.ctx, sourceName, paused)
	require.NoError(t, err)
}

func (t *trial) write(put map[string]string, remove ...string) {
	t.database.Write(put, remove)
	maps.Copy(t.written, put)
	for _, key := range remove {
		delete(t.written, key)
		t.deleted = true
	}
}

func (t *trial) resync() {
	_, err := t.manager.Resync(t.ctx, sourceName, t.table)
	require.NoError(t, err)
}

func (t *trial) state() streams.TableState {
	state, err := t.manager.Table(t.ctx, sourceName, t.table)
	require.NoError(t, err)
	return state
}

// awaitPartial returns once the ledger has new records, under a checkpoint that is not consistent.
func (t *trial) awaitPartial() {
	require.NoError(t, t.lake.Await(t.ctx, func() (bool, error) {
		state := t.state()
		return !state.Consistent && !slices.Equal(state.Ends, t.read), nil
	}))
}

// expect waits, and requires the ledger to equal the source by way of exactly these ops, in any order.
func (t *trial) expect(ops string) []schemas.Change {
	t.Helper()
	if t.mode == "poll" && t.deleted {
		t.resync()
	}
	require.NoError(t, t.manager.Wait(t.ctx, map[string][]string{sourceName: nil}))
	changes := t.fold()
	var got []byte
	for _, change := range changes {
		got = append(got, change.Op)
	}
	slices.Sort(got)
	require.True(t, string(got) == ops, "want %d ops, %.20q, and got %d, %.20q", len(ops), ops, len(got), got)
	require.True(t, maps.Equal(t.written, t.folded), "the ledger has other rows than the source")
	require.True(t, t.state().Consistent)
	t.deleted = false
	return changes
}

// fold reads the new changes, and requires each to start from the row that the one before it left.
func (t *trial) fold() (changes []schemas.Change) {
	state := t.state()
	require.NoError(t, t.lake.Changes(t.ctx, state, t.read, func(_ *schemas.Codec, change schemas.Change) error {
		require.Greater(t, change.Origin.Sequence, t.sequence)
		t.sequence, changes = change.Origin.Sequence, append(changes, change)
		if change.Before != nil {
			value, present := t.folded[string(change.Before[0])]
			require.True(t, present && value == string(change.Before[1]), "key %s did not have the row that a change started from", change.Before[0])
			delete(t.folded, string(change.Before[0]))
		}
		if change.After != nil {
			_, present := t.folded[string(change.After[0])]
			require.False(t, present, "key %s was created twice", change.After[0])
			require.NotNil(t, change.After[1], "text became NULL")
			t.folded[string(change.After[0])] = string(change.After[1])
		}
		return nil
	}))
	t.read = state.Ends
	return changes
}
