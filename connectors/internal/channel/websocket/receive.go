package websocket

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
)

const (
	maxMessageBytes = cloudevent.MaxJSONBytes
	// maxSkippedBytes ends a connection whose message may never end.
	maxSkippedBytes = 64 << 20
	// maxQueued messages are read while the inbox takes those before them.
	maxQueued = 64
)

// A receiver gives a peer up after three pings' time of silence.
type receiver struct{ pingEvery time.Duration }

func (r receiver) receive(ctx context.Context, config channel.Config, inbox channel.Inbox) error {
	var running sync.WaitGroup
	defer running.Wait()
	connected, disconnect := context.WithCancelCause(ctx)
	defer disconnect(nil)
	patience := 3 * r.pingEvery
	silence := time.AfterFunc(patience, func() {
		disconnect(fmt.Errorf("it answered no ping for %s; check the server and the network", patience))
	})
	silence.Stop()
	conn, err := dial(ctx, config, func(context.Context, []byte) { silence.Reset(patience) })
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxSkippedBytes)
	inbox.Ready()

	source := url.URL{Scheme: config.URL.Scheme, Host: config.URL.Host, Path: config.URL.Path}
	plain := cloudevent.Event{Source: source.String(), Type: "datasponge.websocket.message", Subject: source.Path}
	queue := make(chan []channel.Inbound, maxQueued)
	running.Go(func() { r.ping(connected, conn) })
	running.Go(func() {
		defer close(queue)
		for connected.Err() == nil {
			// Silence counts only while we read: a pong waits behind the messages that a slow inbox holds up.
			silence.Reset(patience)
			messages, err := read(connected, conn, plain)
			if silence.Stop(); messages != nil {
				queue <- messages
			}
			if err != nil {
				disconnect(err)
			}
		}
	})
	// What was read is taken even after the connection ends, since the server will not send it again.
	for messages := range queue {
		for range len(queue) {
			messages = append(messages, <-queue...)
		}
		if err := inbox.Take(ctx, messages, ""); err != nil {
			disconnect(err)
			for range queue { // lets the reader end
			}
			return err
		}
	}
	return fmt.Errorf("the connection to %s ended: %w", config.URL.Host, context.Cause(connected))
}

func (r receiver) ping(ctx context.Context, conn *websocket.Conn) {
	for clock.Sleep(ctx, r.pingEvery) {
		waiting, cancel := context.WithTimeout(ctx, r.pingEvery)
		_ = conn.Ping(waiting) // the reader notices a lack of pongs
		cancel()
	}
}

// read returns the next message. One that is too large is a fault, which may come with an error.
func read(ctx context.Context, conn *websocket.Conn, plain cloudevent.Event) ([]channel.Inbound, error) {
	kind, reader, err := conn.Reader(ctx)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(reader, int64(maxMessageBytes)+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxMessageBytes {
		_, err := io.Copy(io.Discard, reader)
		return []channel.Inbound{{Raw: body, Fault: fmt.Errorf("the message is over the limit of %d bytes; send a link to its data", maxMessageBytes)}}, err
	}
	delivery := channel.Delivery{Body: body, Plain: plain}
	if kind == websocket.MessageText && !json.Valid(body) {
		delivery.ContentType = "text/plain; charset=utf-8"
	}
	return delivery.Decode(), nil
}
