package capture

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// refresh takes the place of discover for a publisher. The next edition waits until the last one is in
// the ledger, or an appending table would lose that one's rows.
func (l *loop) refresh(ctx context.Context, ticket streams.Ticket) error {
	if l.listedAt.IsZero() {
		if err := l.publisher.Resume(ctx); err != nil {
			return err
		}
		if err := l.discover(ctx, 0); err != nil {
			return err
		}
		l.nextDiscovery = time.Now()
	}
	if l.isApplying() {
		return nil
	}
	if err := l.announceApplied(ctx); err != nil {
		return err
	}
	next, err := l.publisher.Refresh(ctx, int64(ticket))
	if err == nil {
		err = l.discover(ctx, ticket)
	}
	l.nextDiscovery = clock.Earlier(next, time.Now().Add(time.Minute))
	return err
}

// isApplying reports whether a publisher's table is being scanned, or is about to be.
func (l *loop) isApplying() bool {
	if l.publisher == nil {
		return false
	}
	for _, t := range l.tables {
		if t.look != nil || t.progress.Stale && t.fault == nil {
			return true
		}
	}
	return false
}

// adoptEdition notes a table's edition. A new one goes into the next checkpoint, with its version.
func (l *loop) adoptEdition(t *table) {
	if l.publisher == nil {
		return
	}
	t.edition = l.publisher.Edition(t.Name)
	if t.progress.Version != t.Table.Version {
		t.state.Note, t.progress.Tally, t.announced = t.edition.Note, contract.Tally{}, false
		// The fault was the last edition's.
		t.fault, t.failures = nil, 0
	}
}

// announceApplied tells the publisher of each edition that the ledger now has.
func (l *loop) announceApplied(ctx context.Context) error {
	if l.publisher == nil {
		return nil
	}
	for _, t := range l.tables {
		if t.announced || t.progress.Stale || t.codec == nil {
			continue
		}
		if err := l.commit(ctx); err != nil {
			return err
		}
		if err := l.publisher.Applied(ctx, t.Name, t.progress.Tally); err != nil {
			return err
		}
		t.edition, t.announced = l.publisher.Edition(t.Name), true
	}
	return nil
}

// tally counts a change that an edition makes.
func (l *loop) tally(t *table, op byte) {
	switch {
	case l.publisher == nil:
	case op == 'u':
		t.progress.Tally.Changed++
	case op == 'd':
		t.progress.Tally.Removed++
	default:
		t.progress.Tally.Added++
	}
}

// checkGone holds a table that only its lost file could make whole.
func (t *table) checkGone(k *look) error {
	if !t.edition.Gone {
		return nil
	}
	rekeyed := false
	for _, span := range k.retiring {
		if _, _, err := t.rows.Walk(span, func(rowstore.Place, rowstore.Row) (bool, error) { rekeyed = true; return false, nil }); err != nil {
			return err
		}
	}
	if rekeyed || t.rows.Rows < t.Table.Rows {
		return heldError{errors.New("it must be made again from its file, which is no longer kept; import or fetch that again")}
	}
	return nil
}

// sweepSpan returns the rows that a finished scan may have left behind. Other parts are walked
// only when they may need another schema, or a table would cost more with each fetch.
func (t *table) sweepSpan() rowstore.Span {
	if t.edition.Part != "" && !t.edition.Gone && t.progress.Swept == t.codec.ValueID() {
		return t.rows.Beginning(t.codec.KeyID(), []byte(t.edition.Part))
	}
	return t.rows.Under(t.codec.KeyID())
}

// sweepRow deletes a row that a scan did not give, unless it is one that the scan does not speak for.
func (l *loop) sweepRow(ctx context.Context, k *look, place rowstore.Place, row rowstore.Row) error {
	t := k.table
	stays := t.edition.Gone || t.edition.Part != "" && !t.rows.Beginning(t.codec.KeyID(), []byte(t.edition.Part)).Has(place)
	if !stays || len(k.retiring) > 0 {
		return l.remove(ctx, t, place, row, schemas.Origin{})
	}
	image, retyped, err := l.currentImage(ctx, t, row)
	if err != nil || !retyped {
		return err
	}
	return l.replace(ctx, t, place, row, image, image, schemas.Origin{})
}
