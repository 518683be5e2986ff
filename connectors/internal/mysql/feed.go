package mysql

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	feedBytes  = 4 << 20
	feedEvents = 1024
)

// A feed reads a dump ahead, by a bounded number of bytes, so that Read can tell what is ready.
type feed struct {
	events chan event
	room   *semaphore.Weighted
	// err is set before events is closed.
	err  error
	stop func()
}

// startFeed takes over a dump, and gives first the events that were already read from it.
func startFeed(from *dump, first []event) *feed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &feed{events: make(chan event, feedEvents), room: semaphore.NewWeighted(feedBytes), stop: func() { cancel(); from.close() }}
	go func() {
		defer close(f.events)
		for f.err == nil {
			var next event
			if len(first) > 0 {
				next, first = first[0], first[1:]
			} else if next, f.err = from.next(); f.err != nil {
				return
			}
			if next.kind == replication.TRANSACTION_PAYLOAD_EVENT {
				f.err = f.sendInflated(ctx, next)
			} else {
				f.err = f.send(ctx, next)
			}
		}
	}()
	return f
}

func (e event) weight() int64 { return int64(min(len(e.data), feedBytes)) }

func (f *feed) send(ctx context.Context, next event) error {
	if err := f.room.Acquire(ctx, next.weight()); err != nil {
		return err
	}
	select {
	case f.events <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *feed) next(ctx context.Context) (event, error) {
	select {
	case next, open := <-f.events:
		if !open {
			return next, f.err
		}
		f.room.Release(next.weight())
		return next, nil
	case <-ctx.Done():
		return event{}, ctx.Err()
	}
}

func (f *feed) isReady() bool { return len(f.events) > 0 }

// sendInflated gives the events of one of MySQL's compressed transactions, one at a time.
func (f *feed) sendInflated(ctx context.Context, outer event) (err error) {
	defer recoverAsUnreadable(&err)
	payload, compression := cursor(outer.data[replication.EventHeaderSize:]), replication.NONE
	for field := payload.length(); field != replication.OTW_PAYLOAD_HEADER_END_MARK; field = payload.length() {
		if value := cursor(payload.take(payload.length())); field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression = value.length()
		}
	}
	var plain io.Reader = bytes.NewReader(payload)
	if compression != replication.NONE {
		inflater, err := zstd.NewReader(plain, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer inflater.Close()
		plain = inflater
	}
	for events := bufio.NewReader(plain); ; {
		header, err := events.Peek(replication.EventHeaderSize)
		if errors.Is(err, io.EOF) && len(header) == 0 {
			return nil
		}
		inner := outer
		if err == nil {
			inner.kind = replication.EventType(header[4])
			inner.data, err = readExactly(events, int(binary.LittleEndian.Uint32(header[9:])))
		}
		if err != nil || len(inner.data) < replication.EventHeaderSize {
			return unreadable(fmt.Sprintf("a compressed transaction before %s:%d is damaged (%v); add the source again to go on from the present", outer.end.File, outer.end.Offset, err))
		}
		if err := f.send(ctx, inner); err != nil {
			return err
		}
	}
}

// readExactly allocates as the bytes come, since a damaged size may say 4 GB.
func readExactly(from io.Reader, size int) (data []byte, err error) {
	for len(data) < size && err == nil {
		have := len(data)
		data = append(data, make([]byte, min(size-have, max(have, feedBytes)))...)
		_, err = io.ReadFull(from, data[have:])
	}
	return data[:len(data):len(data)], err
}
