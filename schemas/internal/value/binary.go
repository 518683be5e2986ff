package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"
)

var errTruncated = errors.New("it ends in the middle of a value")

// AppendLong appends an Avro int or long. Lengths, counts and union branches are written this way too.
func AppendLong(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// AppendString appends an Avro string or bytes.
func AppendString[T string | []byte](dst []byte, s T) []byte {
	return append(AppendLong(dst, int64(len(s))), s...)
}

// AppendBool appends an Avro boolean.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// The encoded branches of a union of two types, and the end of an array or map.
const (
	FirstBranch  = 0
	SecondBranch = 2
	EndOfBlocks  = 0
)

// A Reader consumes Avro's binary encoding, and trusts no length in it.
// After the first fault every read gives a zero value, and Close reports that fault.
type Reader struct {
	rest []byte
	err  error
}

// NewReader reads data without copying it.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Fail records a fault, unless an earlier one caused it.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

// Close returns the first fault. Unread bytes are one.
func (r *Reader) Close() error {
	if len(r.rest) > 0 {
		return fmt.Errorf("%d bytes follow its end", len(r.rest))
	}
	return r.err
}

// Long reads an int or long.
func (r *Reader) Long() int64 {
	n, size := binary.Varint(r.rest)
	switch {
	case size == 0:
		r.Fail(errTruncated)
	case size < 0:
		r.Fail(errors.New("an integer is longer than 64 bits"))
	default:
		r.rest = r.rest[size:]
	}
	return n
}

// Bool reads a boolean.
func (r *Reader) Bool() bool { return r.either(1) }

// Second reads the branch of a union of two types. For a nullable field it says whether a value follows.
func (r *Reader) Second() bool { return r.either(SecondBranch) }

func (r *Reader) either(yes byte) bool {
	if len(r.rest) == 0 {
		r.Fail(errTruncated)
		return false
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	if b != 0 && b != yes {
		r.Fail(fmt.Errorf("byte %#x stands where a boolean or a union's branch belongs", b))
	}
	return b == yes
}

// Bytes reads a length and that many bytes.
func (r *Reader) Bytes() []byte { return r.take(r.Long()) }

// Text reads a string.
func (r *Reader) Text() []byte {
	text := r.Bytes()
	if !utf8.Valid(text) {
		r.Fail(errors.New("a string is not UTF-8"))
		return nil
	}
	return text
}

// Block reads how many items the next block of an array or map has, which is 0 at the end.
func (r *Reader) Block() int {
	count := r.Long()
	if count < 0 {
		count = -count
		r.need(r.Long())
	}
	// Each of our items takes at least a byte.
	if !r.need(count) {
		return 0
	}
	return int(count)
}

// need fails unless n bytes remain.
func (r *Reader) need(n int64) bool {
	if n < 0 || n > int64(len(r.rest)) {
		r.Fail(errTruncated)
		return false
	}
	return true
}

func (r *Reader) take(n int64) []byte {
	if !r.need(n) {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *Reader) between(low, high int64, what string) int64 {
	n := r.Long()
	if n < low || n > high {
		r.Fail(fmt.Errorf("%d is out of range for a %s", n, what))
		return 0
	}
	return n
}
