package verify

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/pile"
	"github.com/data-sponge/datasponge/streams"
)

// The kinds of entry, in the order in which a key gets them. An entry is its kind, a digest and a label.
const (
	// suspected marks a key that the last round found wrong.
	suspected byte = iota
	scanned
	// settled is a record from before the scan.
	settled
	// logged is a later record from the source's log, and reread one from a poll or a scan.
	logged
	reread
)

// These digests are no row's, since those are odd.
const (
	absent uint64 = 0
	// unfit is a record that the table's present columns cannot hold.
	unfit uint64 = 2
)

const (
	labelBytes = 120
	valueBytes = 80
)

// A trail is what one key went through in a round.
type trail struct {
	source, ledger uint64
	label          string
	// matched is true if the ledger had the scanned row at some point since the scan began.
	suspected, matched, reread bool
}

func (k *trail) take(entry []byte) {
	digest := binary.LittleEndian.Uint64(entry[1:])
	switch kind := entry[0]; kind {
	case suspected:
		k.suspected = true
	case scanned:
		k.source = digest
	default:
		k.matched = k.matched || kind != settled && k.ledger == k.source
		k.ledger, k.reread = digest, k.reread || kind == reread
	}
	if k.label == "" {
		k.label = string(entry[9:])
	}
}

// judge counts each table's suspects, and leaves them as the next round's first entries.
func (v *verifier) judge(ctx context.Context) error {
	entries := v.entries
	defer entries.Close()
	v.entries = pile.New(v.Dir)
	return pile.Fold(ctx, entries, (*trail).take, func(identity string, k *trail) error {
		right := k.matched || k.ledger == k.source
		if right && !k.suspected {
			return nil
		}
		key := []byte(identity)
		number, width := binary.Uvarint(key)
		stray, more := binary.Uvarint(key[width:])
		key = key[width+more:]
		switch t := v.tables[number]; {
		case t.done:
			return nil
		case t.err != nil && k.suspected:
			// A round that was cut short clears nobody.
		case t.err != nil || right:
			return nil
		case k.reread:
			t.moving++
			return nil
		case t.rounds > 0 && !k.suspected:
			return nil
		default:
			t.note(key, int32(stray), k)
		}
		return v.add(int(number), int32(stray), key, suspected, absent, nil)
	})
}

// note counts a suspect, and keeps the lowest keys as samples.
func (t *table) note(key []byte, stray int32, k *trail) {
	sample := streams.Sample{Key: cmp.Or(k.label, t.describe(key))}
	switch {
	case k.ledger == absent:
		sample.Kind, t.found.Missing = "missing", t.found.Missing+1
	case k.source == absent:
		sample.Kind, t.found.Extra = "extra", t.found.Extra+1
	default:
		sample.Kind, t.found.Changed = "changed", t.found.Changed+1
	}
	if stray > 0 {
		sample.Detail = fmt.Sprintf("it is in partition %d, where its key does not belong", stray-1)
	}
	samples := t.found.Samples
	at, _ := slices.BinarySearchFunc(samples, sample, func(a, b streams.Sample) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key))
	})
	samples = slices.Insert(samples, at, sample)
	over := streams.MaxSamples + slices.IndexFunc(samples, func(other streams.Sample) bool { return other.Kind == sample.Kind })
	if over < len(samples) && samples[over].Kind == sample.Kind {
		samples = slices.Delete(samples, over, over+1)
	}
	t.found.Samples = samples
}

func (t *table) describe(key []byte) string {
	values, err := t.codec.DecodeKey(key)
	if err != nil {
		return fmt.Sprintf("a key of another schema, %.40x", key)
	}
	var text []byte
	for i, name := range t.Table.Key {
		text = appendColumn(text, name, values[i])
	}
	return string(text)
}

func appendColumn(text []byte, name string, value []byte) []byte {
	if len(text) > 0 {
		text = append(text, ", "...)
	}
	text = append(append(text, name...), '=')
	switch {
	case value == nil:
		return append(text, "NULL"...)
	case len(value) > valueBytes:
		return append(append(text, strings.ToValidUTF8(string(value[:valueBytes]), "")...), "..."...)
	case len(value) == 0 || string(value) == "NULL":
		return strconv.AppendQuote(text, string(value))
	}
	return append(text, value...)
}
