package codec

import (
	"errors"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// An Origin says where in its source a change was made.
type Origin struct {
	// Connector is the kind of source, such as "postgres".
	Connector string
	// Snapshot is set on rows that a scan read.
	Snapshot bool
	// Transaction is the source's id for the transaction, or empty if unknown.
	Transaction string
	// Committed is kept to the microsecond. It is zero if unknown.
	Committed time.Time
	// Sequence orders the changes of one source.
	Sequence int64
}

// A Change is a decoded envelope.
type Change struct {
	// Op is 'r' (read), 'c' (create), 'u' (update) or 'd' (delete).
	Op byte
	// After is nil for a delete, and only then.
	Before, After model.Row
	Origin        Origin
	// Time is when the change was captured, to the millisecond.
	Time time.Time
}

// AppendEnvelope appends the Kafka value of a change. The images must be this codec's. A nil one is null.
func (c *Codec) AppendEnvelope(dst []byte, op byte, before, after Image, origin Origin, at time.Time) []byte {
	dst, exactBefore := appendRow(appendHeader(dst, c.valueID), before)
	dst, exactAfter := appendRow(dst, after)
	dst = append(value.AppendLong(dst, 1), op)

	dst = append(value.AppendString(dst, origin.Connector), c.tableName...)
	dst = value.AppendBool(dst, origin.Snapshot)
	if origin.Transaction == "" {
		dst = append(dst, value.FirstBranch)
	} else {
		dst = value.AppendString(append(dst, value.SecondBranch), origin.Transaction)
	}
	if origin.Committed.IsZero() {
		dst = append(dst, value.FirstBranch, value.FirstBranch)
	} else {
		dst = value.AppendLong(append(dst, value.SecondBranch), origin.Committed.UnixMilli())
		dst = value.AppendLong(append(dst, value.SecondBranch), origin.Committed.UnixMicro())
	}
	dst = value.AppendLong(dst, origin.Sequence)

	dst = value.AppendLong(dst, at.UnixMilli())
	if len(exactBefore) == len(noExact) && len(exactAfter) == len(noExact) {
		return append(dst, value.FirstBranch)
	}
	return append(append(append(dst, value.SecondBranch), exactBefore...), exactAfter...)
}

// appendRow also returns the row's exact values. A damaged image has none, not even an empty map,
// so it makes an envelope that every reader refuses.
func appendRow(dst []byte, image Image) (_, exact []byte) {
	if len(image) == 0 {
		return append(dst, value.FirstBranch), noExact
	}
	row, exact, _ := split(image)
	return append(append(dst, value.SecondBranch), row...), exact
}

// DecodeEnvelope decodes a Kafka value. The change shares no memory with it.
func (c *Codec) DecodeEnvelope(record []byte) (Change, error) {
	envelopes := envelopeReader{codec: c, before: c.wholeRow(len(record)), after: c.wholeRow(len(record))}
	return envelopes.read(record)
}

type envelopeReader struct {
	codec         *Codec
	before, after rowReader
	// Most records repeat these from the one before, which saves making the strings again.
	connector, transaction string
}

func (e *envelopeReader) read(record []byte) (Change, error) {
	r, err := open(record, e.codec.valueID)
	if err != nil {
		return Change{}, err
	}
	e.before.readNullable(&r)
	e.after.readNullable(&r)
	op := r.Bytes()
	if len(op) != 1 || strings.IndexByte("rcud", op[0]) < 0 {
		r.Fail(errors.New("op is not r, c, u or d"))
	} else if (op[0] == 'd') == e.after.present {
		r.Fail(errors.New("after must be null for a delete, and only then"))
	}
	origin := e.readOrigin(&r)
	at := time.UnixMilli(r.Long()).UTC()
	if r.Second() {
		e.before.readExact(&r)
		e.after.readExact(&r)
	}
	if err = r.Close(); err == nil {
		err = errors.Join(e.before.checkKey(), e.after.checkKey())
	}
	if err != nil {
		return Change{}, e.codec.undecodable("a value", err)
	}
	return Change{Op: op[0], Before: e.before.row(), After: e.after.row(), Origin: origin, Time: at}, nil
}

func (e *envelopeReader) readOrigin(r *value.Reader) Origin {
	origin := Origin{Connector: reuse(&e.connector, r.Text())}
	for range 3 { // name, schema and table, which the codec knows
		r.Bytes()
	}
	origin.Snapshot = r.Bool()
	if r.Second() {
		origin.Transaction = reuse(&e.transaction, r.Text())
	}
	if r.Second() {
		origin.Committed = time.UnixMilli(r.Long()).UTC()
	}
	if r.Second() {
		origin.Committed = time.UnixMicro(r.Long()).UTC()
	}
	origin.Sequence = r.Long()
	return origin
}

func reuse(last *string, text []byte) string {
	if *last != string(text) {
		*last = string(text)
	}
	return *last
}
