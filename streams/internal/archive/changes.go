package archive

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

const (
	tablesFolder = "tables"
	// partBytes bounds the memory of writing and of reading: a table's open files are stored once their records have that size.
	partBytes = 32 << 20
	// headerBytes is the zero and the schema id that start a key or value in Kafka. A file's entry in the manifest has the ids.
	headerBytes = 5
)

// changeSchema holds a Kafka record. The sizes let us copy a key and a value without decoding them.
func changeSchema(key, value string) string {
	return `{"type":"record","name":"Change","namespace":"datasponge.archive","fields":[` +
		`{"name":"partition","type":"int"},{"name":"offset","type":"long"},{"name":"key_bytes","type":"long"},{"name":"value_bytes","type":"long"},` +
		`{"name":"key","type":` + key + `},{"name":"value","type":["null",` + value + `]}]}`
}

// A tableWriter puts one table's records into files, by day and by schema.
type tableWriter struct {
	*round
	source, table string
	open          map[fileKind]*container
	size, part    int
	files         []File
	// last is the kind of the last change, which its tombstone shares.
	last fileKind
}

type fileKind struct {
	day                    int64
	keySchema, valueSchema int
}

const secondsPerDay = 24 * 60 * 60

// add takes records in the order of partition and offset. A tombstone has no codec and no time.
func (w *tableWriter) add(ctx context.Context, record consumer.Record, codec *schemas.Codec, at time.Time) error {
	if codec != nil {
		w.last = fileKind{at.Unix() / secondsPerDay, codec.KeyID(), codec.ValueID()}
	}
	kind := w.last
	if codec == nil {
		if id, _ := schemas.SchemaID(record.Key); id != kind.keySchema {
			kind = fileKind{day: w.manifest.Time.Unix() / secondsPerDay, keySchema: id}
		}
	}
	file, err := w.fileOf(ctx, kind)
	if codec == nil && errors.Is(err, schemas.ErrUndecodable) {
		// No row can have had that key.
		return nil
	}
	if err != nil {
		return err
	}
	key, value := record.Key[headerBytes:], record.Value[min(headerBytes, len(record.Value)):]
	for _, number := range []int64{int64(record.Partition), record.Offset, int64(len(key)), int64(len(value))} {
		file.block = binary.AppendVarint(file.block, number)
	}
	file.block = append(binary.AppendVarint(append(file.block, key...), int64(min(1, len(value)))), value...)
	file.added()
	if w.size += len(key) + len(value) + 8; w.size >= partBytes {
		return w.flush(ctx)
	}
	return nil
}

func (w *tableWriter) fileOf(ctx context.Context, kind fileKind) (*container, error) {
	if file := w.open[kind]; file != nil {
		return file, nil
	}
	key, err := w.Lake.Registry().Schema(ctx, kind.keySchema)
	// A file of tombstones alone has no envelope.
	value := `"bytes"`
	if err == nil && kind.valueSchema != 0 {
		value, err = w.Lake.Registry().Schema(ctx, kind.valueSchema)
	}
	if err != nil {
		return nil, err
	}
	day := time.Unix(kind.day*secondsPerDay, 0).UTC().Format(time.DateOnly)
	path := w.newPath(fmt.Sprintf("%s/%s/%s/%s", tablesFolder, w.source, names.Folder(w.table), day))
	w.open[kind] = newContainer(File{Path: path, Part: w.part, KeySchema: kind.keySchema, ValueSchema: kind.valueSchema}, changeSchema(key, value), w.deflate)
	w.size += len(key) + len(value)
	return w.open[kind], nil
}

func (w *tableWriter) flush(ctx context.Context) error {
	for kind, open := range w.open {
		file, err := w.store(ctx, open)
		if err != nil {
			return err
		}
		w.files = append(w.files, file)
		delete(w.open, kind)
	}
	w.size, w.part = 0, w.part+1
	return nil
}

// A changeScanner holds the next record of a file.
type changeScanner struct {
	*scanner
	record consumer.Record
}

func (s *changeScanner) advance() bool {
	if !s.more() {
		return false
	}
	s.record = consumer.Record{Partition: int32(s.long()), Offset: s.long()}
	keySize, valueSize := s.long(), s.long()
	key := s.take(keySize)
	s.long()
	value := s.take(valueSize)
	both := withHeader(make([]byte, 0, 2*headerBytes+len(key)+len(value)), s.KeySchema, key)
	if s.record.Key = slices.Clip(both); valueSize > 0 {
		s.record.Value = withHeader(both, s.ValueSchema, value)[len(both):]
	}
	return !s.bad
}

func withHeader(dst []byte, schema int, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(schema)), content...)
}

// readChanges visits the records of one batch's files, each partition's in order. visit may keep them.
func (b *Bucket) readChanges(ctx context.Context, files []File, visit func(consumer.Record) error) error {
	for len(files) > 0 {
		var open []*changeScanner
		for part := files[0].Part; len(files) > 0 && files[0].Part == part; files = files[1:] {
			records, err := b.scan(ctx, files[0])
			if err != nil {
				return err
			}
			if file := (&changeScanner{scanner: records}); file.advance() {
				open = append(open, file)
			} else if err := file.err(); err != nil {
				return err
			}
		}
		for len(open) > 0 {
			first := slices.MinFunc(open, func(a, b *changeScanner) int {
				return cmp.Or(cmp.Compare(a.record.Partition, b.record.Partition), cmp.Compare(a.record.Offset, b.record.Offset))
			})
			if err := visit(first.record); err != nil {
				return err
			}
			if !first.advance() {
				if err := first.err(); err != nil {
					return err
				}
				open = slices.DeleteFunc(open, func(other *changeScanner) bool { return other == first })
			}
		}
	}
	return nil
}
