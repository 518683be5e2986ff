package eventstream

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// The columns of a stream, in order.
const (
	idColumn = iota
	sourceColumn
	versionColumn
	typeColumn
	contentTypeColumn
	schemaColumn
	subjectColumn
	timeColumn
	dataColumn
	extensionsColumn
	binaryColumn
	columnCount
)

// Shape returns a stream's table.
func Shape(name string) schemas.Table {
	table := schemas.Table{Source: streams.EventsSource, Schema: "public", Name: name, Key: []string{"source", "id"}}
	for _, column := range [columnCount][2]string{
		{"id", "text"}, {"source", "text"}, {"specversion", "text"}, {"type", "text"}, {"datacontenttype", "text"}, {"dataschema", "text"},
		{"subject", "text"}, {"time", "timestamp with time zone"}, {"data", "jsonb"}, {"extensions", "jsonb"}, {"data_binary", "bytea"},
	} {
		table.Columns = append(table.Columns, schemas.Column{Name: column[0], Type: schemas.Type{SQL: column[1]}})
	}
	return table
}

const (
	// inboxFormat starts each of the inbox's records. Then come, for each event, its order key and its columns:
	// each a length plus one, or 0 for NULL, and the text.
	inboxFormat = 1
	recordBytes = 512 << 10
)

// A Batch gathers events for one stream. The zero value is ready.
type Batch struct {
	records [][]byte
	events  int
	scratch []byte
	// expectedBytes, if set, spares a record its growing.
	expectedBytes int
}

func appendValue[T string | []byte](dst []byte, text T) []byte {
	if len(text) == 0 {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
}

// Add copies an event that has been checked.
func (b *Batch) Add(e *cloudevent.Event) {
	if len(b.records) == 0 || len(b.records[len(b.records)-1]) >= recordBytes {
		b.records = append(b.records, append(make([]byte, 0, min(b.expectedBytes, recordBytes)+1), inboxFormat))
	}
	record := b.records[len(b.records)-1]
	for _, text := range []string{e.OrderKey(), e.ID, e.Source, "1.0", e.Type, e.DataContentType, e.DataSchema, e.Subject} {
		record = appendValue(record, text)
	}
	b.scratch = appendMoment(b.scratch[:0], e)
	if record = appendValue(record, b.scratch); e.JSON {
		record = appendValue(record, e.Data)
	} else {
		record = append(record, 0)
	}
	b.scratch = e.AppendExtensions(b.scratch[:0])
	if record, b.scratch = appendValue(record, b.scratch), b.scratch[:0]; !e.JSON && len(e.Data) > 0 {
		b.scratch = hex.AppendEncode(append(b.scratch, `\x`...), e.Data)
	}
	b.records[len(b.records)-1], b.events = appendValue(record, b.scratch), b.events+1
}

// appendMoment spells an event's time as Postgres does.
func appendMoment(dst []byte, e *cloudevent.Event) []byte {
	const date, whole, longest = len("2006-01-02"), len("2006-01-02T15:04:05"), len("2006-01-02T15:04:05.999999")
	if e.Time == "" {
		return dst
	}
	if text, isUTC := strings.CutSuffix(e.Time, "Z"); isUTC && len(text) <= longest {
		dst = append(append(append(dst, text[:date]...), ' '), text[date+1:whole]...)
		return append(append(dst, strings.TrimRight(text[whole:], ".0")...), "+00"...)
	}
	moment, _ := e.Moment()
	return moment.AppendFormat(dst, "2006-01-02 15:04:05.999999+00")
}

var errForeign = errors.New("the events' inbox has a record that this build cannot read; upgrade Data Sponge, and let nothing else write to that topic")

// eachRow visits the events in one of the inbox's records. A row is valid only during the call.
func eachRow(record []byte, visit func(orderKey []byte, row schemas.Row) error) error {
	if len(record) == 0 || record[0] != inboxFormat {
		return errForeign
	}
	values := make(schemas.Row, 1+columnCount)
	for record = record[1:]; len(record) > 0; {
		for i := range values {
			length, width := binary.Uvarint(record)
			if width <= 0 || length > uint64(len(record)-width)+1 {
				return errForeign
			}
			if values[i], record = nil, record[width:]; length > 0 {
				values[i], record = record[:length-1], record[length-1:]
			}
		}
		if err := visit(values[0], values[1:]); err != nil {
			return err
		}
	}
	return nil
}

// EventOf returns the event in a row of a stream's table. It keeps the row's memory.
func EventOf(row schemas.Row) (e cloudevent.Event, err error) {
	e = cloudevent.Event{
		ID: string(row[idColumn]), Source: string(row[sourceColumn]), Type: string(row[typeColumn]), Subject: string(row[subjectColumn]),
		DataContentType: string(row[contentTypeColumn]), DataSchema: string(row[schemaColumn]), Data: row[dataColumn], JSON: row[dataColumn] != nil,
	}
	if moment := row[timeColumn]; moment != nil {
		e.Time = strings.Replace(strings.TrimSuffix(string(moment), "+00"), " ", "T", 1) + "Z"
	}
	if payload := row[binaryColumn]; payload != nil {
		e.Data, err = hex.AppendDecode(nil, payload[len(`\x`):])
	}
	return e, errors.Join(err, e.ParseExtensions(row[extensionsColumn]))
}
