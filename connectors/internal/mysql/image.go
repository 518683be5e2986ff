package mysql

import (
	"context"
	"math"
	"net/netip"
	"strconv"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/schemas"
)

// An imageReader turns the rows of one event into text. The library's decoder is not used for this:
// it drops all but the first step of a partial JSON update, and boxes every value.
type imageReader struct {
	layout  *layout
	data    cursor
	builder *rowBuilder
	// documents has the JSON columns of the last image, for a partial update to start from.
	documents map[int][]byte
}

func isSet(bitmap []byte, i int) bool { return bitmap[i/8]>>(i%8)&1 == 1 }

// read takes one row. present marks the columns that it has, and mayBePartial is true of the new row in a partial update.
func (r *imageReader) read(ctx context.Context, present []byte, mayBePartial bool) (_ schemas.Row, err error) {
	defer r.builder.discard()
	defer recoverAsUnreadable(&err)
	count, documents := 0, 0
	for i := range r.layout.columns {
		if c := &r.layout.columns[i]; isSet(present, i) {
			count++
		} else if c.needed {
			return nil, unreadable("the rows were logged without binlog_row_image=FULL")
		}
		if r.layout.columns[i].kind == kindJSON {
			documents++
		}
	}
	if count == 0 {
		return nil, unreadable("the rows were logged with no columns")
	}
	var partial []byte
	if mayBePartial && r.data.length()&1 == 1 {
		partial = r.data.take((documents + 7) / 8)
	}
	nulls := r.data.take((count + 7) / 8)
	count, documents = 0, 0
	for i := range r.layout.columns {
		c := &r.layout.columns[i]
		isDiff := c.kind == kindJSON && partial != nil && isSet(partial, documents)
		if c.kind == kindJSON {
			documents++
		}
		hasValue := isSet(present, i) && !isSet(nulls, count)
		if isSet(present, i) {
			count++
		}
		var text []byte
		switch {
		case !hasValue:
			err = errNull
		case c.kind == kindJSON:
			text, err = r.appendDocument(r.builder.text, i, isDiff)
		default:
			text, err = c.appendStored(ctx, r.builder.text, &r.data)
		}
		if err := r.builder.add(text, err); err != nil && (c.needed || !isUnreadable(err)) {
			return nil, err
		}
	}
	return r.builder.finish(), nil
}

func (r *imageReader) appendDocument(dst []byte, at int, isDiff bool) ([]byte, error) {
	c := &r.layout.columns[at]
	stored := r.data.counted(c.meta)
	if !c.needed {
		return dst, errNull
	}
	if !isDiff {
		if r.documents == nil {
			r.documents = map[int][]byte{}
		}
		r.documents[at] = stored
		return appendJSON(dst, parseJSON(stored).appendText(nil))
	}
	document := parseJSON(r.documents[at])
	if err := document.applyDiffs(stored); err != nil {
		return dst, err
	}
	return appendJSON(dst, document.appendText(nil))
}

var integerBytes = [...]int{
	wire.MYSQL_TYPE_TINY: 1, wire.MYSQL_TYPE_SHORT: 2, wire.MYSQL_TYPE_INT24: 3, wire.MYSQL_TYPE_LONG: 4, wire.MYSQL_TYPE_LONGLONG: 8,
}

// appendStored takes the column's value from data, also when it returns an error.
func (c *loggedColumn) appendStored(ctx context.Context, dst []byte, data *cursor) ([]byte, error) {
	var scratch [32]byte
	switch c.storage {
	case wire.MYSQL_TYPE_TINY, wire.MYSQL_TYPE_SHORT, wire.MYSQL_TYPE_INT24, wire.MYSQL_TYPE_LONG, wire.MYSQL_TYPE_LONGLONG:
		if c.unsigned {
			return strconv.AppendUint(dst, data.unsigned(integerBytes[c.storage]), 10), nil
		}
		return strconv.AppendInt(dst, data.signed(integerBytes[c.storage]), 10), nil
	case wire.MYSQL_TYPE_YEAR:
		year := data.unsigned(1)
		if year > 0 {
			year += 1900
		}
		return strconv.AppendUint(dst, year, 10), nil
	case wire.MYSQL_TYPE_NEWDECIMAL:
		return appendStoredDecimal(dst, data, c.meta>>8, c.meta&0xff), nil
	case wire.MYSQL_TYPE_FLOAT:
		return appendFloat(dst, float64(math.Float32frombits(uint32(data.unsigned(4)))), 32), nil
	case wire.MYSQL_TYPE_DOUBLE:
		return appendFloat(dst, math.Float64frombits(data.unsigned(8)), 64), nil
	case wire.MYSQL_TYPE_BIT:
		return appendBits(dst, data.take((c.bits+7)/8), c.bits), nil
	case wire.MYSQL_TYPE_DATE:
		date := data.unsigned(3)
		return c.appendDate(dst, appendCalendarDay(scratch[:0], date>>9, date>>5&15, date&31))
	case wire.MYSQL_TYPE_DATETIME2:
		return c.appendDate(dst, appendPackedDateTime(scratch[:0], takePacked(data, 5, c.meta)))
	case wire.MYSQL_TYPE_TIME2:
		return append(dst, trimFraction(appendPackedTime(scratch[:0], takePacked(data, 3, c.meta)))...), nil
	case wire.MYSQL_TYPE_TIMESTAMP2:
		seconds, size := int64(bigEndian(data.take(4))), (c.meta+1)/2
		micros := int64(bigEndian(data.take(size))) * microsPerUnit[size]
		if seconds == 0 && micros == 0 {
			return c.appendDate(dst, appendPackedDateTime(scratch[:0], 0))
		}
		return c.appendDate(dst, time.Unix(seconds, micros*1000).UTC().AppendFormat(scratch[:0], "2006-01-02 15:04:05.000000"))
	case wire.MYSQL_TYPE_ENUM:
		if number := data.unsigned(c.meta); number > 0 {
			return c.charset.appendText(ctx, dst, c.labels[number-1])
		}
		return dst, nil
	case wire.MYSQL_TYPE_SET:
		return c.appendSet(ctx, dst, data.unsigned(c.meta))
	case wire.MYSQL_TYPE_STRING, wire.MYSQL_TYPE_VARCHAR:
		countSize := 1
		if c.meta > math.MaxUint8 {
			countSize = 2
		}
		return c.appendString(ctx, dst, data.counted(countSize))
	}
	return c.appendString(ctx, dst, data.counted(c.meta))
}

func (c *loggedColumn) appendString(ctx context.Context, dst, stored []byte) ([]byte, error) {
	if !c.needed {
		return dst, errNull
	}
	if c.storage == wire.MYSQL_TYPE_STRING && c.kind != kindChar {
		// The log leaves out the zeros at the end of a BINARY.
		stored = append(stored, make([]byte, c.meta-len(stored))...)
	}
	switch c.kind {
	case kindUUID:
		return appendUUID(dst, [16]byte(stored)), nil
	case kindInet:
		address, _ := netip.AddrFromSlice(stored)
		return appendInet(dst, address), nil
	}
	return c.appendValue(ctx, dst, stored)
}

func (c *loggedColumn) appendSet(ctx context.Context, dst []byte, members uint64) (_ []byte, err error) {
	start := len(dst)
	for i, label := range c.labels {
		if members>>i&1 == 0 {
			continue
		}
		// Like the server, this puts no comma after an empty label at the start.
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if dst, err = c.charset.appendText(ctx, dst, label); err != nil {
			return dst, err
		}
	}
	return dst, nil
}
