package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
)

// This is Avro's object container format, for records that are already encoded. Go's signed
// varint is Avro's long. Every Avro reader must know deflate.

const (
	magic      = "Obj\x01"
	syncBytes  = 16
	blockBytes = 256 << 10
)

// A File is a container that a manifest lists.
type File struct {
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
	Bytes   int    `json:"bytes"`
	Records int64  `json:"records"`
	// A table's files of one part were written side by side, and are merged by partition and offset.
	Part        int `json:"part,omitempty"`
	KeySchema   int `json:"key_schema,omitempty"`
	ValueSchema int `json:"value_schema,omitempty"`
}

func appendBytes(dst, content []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(content))), content...)
}

// A container is a file being written in memory.
type container struct {
	File
	content, sync []byte
	// block has the records since the last flush. Append one, and then call added.
	block   []byte
	inBlock int64
	deflate *flate.Writer
}

func newContainer(file File, schema string, deflate *flate.Writer) *container {
	c := &container{File: file, sync: make([]byte, syncBytes), deflate: deflate}
	_, _ = rand.Read(c.sync)
	c.content = binary.AppendVarint([]byte(magic), 2)
	for _, text := range []string{"avro.schema", schema, "avro.codec", "deflate"} {
		c.content = appendBytes(c.content, []byte(text))
	}
	c.content = append(append(c.content, 0), c.sync...)
	return c
}

func (c *container) added() {
	if c.inBlock++; len(c.block) >= blockBytes {
		c.flush()
	}
}

func (c *container) flush() {
	if c.inBlock == 0 {
		return
	}
	var compressed bytes.Buffer
	c.deflate.Reset(&compressed)
	// A buffer takes every write.
	_, _ = c.deflate.Write(c.block)
	_ = c.deflate.Close()
	c.content = append(appendBytes(binary.AppendVarint(c.content, c.inBlock), compressed.Bytes()), c.sync...)
	c.Records, c.block, c.inBlock = c.Records+c.inBlock, c.block[:0], 0
}

func (c *container) store(ctx context.Context, bucket *Bucket) (File, error) {
	c.flush()
	c.SHA256, c.Bytes = checksum(c.content), len(c.content)
	return c.File, bucket.put(ctx, c.Path, c.content, false)
}

// A cursor reads Avro's primitives. After a fault it gives zeros, and bad is true.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) long() int64 {
	value, width := binary.Varint(c.rest)
	if width <= 0 {
		c.bad = true
		return 0
	}
	c.rest = c.rest[width:]
	return value
}

func (c *cursor) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(c.rest)) {
		c.bad = true
		return nil
	}
	taken, c.rest = c.rest[:size:size], c.rest[size:]
	return taken
}

func (c *cursor) bytes() []byte { return c.take(c.long()) }

// A scanner goes through a container's records. Read one from the cursor after each call of more.
type scanner struct {
	cursor
	File
	bucket *Bucket
	blocks cursor
	// left counts the records to come in this block, and read those so far in the file.
	left, read int64
	inflate    io.ReadCloser
}

func (b *Bucket) scan(ctx context.Context, file File) (*scanner, error) {
	content, err := b.get(ctx, file.Path)
	switch {
	case err != nil:
		return nil, err
	case content == nil:
		return nil, b.damaged(file.Path, "is missing")
	case checksum(content) != file.SHA256:
		return nil, b.damaged(file.Path, "does not match its checksum")
	}
	s := &scanner{File: file, bucket: b, blocks: cursor{rest: content}, inflate: flate.NewReader(nil)}
	s.blocks.take(int64(len(magic)))
	for range min(2*s.blocks.long(), 4) {
		s.blocks.bytes()
	}
	s.blocks.take(1 + syncBytes)
	return s, nil
}

func (s *scanner) more() bool {
	// A count that is too low would otherwise lose records without a word.
	if s.left == 0 && (len(s.rest) > 0 || len(s.blocks.rest) == 0 && s.read != s.Records) {
		s.bad = true
	}
	if s.left == 0 && len(s.blocks.rest) > 0 && s.err() == nil {
		s.left = s.blocks.long()
		block := bytes.NewBuffer(make([]byte, 0, blockBytes+4096))
		err := s.inflate.(flate.Resetter).Reset(bytes.NewReader(s.blocks.bytes()), nil)
		_, unread := block.ReadFrom(io.LimitReader(s.inflate, maxBlockBytes))
		s.cursor = cursor{rest: block.Bytes(), bad: errors.Join(err, unread) != nil || s.left <= 0}
		s.blocks.take(syncBytes)
	}
	if s.left <= 0 || s.err() != nil {
		return false
	}
	s.left, s.read = s.left-1, s.read+1
	return true
}

// maxBlockBytes holds a full block and the largest record after it.
const maxBlockBytes = 80 << 20

func (s *scanner) err() error {
	if s.bad || s.blocks.bad {
		return s.bucket.damaged(s.Path, "is no container that Data Sponge wrote")
	}
	return nil
}
