package capture

import (
	"context"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/cursor"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/schemas"
)

// A page is what a reader hands to the loop.
type page struct {
	contract.Page
	// cursor is where polling would stand if the look ended here.
	cursor  *cursor.Cursor
	highest cursor.Mark
	err     error
}

// A reader runs one scan beside the loop, so that a slow source holds up nothing else.
type reader struct {
	open    func(context.Context, contract.ScanRequest) (contract.Scan, error)
	choice  definition.Choice
	request contract.ScanRequest
	rate    int
	// poll is nil unless the scan moves a cursor.
	poll *poll
}

type poll struct {
	source   contract.Poller
	kind     lookKind
	columns  cursor.Columns
	previous *cursor.Cursor
	highest  cursor.Mark
	moment   contract.Moment
}

// Scan reads a whole table beside capture, at most rate rows a second unless that is 0.
func Scan(ctx context.Context, source contract.Source, choice definition.Choice, rate int, visit func([]schemas.Row) error) error {
	pages, stop := reader{open: source.Scan, choice: choice, request: contract.ScanRequest{Table: choice.Read}, rate: rate}.start(ctx)
	defer stop()
	for {
		select {
		case next := <-pages:
			if next.err != nil {
				return next.err
			}
			if err := visit(next.Rows); err != nil || next.Done {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// start returns the pages, and a function that ends the scan and waits for that.
func (r reader) start(ctx context.Context) (<-chan page, func()) {
	ctx, cancel := context.WithCancel(ctx)
	pages, done := make(chan page), make(chan struct{})
	send := func(p page) {
		select {
		case pages <- p:
		case <-ctx.Done():
		}
	}
	go func() {
		defer close(done)
		if err := r.run(ctx, send); err != nil {
			send(page{err: err})
		}
	}()
	return pages, func() { cancel(); <-done }
}

func (r reader) run(ctx context.Context, send func(page)) (err error) {
	if r.poll != nil {
		if r.request.Any, err = r.poll.begin(ctx); err != nil {
			return err
		}
	}
	scan, err := r.open(ctx, r.request)
	if err != nil {
		return err
	}
	defer scan.Close()
	for started, rows := time.Now(), 0; ctx.Err() == nil; {
		var next page
		if next.Page, err = scan.Next(ctx); err != nil {
			return err
		}
		scrubPage(r.choice, &next.Page)
		if r.poll != nil {
			r.poll.note(&next)
		}
		if send(next); next.Done {
			return nil
		}
		if rows += len(next.Rows); r.rate > 0 {
			clock.Sleep(ctx, time.Until(started.Add(time.Duration(float64(rows)/float64(r.rate)*float64(time.Second)))))
		}
	}
	return nil
}

// begin returns the bounds of the rows to read.
func (p *poll) begin(ctx context.Context) (bounds []contract.Bound, err error) {
	if p.kind == quickPoll {
		return p.columns.Beyond(p.highest), nil
	}
	p.highest = p.previous.Reached()
	if p.moment, err = p.source.Moment(ctx); err != nil || p.kind == reconcile {
		return nil, err
	}
	return p.columns.Window(p.previous, p.moment), nil
}

func (p *poll) note(next *page) {
	p.highest = p.columns.Raise(p.highest, next.Rows)
	next.highest = p.highest
	if p.kind != quickPoll {
		next.cursor = p.columns.Advance(p.previous, p.moment, p.highest)
	}
}
