package runner

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/graph"
	"github.com/data-sponge/datasponge/streams/internal/processor"
)

// A reader decodes the ledger's records for one partition.
type reader struct {
	*run
	topics   []string
	decoders map[decoderKey]decoder
}

type decoderKey struct{ table, keySchema, valueSchema int }

type decoder struct {
	codec  *schemas.Codec
	values *schemas.Decoder
}

func newReader(r *run) reader { return reader{r, r.inputTopics(), map[decoderKey]decoder{}} }

func (r reader) read(ctx context.Context, record processor.Record, into *graph.Partition) error {
	table := slices.Index(r.topics, record.Topic)
	codec, row, err := r.decode(ctx, table, record)
	if err != nil {
		return r.Lake.Undecodable(r.inputs[table].planned.Epoch, record, err)
	}
	return into.Take(table, record.Key, row, func() string {
		key, _ := codec.DecodeKey(record.Key)
		return fmt.Sprintf("(%.200s)", bytes.Join(key, []byte(", ")))
	})
}

// decode returns a nil row for a delete. A row is valid until the next call.
func (r reader) decode(ctx context.Context, table int, record processor.Record) (_ *schemas.Codec, _ schemas.Row, err error) {
	key := decoderKey{table: table}
	if key.keySchema, err = schemas.SchemaID(record.Key); err != nil || record.Value == nil {
		return nil, nil, err
	}
	if key.valueSchema, err = schemas.SchemaID(record.Value); err != nil {
		return nil, nil, err
	}
	found, known := r.decoders[key]
	if !known {
		if found.codec, err = r.Lake.Registry().Codec(ctx, key.keySchema, key.valueSchema); err != nil {
			return nil, nil, err
		}
		found.values = found.codec.NewDecoder(r.program.Tables[table].Columns)
		r.decoders[key] = found
	}
	if _, err := found.codec.DecodeKey(record.Key); err != nil {
		return nil, nil, err
	}
	change, err := found.values.Decode(record.Value)
	return found.codec, change.After, err
}
