package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

var changeTypes = map[byte]string{'r': "datasponge.row.read", 'c': "datasponge.row.created", 'u': "datasponge.row.updated", 'd': "datasponge.row.deleted"}

// An eventMaker makes events of one table's records.
type eventMaker struct {
	lake  *streams.Lake
	table table
	// document is for rows of codec.
	codec    *schemas.Codec
	document *schemas.Document
}

// eventOf gives none for a tombstone, or for the expiry of an event.
func (m *eventMaker) eventOf(ctx context.Context, record streams.Record) (event cloudevent.Event, isEvent bool, err error) {
	if record.Value == nil {
		return event, false, nil
	}
	codec, err := m.lake.Codec(ctx, record)
	if err != nil {
		return event, false, err
	}
	change, err := codec.DecodeEnvelope(record.Value)
	if err != nil {
		return event, false, err
	}
	return m.eventOfChange(codec, change)
}

// eventOfTombstone gives a delete of which only the key is known.
func (m *eventMaker) eventOfTombstone(ctx context.Context, record streams.Record) (event cloudevent.Event, isEvent bool, err error) {
	state := m.table.state
	if id, err := schemas.SchemaID(record.Key); err != nil || id != state.KeySchema || m.table.source == streams.EventsSource {
		return event, false, err
	}
	codec, err := m.lake.Registry().Codec(ctx, state.KeySchema, state.ValueSchema)
	if err != nil || len(codec.Table().Key) == 0 {
		return event, false, err
	}
	key, err := codec.DecodeKey(record.Key)
	if err != nil {
		return event, false, err
	}
	before := make(schemas.Row, len(codec.Table().Columns))
	for i, column := range codec.Table().Key {
		before[codec.Table().Index(column)] = key[i]
	}
	event, err = m.changeEvent(codec, schemas.Change{Op: 'd', Before: before})
	event.ID, event.Time = fmt.Sprintf("%s-%d-%d", state.Epoch, record.Partition, record.Offset), ""
	return event, err == nil, err
}

func (m *eventMaker) eventOfChange(codec *schemas.Codec, change schemas.Change) (event cloudevent.Event, isEvent bool, err error) {
	switch {
	case m.table.source != streams.EventsSource:
		event, err = m.changeEvent(codec, change)
	case change.After == nil:
		return event, false, nil
	case codec.Table().Source != streams.EventsSource:
		err = fmt.Errorf("%w: it is no event", schemas.ErrUndecodable)
	default:
		event, err = eventstream.EventOf(change.After)
	}
	return event, err == nil, err
}

func (m *eventMaker) changeEvent(codec *schemas.Codec, change schemas.Change) (event cloudevent.Event, err error) {
	// A table with no key has one order for all its rows in a partition.
	var key [][]byte
	for _, column := range codec.Table().Key {
		if i := codec.Table().Index(column); change.After != nil {
			key = append(key, change.After[i])
		} else if change.Before != nil {
			key = append(key, change.Before[i])
		}
	}
	if m.codec != codec {
		var parts []schemas.Part
		for _, column := range codec.Table().Columns {
			parts = append(parts, schemas.Part{Name: column.Name, Type: column.Type})
		}
		m.codec, m.document = codec, schemas.NewDocument(parts)
	}
	name, _ := json.Marshal(m.table.name) // a string always encodes
	data := append([]byte(`{"table":`), name...)
	for _, side := range []struct {
		name string
		row  schemas.Row
	}{{"before", change.Before}, {"after", change.After}} {
		if data = fmt.Appendf(data, `,"%s":`, side.name); side.row == nil {
			data = append(data, "null"...)
		} else if data, err = m.document.AppendJSON(data, side.row); err != nil {
			return event, err
		}
	}
	subject := string(bytes.Join(key, []byte(",")))
	return cloudevent.Event{
		// A ledger that was purged numbers its changes from the start, but not at the same times.
		ID: fmt.Sprintf("%d-%d", change.Origin.Sequence, change.Time.UnixMilli()), Source: "/datasponge/" + url.PathEscape(m.table.name),
		Type: changeTypes[change.Op], Subject: subject, Time: cmp.Or(change.Origin.Committed, change.Time).UTC().Format(time.RFC3339Nano),
		Extensions: map[string]any{"partitionkey": m.table.name + "/" + subject}, DataContentType: "application/json", Data: append(data, '}'), JSON: true,
	}, nil
}
