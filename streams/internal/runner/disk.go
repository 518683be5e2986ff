package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/graph"
)

// A disk caches a generation's group table. It is written after Kafka commits, so it is never
// ahead of the topic, and it needs no write-ahead log.
type disk struct {
	db  *pebble.DB
	dir string
	// damage gets what a compaction finds, which no read may ever meet.
	damage chan error
}

func openDisk(dir, generation string, logger *slog.Logger) (*disk, error) {
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		if other.Name() != generation {
			os.RemoveAll(filepath.Join(dir, other.Name()))
		}
	}
	dir = filepath.Join(dir, generation)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the processor's folder: %w", err)
	}
	damage := make(chan error, 1)
	options := &pebble.Options{
		DisableWAL: true, CacheSize: 32 << 20, MemTableSize: 8 << 20, L0StopWritesThreshold: 36,
		FormatMajorVersion: pebble.FormatTableFormatV6, Logger: pebbleLogger{logger},
		// By default Pebble ends the process. The read that met the damage fails as well.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			select {
			case damage <- fmt.Errorf("%w: %w", graph.ErrDamaged, info.Details):
			default:
			}
		}},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(dir, options)
	if err != nil {
		logger.Warn("a processor's local state cannot be opened, and will be filled again from Kafka", "error", err)
		if err = os.RemoveAll(dir); err == nil {
			db, err = pebble.Open(dir, options)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the processor's state in %s: %w; check that disk", dir, err)
	}
	return &disk{db, dir, damage}, nil
}

// watch returns once the disk is found damaged, or ctx ends.
func (d *disk) watch(ctx context.Context) error {
	select {
	case err := <-d.damage:
		return err
	case <-ctx.Done():
		return nil
	}
}

// close is given what ended the run, and returns what should.
func (d *disk) close(cause error) error {
	if !errors.Is(cause, graph.ErrDamaged) {
		// Flushing saves the next start a catch-up.
		return errors.Join(cause, d.db.Flush(), d.db.Close())
	}
	_ = d.db.Close()
	if err := os.RemoveAll(d.dir); err != nil {
		return err
	}
	return fmt.Errorf("%w; it is filled again from Kafka, but check the disk of the --data folder", cause)
}

type pebbleLogger struct{ *slog.Logger }

func (pebbleLogger) Infof(string, ...any)                {}
func (l pebbleLogger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (pebbleLogger) Fatalf(format string, args ...any)   { panic(fmt.Sprintf(format, args...)) }

// A stamp says how much of the table topic a partition's cache has, and since when.
type stamp struct {
	Offset int64     `json:"offset"`
	Time   time.Time `json:"time"`
}

func (w *worker) stamp(offset int64, at time.Time) error {
	encoded, err := json.Marshal(stamp{offset, at})
	if err != nil {
		return err
	}
	return w.store.Commit(encoded)
}

// restore brings the cache up to the partition's last mark.
func (w *worker) restore(ctx context.Context) error {
	stored, err := w.store.Stamp()
	if err != nil {
		return err
	}
	var have stamp
	if json.Unmarshal(stored, &have) == nil && have.Offset == w.mark.Table {
		return nil
	}
	// An older cache may have missed a delete whose tombstone is gone.
	if have.Offset > w.mark.Table || time.Since(have.Time) >= w.Keep.Tombstones {
		if err := w.store.Clear(); err != nil {
			return err
		}
		have = stamp{Time: time.Now()}
	}
	name := w.topic(tableTopic)
	topic, err := w.Cluster.Topic(ctx, name, w.Epochs[name])
	if err != nil {
		return err
	}
	err = w.Cluster.Read(ctx, topic, int32(w.number), have.Offset, w.mark.Table, func(record *kgo.Record) error {
		if w.store.Set(record.Key, record.Value); w.store.Bytes() < batchBytes {
			return nil
		}
		return w.stamp(record.Offset+1, have.Time)
	})
	if err != nil {
		return err
	}
	return w.stamp(w.mark.Table, time.Now())
}
