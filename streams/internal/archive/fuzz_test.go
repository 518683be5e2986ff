package archive

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"gocloud.dev/blob/memblob"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
)

func memoryBucket(t *testing.T) *Bucket {
	address, err := ParseAddress("file:///archive")
	require.NoError(t, err)
	bucket := &Bucket{Address: address, blobs: memblob.OpenBucket(nil), pageSize: 10}
	t.Cleanup(bucket.Close)
	return bucket
}

func containerMaker(t testing.TB) func() *container {
	deflate, err := flate.NewWriter(nil, flate.BestSpeed)
	require.NoError(t, err)
	return func() *container { return newContainer(File{Path: "file.avro"}, logSchema, deflate) }
}

// readBothWays reads content under a right checksum, as someone who can write to the archive could give it.
func readBothWays(t *testing.T, content []byte, records int64) {
	bucket, file := memoryBucket(t), File{Path: "file.avro", SHA256: checksum(content), Records: records}
	require.NoError(t, bucket.put(t.Context(), file.Path, content, false))
	var entries, changes int64
	logErr := bucket.readLog(t.Context(), Log{File: &file}, func(Entry) error { entries++; return nil })
	changesErr := bucket.readChanges(t.Context(), []File{file}, func(consumer.Record) error { changes++; return nil })
	for err, read := range map[*error]int64{&logErr: entries, &changesErr: changes} {
		if *err == nil {
			require.Equal(t, records, read, "records were lost or made up, with no error")
		} else {
			require.ErrorIs(t, *err, ErrDamaged)
		}
	}
}

// A file is read in full or called damaged, whether the bytes are the file itself or a block in it.
func FuzzContainer(f *testing.F) {
	fresh := containerMaker(f)
	sample := fresh()
	sample.addEntry(&kgo.Record{Key: []byte("key"), Value: []byte("value")})
	f.Add(append([]byte{}, sample.block...), int64(1))
	sample.flush()
	f.Add(sample.content, int64(1))
	f.Add([]byte{2, 4, 2, 2, 'k', 2, 'v'}, int64(math.MaxInt64))
	f.Add(binary.AppendVarint([]byte(magic), math.MaxInt64), int64(1))
	f.Fuzz(func(t *testing.T, content []byte, records int64) {
		readBothWays(t, content, records)
		wrapped := fresh()
		wrapped.block, wrapped.inBlock = content, records
		wrapped.flush()
		readBothWays(t, wrapped.content, records)
	})
}

func FuzzEntriesComeBack(f *testing.F) {
	fresh := containerMaker(f)
	f.Add(int64(1), []byte("key"), []byte{})
	f.Fuzz(func(t *testing.T, millis int64, key, value []byte) {
		bucket, written := memoryBucket(t), fresh()
		key, at := append([]byte{}, key...), time.UnixMilli(millis)
		want := []Entry{{at, key, value}, {at, key, nil}}
		for _, entry := range want {
			written.addEntry(&kgo.Record{Timestamp: entry.Time, Key: entry.Key, Value: entry.Value})
		}
		file, err := written.store(t.Context(), bucket)
		require.NoError(t, err)
		var got []Entry
		require.NoError(t, bucket.readLog(t.Context(), Log{File: &file}, func(entry Entry) error { got = append(got, entry); return nil }))
		require.Equal(t, want, got)
	})
}

// A manifest under a right checksum is called damaged, or makes a catalog whose every question ends.
func FuzzManifest(f *testing.F) {
	file := File{Path: "file.avro"}
	sample, err := json.Marshal(Manifest{Number: 1, Lake: "lake", Definitions: Log{Epoch: "e", File: &file}, Sources: map[string]*Batch{"shop": {
		Gap:    &Gap{Changes: 1},
		Tables: map[string]Table{"orders": {Table: checkpoint.Table{Ends: []int64{1}}, Life: 2, From: &Link{1, []int64{1}}, Files: []File{file}}},
	}}})
	require.NoError(f, err)
	f.Add(sample)
	f.Add([]byte(`{"number":1,"sources":{"shop":null}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		bucket := memoryBucket(t)
		stored := fmt.Appendf(nil, `{"format":1,"sha256":%q,"content":%s}`, checksum(content), content)
		require.NoError(t, bucket.put(t.Context(), manifestKey(1), stored, false))
		catalog, err := bucket.Catalog(t.Context(), "", 1)
		if err != nil {
			return
		}
		for source, batch := range catalog.Sources {
			catalog.Gaps(source)
			for name, table := range batch.Tables {
				require.NotEmpty(t, append(catalog.Rows(source, name, table), catalog.Changes(source, name)...))
			}
		}
		for _, file := range catalog.Files() {
			require.Error(t, catalog.Check(t.Context(), file), "the archive has no such file")
		}
	})
}
