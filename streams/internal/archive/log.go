package archive

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// logSchema is that of definitions, schemas and checkpoints, whose values are JSON.
const logSchema = `{"type":"record","name":"Entry","namespace":"datasponge.archive","fields":[` +
	`{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},` +
	`{"name":"key","type":"bytes"},{"name":"value","type":["null","bytes"]}]}`

// An Entry is a record of one of the lake's own topics. A nil Value is a tombstone.
type Entry struct {
	Time       time.Time
	Key, Value []byte
}

func (c *container) addEntry(record *kgo.Record) {
	c.block = appendBytes(binary.AppendVarint(c.block, record.Timestamp.UnixMilli()), record.Key)
	if record.Value == nil {
		c.block = binary.AppendVarint(c.block, 0)
	} else {
		c.block = appendBytes(binary.AppendVarint(c.block, 1), record.Value)
	}
	c.added()
}

func (b *Bucket) readLog(ctx context.Context, log Log, visit func(Entry) error) error {
	if log.File == nil {
		return nil
	}
	entries, err := b.scan(ctx, *log.File)
	if err != nil {
		return err
	}
	for entries.more() {
		entry := Entry{Time: time.UnixMilli(entries.long()), Key: entries.bytes()}
		if entries.long() == 1 {
			entry.Value = entries.bytes()
		}
		if entries.bad {
			break
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return entries.err()
}
