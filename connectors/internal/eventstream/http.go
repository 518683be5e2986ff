package eventstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"golang.org/x/sync/semaphore"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/streams"
)

const (
	// MaxRequestBytes is the size of the largest batch.
	MaxRequestBytes = 16 << 20
	// flightBytes bounds the bodies that a node has in memory.
	flightBytes = 64 << 20
)

// A Rejection is why a request's events were not taken, with the status to answer. None of them is stored.
type Rejection struct {
	Status int
	error
}

func (r *Rejection) Unwrap() error { return r.error }

var errBusy = &Rejection{http.StatusTooManyRequests, errors.New("this server has as many events on their way to Kafka as it can hold; send these again in a moment")}

// A meter takes room for a body as it arrives, so that a slow client holds no more than it has sent.
type meter struct {
	io.Reader
	room  *semaphore.Weighted
	taken int64
}

func (m *meter) Read(into []byte) (int, error) {
	size, err := m.Reader.Read(into)
	if m.taken+int64(size) > MaxRequestBytes {
		return 0, &Rejection{http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over the limit of %d MiB; send smaller batches", MaxRequestBytes>>20)}
	} else if !m.room.TryAcquire(int64(size)) {
		return 0, errBusy
	}
	m.taken += int64(size)
	return size, err
}

// Receive takes the events of a request in CloudEvents' binary, structured or batch mode, and says how many there were.
// It returns once Kafka has them all. What is wrong with the request, or too much for the lake, is a *Rejection.
func (s *Streams) Receive(ctx context.Context, name string, header http.Header, body io.Reader) (int, error) {
	if err := CheckWritable(name); err != nil {
		return 0, &Rejection{http.StatusBadRequest, err}
	} else if coding := header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return 0, &Rejection{http.StatusUnsupportedMediaType, errors.New("a body with a Content-Encoding is not taken; send it as it is")}
	}
	metered, content := &meter{Reader: body, room: s.room}, bodies.Get().(*bytes.Buffer)
	defer func() { s.room.Release(metered.taken) }()
	content.Reset()
	if _, err := content.ReadFrom(metered); errors.As(err, new(*Rejection)) {
		return 0, err
	} else if err != nil {
		return 0, &Rejection{http.StatusBadRequest, fmt.Errorf("the body was cut off: %w; send it again", err)}
	}
	batch := Batch{expectedBytes: content.Len()}
	err := batch.addRequest(header, content.Bytes())
	if bodies.Put(content); err != nil {
		return 0, &Rejection{http.StatusBadRequest, err}
	}
	if err = s.Accept(ctx, name, &batch); errors.Is(err, ErrBacklog) {
		return 0, &Rejection{http.StatusTooManyRequests, err}
	}
	return batch.events, err
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (b *Batch) addRequest(header http.Header, body []byte) (err error) {
	var event cloudevent.Event
	contentType := header.Get(cehttp.ContentType)
	switch media := cloudevent.MediaType(contentType); {
	case media == cloudevent.Batch:
		return cloudevent.ParseBatch(body, b.Add)
	case media == cloudevent.Structured:
		event, err = cloudevent.Parse(body)
	case strings.HasPrefix(media, "application/cloudevents"):
		err = fmt.Errorf("the format %.80q is not taken; use %s", media, cloudevent.Structured)
	default:
		attributes := map[string]string{}
		for name, values := range header {
			if attribute, is := strings.CutPrefix(strings.ToLower(name), "ce-"); is {
				// Not every sender encodes a percent sign, as the binding asks.
				decoded, err := url.PathUnescape(values[0])
				if attributes[attribute] = decoded; err != nil {
					attributes[attribute] = values[0]
				}
			}
		}
		if len(attributes) == 0 {
			return fmt.Errorf(`attribute "specversion" is missing; send ce- headers, or a whole event with the Content-Type %s`, cloudevent.Structured)
		} else if contentType != "" {
			attributes["datacontenttype"] = contentType
		}
		event, err = cloudevent.FromBinary(attributes, body)
	}
	if err == nil {
		b.Add(&event)
	}
	return err
}

// ReceiveFrame takes one frame of a WebSocket: an event, a batch, or a plain message to wrap. It returns their ids once Kafka has them.
func (s *Streams) ReceiveFrame(ctx context.Context, name string, frame []byte) (ids []string, err error) {
	delivery := channel.Delivery{Body: frame, Plain: cloudevent.Event{Source: "/datasponge/sockets/" + name, Type: "datasponge.websocket.message"}}
	if trimmed := bytes.TrimSpace(frame); bytes.HasPrefix(trimmed, []byte("[")) && bytes.Contains(frame, []byte(`"specversion"`)) {
		delivery.ContentType = cloudevent.Batch
	}
	var batch Batch
	for _, message := range delivery.Decode() {
		if message.Fault != nil {
			return nil, streams.Refuse("%w", message.Fault)
		}
		batch.Add(&message.Event)
		ids = append(ids, message.Event.ID)
	}
	if err := CheckWritable(name); err != nil {
		return nil, err
	}
	return ids, s.Accept(ctx, name, &batch)
}
