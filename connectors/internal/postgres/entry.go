package postgres

import (
	"encoding/binary"
	"fmt"

	"github.com/jackc/pglogrepl"
)

// parseEntry reads one message of pgoutput. The library trusts the lengths in it: it would
// allocate gigabytes for a damaged one, and then panic.
func parseEntry(data []byte) (_ pglogrepl.Message, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = malformed(cause)
		}
	}()
	data = data[:len(data):len(data)]
	switch pglogrepl.MessageType(data[0]) {
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		// The table's id is followed by one or two rows, each after a letter.
		for rest := data[5:]; len(rest) > 0; {
			rest = skipRow(rest[1:])
		}
	case pglogrepl.MessageTypeTruncate:
		_ = data[6+4*int(binary.BigEndian.Uint32(data[1:])):]
	}
	entry, err := pglogrepl.Parse(data)
	if err != nil {
		return nil, malformed(err)
	}
	return entry, nil
}

// skipRow panics if the row is cut short.
func skipRow(data []byte) (rest []byte) {
	rest = data[2:]
	for range binary.BigEndian.Uint16(data) {
		kind := rest[0]
		if rest = rest[1:]; kind == pglogrepl.TupleDataTypeText || kind == pglogrepl.TupleDataTypeBinary {
			rest = rest[4+int(binary.BigEndian.Uint32(rest)):]
		}
	}
	return rest
}

func malformed(cause any) error {
	return &fault{fmt.Sprintf("a message of the source's log is malformed: %v; it is read again, but check any proxy in between", cause)}
}
