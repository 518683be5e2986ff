package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/data-sponge/datasponge/schemas"
)

// keptBytes is how much of a set-aside record's value stays on record.
const keptBytes = 16 << 10

// An Aside records that an operator told the lake's readers to pass over one undecodable record.
type Aside struct {
	Topic     string    `json:"topic"`
	Epoch     string    `json:"epoch"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Cause     string    `json:"cause"`
	Time      time.Time `json:"time"`
	Key       []byte    `json:"key"`
	// Value is the start of the record's value, since compaction will remove the record.
	Value []byte `json:"value"`
}

func (l *Lake) asides() Store[Aside] { return NewStore[Aside](l, "aside") }

func asideName(epoch string, record Record) string {
	return fmt.Sprintf("%s/%s/%d/%d", record.Topic, epoch, record.Partition, record.Offset)
}

// Asides returns every record that was set aside.
func (l *Lake) Asides() []Aside { return l.asides().All() }

// Undecodable says what a reader does about cause, its failure to decode a record. It returns nil
// if the record was set aside, and otherwise an error with the record's place and the cure.
func (l *Lake) Undecodable(epoch string, record Record, cause error) error {
	if !errors.Is(cause, schemas.ErrUndecodable) {
		return cause
	}
	if _, aside := l.asides().Get(asideName(epoch, record)); aside {
		return nil
	}
	return fmt.Errorf("topic %[1]s, partition %[2]d, offset %[3]d: %[4]w; run `datasponge record set-aside %[1]s %[2]d %[3]d` to pass over it and reconcile its table",
		record.Topic, record.Partition, record.Offset, cause)
}

// SetAside puts one undecodable record of a table on record. It refuses a record that can be read.
func (l *Lake) SetAside(ctx context.Context, table TableState, partition int32, offset int64) (Aside, error) {
	record, err := l.readOne(ctx, table, partition, offset)
	if err != nil {
		return Aside{}, err
	}
	cause := l.decode(ctx, table, record)
	if cause == nil {
		return Aside{}, Refuse("the record at offset %d of %s, partition %d, can be read, and setting it aside would lose a change; `datasponge status` names any that cannot", offset, table.Topic, partition)
	}
	if !errors.Is(cause, schemas.ErrUndecodable) {
		return Aside{}, cause
	}
	aside := Aside{
		Topic: table.Topic, Epoch: table.Epoch, Partition: partition, Offset: offset, Cause: cause.Error(),
		Time: time.Now().UTC(), Key: record.Key, Value: record.Value[:min(len(record.Value), keptBytes)],
	}
	return aside, l.asides().Update(ctx, asideName(table.Epoch, record), func(present *Aside) (*Aside, error) {
		if present != nil {
			return present, nil
		}
		return &aside, nil
	})
}

func (l *Lake) readOne(ctx context.Context, table TableState, partition int32, offset int64) (Record, error) {
	ends, err := l.StableEnds(ctx, table.Topic)
	if err != nil {
		return Record{}, err
	}
	var found *Record
	if partition >= 0 && int(partition) < len(ends) && offset >= 0 && offset < ends[partition] {
		if err := l.ReadPartition(ctx, table, partition, offset, offset+1, func(record Record) error { found = &record; return nil }); err != nil {
			return Record{}, err
		}
	}
	if found == nil {
		return Record{}, Refuse("%s has no record at partition %d, offset %d; `datasponge status` names the one that holds a view", table.Topic, partition, offset)
	}
	return *found, nil
}

func (l *Lake) decode(ctx context.Context, table TableState, record Record) error {
	if record.Value == nil {
		// A tombstone under an older key schema is passed over by every reader anyway.
		if keyID, err := schemas.SchemaID(record.Key); err != nil || keyID != table.KeySchema {
			return err
		}
		codec, err := l.registry.Codec(ctx, table.KeySchema, table.ValueSchema)
		if err == nil {
			_, err = codec.DecodeKey(record.Key)
		}
		return err
	}
	codec, err := l.Codec(ctx, record)
	if err == nil {
		_, err = codec.DecodeKey(record.Key)
	}
	if err == nil {
		_, err = codec.DecodeEnvelope(record.Value)
	}
	return err
}
