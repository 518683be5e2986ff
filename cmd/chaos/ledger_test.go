package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
)

const (
	prefix      = "chaos"
	topicPrefix = prefix + ".bank.public."
)

var tables = []string{"branches", "checking", "savings", "transfers"}

// A row is one of any of the bank's tables.
type row struct {
	ID, Branch, Balance, Moves, Payer, Payee, Amount int64
	Memo                                             digest
}

// A digest stands for a text, which may be long.
type digest uint32

func (d *digest) UnmarshalText(text []byte) error {
	*d = digest(crc32.ChecksumIEEE(text))
	return nil
}

// A change is an envelope. The zero row stands for none, which Op tells from row 0 of branches.
type change struct {
	Op            string
	Before, After row
	Source        struct {
		Table    string
		Sequence int64
	}
}

type rowKey struct {
	table string
	id    int64
}

// A ledger is what an outside consumer has read of the topics, with read_committed.
type ledger struct {
	admin *kadm.Client

	mu      sync.Mutex
	rows    map[rowKey]row
	changes map[int64]change // by sequence
	next    map[string]map[int32]int64
}

// followLedger checks each change as it comes, so that a failure is told beside the fault that caused it.
func (s *suite) followLedger() *ledger {
	l := &ledger{rows: map[rowKey]row{}, changes: map[int64]change{}, next: map[string]map[int32]int64{}}
	for _, table := range tables {
		l.next[topicPrefix+table] = map[int32]int64{}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addrs(deploytest.Plaintext)...), kgo.ConsumeTopics(l.topics()...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.MetadataMinAge(250*time.Millisecond))
	s.must(err)
	l.admin = kadm.NewClient(client)
	var registries []*schemas.Registry
	for _, n := range s.nodes {
		registry, err := schemas.NewRegistry(strings.Replace(n.URL, "://", "://chaos:"+n.Token+"@", 1)+"/registry", nil)
		s.must(err)
		registries = append(registries, registry)
	}
	s.spawn(&s.watchers, func() {
		defer client.Close()
		for {
			// The client mends what a lost broker breaks. Anything that it skipped would be missed at the end.
			for _, record := range client.PollFetches(s.ctx).Records() {
				if !record.Attrs.IsControl() && record.Value != nil {
					if err := l.add(s.decode(registries, record)); err != nil {
						s.wrong("%s, partition %d, offset %d: %v", record.Topic, record.Partition, record.Offset, err)
					}
				}
				l.mu.Lock()
				l.next[record.Topic][record.Partition] = record.Offset + 1
				l.mu.Unlock()
			}
			s.sleep(200 * time.Millisecond)
		}
	})
	return l
}

func (*ledger) topics() (topics []string) {
	for _, table := range tables {
		topics = append(topics, topicPrefix+table)
	}
	return topics
}

func (s *suite) decode(registries []*schemas.Registry, record *kgo.Record) (c change) {
	keyID, err := schemas.SchemaID(record.Key)
	s.must(err)
	valueID, err := schemas.SchemaID(record.Value)
	s.must(err)
	var codec *schemas.Codec
	tries := 0
	s.await("the registry", func(ctx context.Context) (err error) {
		codec, err = registries[tries%len(registries)].Codec(ctx, keyID, valueID)
		tries++
		return err
	})
	decoded, err := codec.DecodeEnvelope(record.Value)
	s.must(err)
	s.must(json.Unmarshal(codec.AppendJSON(nil, decoded), &c))
	return c
}

func (c change) key() rowKey { return rowKey{c.Source.Table, max(c.Before.ID, c.After.ID)} }

// add requires a change to be new, and to start from the row that the one before left.
func (l *ledger) add(c change) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other, taken := l.changes[c.Source.Sequence]; taken {
		return fmt.Errorf("%+v has the number of %+v", c, other)
	}
	if last, exists := l.rows[c.key()]; last != c.Before || exists != (c.Op == "u" || c.Op == "d") {
		return fmt.Errorf("%+v does not follow the row %+v", c, last)
	}
	l.changes[c.Source.Sequence], l.rows[c.key()] = c, c.After
	if c.Op == "d" {
		delete(l.rows, c.key())
	}
	return nil
}

func (l *ledger) caughtUp(ctx context.Context) error {
	ends, err := l.admin.ListEndOffsets(ctx, l.topics()...)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err = ends.Error()
	ends.Each(func(end kadm.ListedOffset) {
		if next := l.next[end.Topic][end.Partition]; next < end.Offset {
			err = fmt.Errorf("partition %d of %s is read up to %d of %d", end.Partition, end.Topic, next, end.Offset)
		}
	})
	return err
}
