package codec

import (
	"errors"
	"fmt"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// A rowReader turns one row of an envelope or image into text.
type rowReader struct {
	codec   *Codec
	skip    []bool    // by column; nil skips none
	present bool      // whether the envelope has this row
	values  model.Row // by column; nil skips the whole row
	// text backs the values. It is never nil, so an empty string is not either.
	// When it grows, earlier values stay valid in the old array.
	text []byte
}

func (c *Codec) wholeRow(encodedSize int) rowReader {
	return rowReader{codec: c, values: make(model.Row, len(c.fields)), text: make([]byte, 0, encodedSize+8*len(c.fields))}
}

func (rr *rowReader) wants(position int) bool {
	return rr.values != nil && (rr.skip == nil || !rr.skip[position])
}

func (rr *rowReader) readNullable(r *value.Reader) {
	rr.present = false
	if r.Second() {
		rr.read(r)
	}
}

func (rr *rowReader) read(r *value.Reader) {
	rr.present, rr.text = true, rr.text[:0]
	clear(rr.values)
	for i := range rr.codec.fields {
		switch f := &rr.codec.fields[i]; {
		case !f.required && !r.Second():
		case rr.wants(i):
			rr.keep(i, f.Decode(rr.text, r))
		default:
			f.Skip(r)
		}
	}
}

// keep takes what was appended to rr.text as a column's value.
func (rr *rowReader) keep(position int, extended []byte) {
	rr.values[position] = extended[len(rr.text):len(extended):len(extended)]
	rr.text = extended
}

func (rr *rowReader) readExact(r *value.Reader) {
	for count := r.Block(); count > 0; count = r.Block() {
		for range count {
			i, known := rr.codec.byAvroName[string(r.Bytes())]
			text := r.Text()
			if !known || !rr.present || rr.wants(i) && rr.values[i] != nil {
				r.Fail(errors.New("an exact value stands in for no null field"))
				return
			}
			if rr.wants(i) {
				rr.keep(i, append(rr.text, text...))
			}
		}
	}
}

func (rr *rowReader) checkKey() error {
	for _, i := range rr.codec.key {
		if rr.present && rr.wants(i) && rr.values[i] == nil {
			return fmt.Errorf("key column %q is NULL", rr.codec.fields[i].column)
		}
	}
	return nil
}

func (rr *rowReader) row() model.Row {
	if !rr.present {
		return nil
	}
	return rr.values
}
