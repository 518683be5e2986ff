// Package pile groups any number of entries by key, in bounded memory.
//
// Entries are dealt into buckets by a hash of the key, and spill into one file that has no name,
// so that even a kill leaves nothing behind.
package pile

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"os"
	"slices"

	"github.com/data-sponge/datasponge/connectors/internal/disk"
)

const (
	bucketBits = 8
	chunkBytes = 32 << 10
	// foldBytes bounds the memory of a fold, in which each key is reckoned at keyOverhead beside its entry.
	foldBytes   = 32 << 20
	keyOverhead = 128
)

// A Pile is not safe for concurrent use.
type Pile struct {
	dir     string
	seed    maphash.Seed
	budget  int
	file    *os.File
	size    int64
	buckets [1 << bucketBits]bucket
}

type bucket struct {
	spilled []chunk
	tail    []byte
}

type chunk struct {
	at   int64
	size int
}

// New returns an empty pile, whose file will be in dir.
func New(dir string) *Pile { return &Pile{dir: dir, seed: maphash.MakeSeed(), budget: foldBytes} }

// Close frees the file.
func (p *Pile) Close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}

// Add copies an entry into the pile.
func (p *Pile) Add(key, value []byte) (err error) {
	b := &p.buckets[maphash.Bytes(p.seed, key)%uint64(len(p.buckets))]
	b.tail = append(binary.AppendUvarint(b.tail, uint64(len(key))), key...)
	b.tail = append(binary.AppendUvarint(b.tail, uint64(len(value))), value...)
	if len(b.tail) < chunkBytes {
		return nil
	}
	if p.file == nil {
		if p.file, err = disk.Scratch(p.dir); err != nil {
			return explain(err)
		}
	}
	if _, err := p.file.Write(b.tail); err != nil {
		return explain(err)
	}
	b.spilled, p.size = append(b.spilled, chunk{p.size, len(b.tail)}), p.size+int64(len(b.tail))
	if b.tail = b.tail[:0]; cap(b.tail) > 2*chunkBytes {
		b.tail = nil
	}
	return nil
}

func explain(err error) error { return disk.Explain("use a scratch file", err) }

// Fold gives each key a zero state, calls step with its values in the order in which they were added,
// and then calls done. A value is valid only during the call. step must change nothing but the state.
func Fold[State any](ctx context.Context, p *Pile, step func(*State, []byte), done func(key string, state *State) error) error {
	f := folder[State]{Pile: p, step: step, done: done, places: map[string]int{}}
	for number := range p.buckets {
		if err := f.fold(ctx, uint64(number), bucketBits); err != nil {
			return err
		}
	}
	return nil
}

type folder[State any] struct {
	*Pile
	step   func(*State, []byte)
	done   func(string, *State) error
	places map[string]int
	states []State
	used   int
	buffer []byte
}

var errTooMany = errors.New("too many keys")

// fold takes the keys whose hash ends in these bits. If they are too many, it takes them in halves.
func (f *folder[State]) fold(ctx context.Context, ending uint64, bits int) error {
	clear(f.places)
	f.states, f.used = f.states[:0], 0
	err := f.gather(ctx, ending, bits)
	if errors.Is(err, errTooMany) {
		if err := f.fold(ctx, ending, bits+1); err != nil {
			return err
		}
		return f.fold(ctx, ending|1<<bits, bits+1)
	}
	for key, place := range f.places {
		if err != nil {
			break
		}
		err = f.done(key, &f.states[place])
	}
	return err
}

func (f *folder[State]) gather(ctx context.Context, ending uint64, bits int) error {
	b := &f.buckets[ending%uint64(len(f.buckets))]
	for _, spilled := range b.spilled {
		f.buffer = slices.Grow(f.buffer[:0], spilled.size)[:spilled.size]
		if _, err := f.file.ReadAt(f.buffer, spilled.at); err != nil {
			return explain(err)
		}
		if err := errors.Join(ctx.Err(), f.take(f.buffer, ending, bits)); err != nil {
			return err
		}
	}
	return f.take(b.tail, ending, bits)
}

func (f *folder[State]) take(entries []byte, ending uint64, bits int) error {
	for len(entries) > 0 {
		var key, value []byte
		key, entries = cut(entries)
		value, entries = cut(entries)
		if bits > bucketBits && maphash.Bytes(f.seed, key)&(1<<bits-1) != ending {
			continue
		}
		place, known := f.places[string(key)]
		if !known {
			if f.used += len(key) + len(value) + keyOverhead; f.used > f.budget && len(f.states) > 0 {
				return errTooMany
			}
			var zero State
			place, f.states = len(f.states), append(f.states, zero)
			f.places[string(key)] = place
		}
		f.step(&f.states[place], value)
	}
	return nil
}

func cut(data []byte) (field, rest []byte) {
	size, width := binary.Uvarint(data)
	return data[width:][:size], data[width:][size:]
}
