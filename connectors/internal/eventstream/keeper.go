package eventstream

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

const (
	transactionBytes = 4 << 20
	// commitPace is the least time between two commits while events trickle.
	commitPace = 10 * time.Millisecond
	// tendPace is how often retention, the topics and the inbox's size are looked after.
	tendPace = 5 * time.Second
)

// A position is where the inbox goes on. It is stored in checkpoints.
type position struct {
	Epoch  string `json:"epoch"`
	Offset int64  `json:"offset"`
}

func positionIn(checkpoint streams.Checkpoint) (at position) {
	_ = json.Unmarshal([]byte(checkpoint.Position), &at)
	return at
}

// A keeper is the one writer of all streams' tables.
type keeper struct {
	*Streams
	writer  *streams.Writer
	session *rowstore.Session
	tables  map[string]*table
	at      position
	// trimmed is the inbox's first offset, as far as the keeper knows.
	trimmed, sequence int64
	// changed has the tables of the open transaction.
	changed      map[string]*table
	pendingBytes int
	image        []byte
	// expiring is true while more events are due to expire than one transaction takes.
	expiring bool
	burst
}

// errStartOver ends a run that can go on at once from the last checkpoint.
var errStartOver = errors.New("start over")

func (s *Streams) keep(ctx context.Context, reporter *streams.Reporter[report]) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.Go(func() (err error) {
		k := &keeper{Streams: s, session: s.rows.Session(streams.EventsSource), tables: map[string]*table{}, changed: map[string]*table{}}
		defer k.session.Close()
		if k.writer, err = s.lake.NewWriter(ctx, streams.EventsSource); err != nil {
			return err
		}
		defer k.writer.Close()
		if err := k.resume(ctx); err != nil {
			return err
		}
		fetched, from := make(chan []streams.Record), k.at.Offset
		workers.Go(func() error {
			return s.lake.EventInbox().Follow(ctx, from, func(records []streams.Record) error {
				select {
				case fetched <- records:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
		})
		return k.run(ctx, reporter, fetched)
	})
	if err := workers.Wait(); !errors.Is(err, errStartOver) {
		return err
	}
	return nil
}

func (k *keeper) resume(ctx context.Context) error {
	inbox, err := k.lake.EventInbox().Open(ctx)
	if err != nil {
		return err
	}
	last := k.writer.Last()
	if k.at, k.sequence, k.trimmed = positionIn(last), last.Sequence, inbox.From; k.at.Epoch != inbox.Epoch || k.at.Offset < inbox.From || k.at.Offset > inbox.To {
		// Whatever is taken twice is dropped as a repeat.
		k.at = position{inbox.Epoch, inbox.From}
	}
	if last.Number == 0 {
		k.sequence, err = k.lake.LastSequence(ctx, streams.EventsSource)
	}
	return err
}

func (k *keeper) run(ctx context.Context, reporter *streams.Reporter[report], fetched <-chan []streams.Record) error {
	var ticket streams.Ticket
	var goal int64
	var tended time.Time
	tick := time.NewTicker(tendPace)
	defer tick.Stop()
	for {
		changed := k.lake.Changed()
		// A request is served before the next is taken up, or steady ones would put each other off.
		asked, _ := reporter.Unanswered()
		if isNew := asked != ticket && k.at.Offset >= goal; isNew || k.expiring || time.Since(tended) >= tendPace {
			end, err := k.tend(ctx)
			if err != nil {
				return err
			}
			if tended = time.Now(); isNew {
				ticket, goal = asked, end
			}
		}
		if k.at.Offset >= goal {
			reporter.Answer(ticket, k.report())
		} else {
			reporter.Report(k.report())
		}
		if asked != ticket && k.at.Offset >= goal {
			continue
		}
		if tick.Reset(max(commitPace, tendPace-time.Since(tended))); k.expiring {
			tick.Reset(commitPace)
		}
		select {
		case records := <-fetched:
			if err := k.take(ctx, records, fetched); err != nil {
				return err
			}
			if k.at.Offset >= goal {
				reporter.Answer(ticket, k.report())
			}
		case <-changed:
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (k *keeper) report() report {
	counts := map[string]int64{}
	for name, t := range k.tables {
		counts[name] = t.seen.Rows
	}
	return report{Events: counts}
}

// tend takes up the definitions, lets events expire, and frees the inbox. It returns where that ends.
func (k *keeper) tend(ctx context.Context) (end int64, err error) {
	inbox, err := k.lake.EventInbox().Span(ctx)
	if err != nil {
		return 0, err
	}
	wanted := map[string]string{}
	for _, t := range k.tables {
		wanted[t.state.Topic] = t.state.Epoch
	}
	epochs, err := k.lake.Epochs(ctx, slices.Collect(maps.Keys(wanted)))
	if err == nil {
		err = k.writer.Check(ctx)
	}
	if errors.Is(err, streams.ErrNoTopic) || err == nil && (inbox.Epoch != k.at.Epoch || !maps.Equal(epochs, wanted)) {
		k.lake.Logger().Warn("a topic of the event streams was deleted, and is made again")
		return 0, errStartOver
	} else if err != nil {
		return 0, err
	}
	if err := k.takeUp(ctx); err != nil {
		return 0, err
	}
	for _, t := range k.tables {
		err := k.expire(ctx, t)
		if k.expiring = errors.Is(err, errLater); k.expiring {
			break
		} else if err != nil {
			return 0, err
		}
	}
	if err := k.commit(ctx); err != nil {
		return 0, err
	}
	// A failure only leaves that for the next time.
	if k.at.Offset > k.trimmed && k.lake.EventInbox().Trim(ctx, streams.ShelfSpan{Epoch: k.at.Epoch, From: k.at.Offset}) == nil {
		k.trimmed = k.at.Offset
	}
	return inbox.To, nil
}

// take writes some of the inbox's records to the ledger, with those that follow closely.
func (k *keeper) take(ctx context.Context, records []streams.Record, more <-chan []streams.Record) error {
	due := time.After(time.Until(k.writer.Last().Time.Add(commitPace)))
	for {
		for _, record := range records {
			k.giveWay(ctx)
			if err := k.takeRecord(ctx, record); err != nil {
				return err
			}
		}
		select {
		case <-due:
			return k.commit(ctx)
		case records = <-more:
		}
	}
}

func (k *keeper) takeRecord(ctx context.Context, record streams.Record) error {
	// The id tells of a stream that has been removed and made again since the keeper looked.
	name, id, _ := strings.Cut(string(record.Key), "/")
	if t := k.tables[name]; t == nil || t.ID != id {
		if err := k.takeUp(ctx); err != nil {
			return err
		}
	}
	// With no table, the stream has been removed.
	if t := k.tables[name]; t != nil {
		if err := eachRow(record.Value, func(orderKey []byte, row schemas.Row) error { return k.add(ctx, t, orderKey, row) }); err != nil {
			return err
		}
	}
	k.at.Offset = record.Offset + 1
	return k.commitIfFull(ctx)
}

func (k *keeper) add(ctx context.Context, t *table, orderKey []byte, row schemas.Row) error {
	key, err := t.codec.AppendKey(nil, row)
	if err != nil {
		return err
	}
	place := t.placeOf(key)
	if _, repeated, err := t.seen.Get(place); repeated || err != nil {
		t.repeats.Inc()
		return err
	}
	if k.image, err = t.codec.AppendImage(k.image[:0], row); err != nil {
		return err
	}
	partition := k.lake.PartitionOf(orderKey)
	if err := k.append(ctx, t, partition, key, 'c', nil, k.image); err != nil {
		return err
	}
	return t.seen.Insert(place, rowstore.Row{Image: partitions(nil).with(partition)})
}

func (k *keeper) append(ctx context.Context, t *table, partition int32, key []byte, op byte, before, after schemas.Image) error {
	k.sequence++
	origin := schemas.Origin{Connector: streams.EventsSource, Sequence: k.sequence}
	envelope := t.codec.AppendEnvelope(make([]byte, 0, len(before)+len(after)+100), op, before, after, origin, time.Now())
	k.changed[t.Name], k.pendingBytes = t, k.pendingBytes+len(key)+len(envelope)
	return k.writer.AppendTo(ctx, t.state.Topic, partition, key, envelope)
}

func (k *keeper) commitIfFull(ctx context.Context) error {
	if k.pendingBytes < transactionBytes {
		return nil
	}
	return k.commit(ctx)
}

// commit makes all pending work durable: first in Kafka, and then on the node's disk.
func (k *keeper) commit(ctx context.Context) error {
	if len(k.changed) == 0 && k.at == positionIn(k.writer.Last()) {
		return nil
	}
	// Plain data always encodes.
	at, _ := json.Marshal(k.at)
	next := streams.Checkpoint{Sequence: k.sequence, Position: string(at), Tables: map[string]streams.TableState{}}
	for name, t := range k.changed {
		t.state.Note, _ = json.Marshal(t.note)
		t.state.Progress, _ = json.Marshal(t.unexpired)
		next.Tables[name] = t.state
	}
	if err := k.writer.Commit(ctx, next); err != nil {
		return err
	}
	for name, t := range k.changed {
		if t.state = k.writer.Last().Tables[name]; t.seen == nil {
			continue
		}
		t.seen.Ends, t.seen.Time = t.state.Ends, t.state.Time
		if err := t.seen.Save(); err != nil {
			return err
		}
	}
	clear(k.changed)
	k.pendingBytes = 0
	return k.session.Commit()
}
