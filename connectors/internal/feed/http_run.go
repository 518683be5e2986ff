package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/fetch"
)

// slotSlack is how late a fetch may start and still count as on time, so that small delays do not add up.
const slotSlack = time.Second

// A run is one fetch or rerun under way.
type run struct {
	*httpSource
	started time.Time
	trigger string
	permit  definition.Permit
	// after becomes the source's standing once the run has an outcome.
	after standing
}

func (h *httpSource) fetch(ctx context.Context, trigger string, ticket int64, now time.Time) (err error) {
	r := run{httpSource: h, started: now, trigger: trigger, after: h.standing}
	r.after.Request, r.after.Ticket, r.after.Fetches, r.after.Slot = requestOf(h.source), ticket, h.source.Demand.Number, now
	if due := h.due(); trigger == bySchedule && now.Sub(due) < slotSlack {
		r.after.Slot = due
	}
	var o *Original
	var known arrival
	switch {
	case trigger == byFetch && now.Before(h.source.Demand.Expires):
		r.permit = h.source.Demand.Permit
	case (trigger == byFirst || trigger == byUpdate) && (ticket == 0 || ticket == h.standing.Ticket):
		o = h.checked.take(h.source.Name, r.after.Request)
	case h.isCurrent() && h.standing.Request == r.after.Request:
		known = h.standing.Known
	}
	if o == nil {
		if o, err = h.download(ctx, h.source, known); err != nil {
			r.after.Unreached = true
			return r.fail(ctx, err)
		}
	}
	r.after.Unreached, r.after.Reading = false, fingerprint(h.source.Reading)
	if o != nil && (!h.isCurrent() || o.Digest != h.edition.File.Digest || r.permit.NewColumns) {
		return r.take(ctx, o)
	}
	if o != nil {
		known = o.arrival
		o.Close()
	}
	r.pass(known, now)
	return r.end(ctx, newRun(now, trigger, contract.Unchanged))
}

// isCurrent reports whether the edition is what its file would give today.
func (h *httpSource) isCurrent() bool {
	return h.edition != nil && !h.gone && h.edition.Owner == h.source.ID && h.edition.reads(h.source.Reading)
}

// lastFile returns the last file that was fetched, whether it passed or not.
func (h *httpSource) lastFile(ctx context.Context) (*Original, error) {
	switch {
	case h.standing.Refused != nil:
		return h.load(ctx, *h.standing.Refused)
	case h.edition != nil:
		return h.load(ctx, h.edition.File)
	}
	return nil, errGone
}

// rerun reads the last file under the present options.
func (h *httpSource) rerun(ctx context.Context, now time.Time) error {
	o, err := h.lastFile(ctx)
	if errors.Is(err, errGone) {
		h.standing.Reading = fingerprint(h.source.Reading)
		return h.fetch(ctx, byUpdate, h.standing.Ticket, now)
	} else if err != nil {
		return err
	}
	r := run{httpSource: h, started: now, trigger: byRerun, after: h.standing}
	r.after.Reading = fingerprint(h.source.Reading)
	return r.take(ctx, o)
}

func (h *httpSource) candidate(o *Original, permit definition.Permit, deleteCure string) candidate {
	permit.MassDelete = permit.MassDelete || h.source.AllowMassDelete
	if e := h.edition; e != nil && (e.Owner != h.source.ID || h.standing.Known.Address != o.Address && h.standing.Request != o.Request) {
		// Whoever points a source at another URL means the columns to follow. A new header or parameter may just be wrong.
		permit.NewColumns = true
	}
	return candidate{
		dir: h.dir, original: o, reading: h.source.Reading, permit: permit,
		earlier: h.edition, openEarlier: h.openMaterial, deleteCure: deleteCure,
	}
}

// take makes a file the next edition, or notes why not. It closes the file.
func (r *run) take(ctx context.Context, o *Original) error {
	if r.edition != nil && o.Digest == r.edition.File.Digest {
		// An appending table has these rows already, under that time.
		o.Time = r.edition.File.Time
	}
	e, made, err := r.candidate(o, r.permit, fmt.Sprintf("run `datasponge source fetch %s --allow-mass-delete`", r.source.Name)).examine(ctx)
	defer made.takeOver(o)
	if isFault(err) {
		return r.refuse(ctx, o, err)
	} else if err != nil {
		return err
	}
	if e.File, err = r.keep(ctx, o, takenShelf); err != nil {
		made.close()
		return err
	}
	e.Owner, e.Started, e.Trigger, e.Fetches = r.source.ID, r.started, r.trigger, r.after.Fetches
	r.material.close()
	r.edition, r.material, r.gone, r.inLedger = e, made, false, false
	if r.trigger != byRerun {
		r.pass(o.arrival, r.started)
	} else if r.after.Refused = nil; !r.after.Unreached {
		r.pass(o.arrival, clock.Later(o.Time, r.after.CurrentAt))
	} else {
		r.after.Known = o.arrival
	}
	// The run is recorded once the ledger has its rows.
	r.standing = r.after
	return nil
}

// pass notes that the edition has what the server had at a time.
func (r *run) pass(known arrival, at time.Time) {
	s := r.after
	r.after = standing{Request: s.Request, Reading: s.Reading, Ticket: s.Ticket, Fetches: s.Fetches, Slot: s.Slot, CurrentAt: at.UTC(), Known: known}
}

// refuse keeps a file that did not pass, for a corrected transform or option.
func (r *run) refuse(ctx context.Context, o *Original, fault error) error {
	if last := r.after.Refused; last == nil || last.Digest != o.Digest {
		refused, err := r.keep(ctx, o, refusedShelf)
		if err != nil {
			return err
		}
		r.after.Refused = &refused
		r.tidy(ctx, refusedShelf, refused.Span)
	}
	return r.fail(ctx, fault)
}

func (r *run) fail(ctx context.Context, cause error) error {
	if !isFault(cause) || ctx.Err() != nil {
		return cause
	}
	failed := newRun(r.started, r.trigger, contract.Failed)
	failed.Fault = asRefusal(cause, isDiscreet(r.source, r.name, nil)).Error()
	s := &r.after
	if s.Fault != failed.Fault {
		r.publisher.lake.Logger().Warn("a fetch failed, and changed nothing", "source", r.source.Name, "error", failed.Fault)
	}
	s.Fault, s.Failures, s.NotBefore = failed.Fault, s.Failures+1, time.Time{}
	if refusal, remote := errors.AsType[*fetch.Error](cause); remote {
		s.NotBefore = refusal.RetryAt
	}
	s.RetryAt = clock.Later(r.schedule.Retry(s.Failures, time.Now()), s.NotBefore)
	return r.end(ctx, failed)
}

// end records a run that made no edition.
func (r *run) end(ctx context.Context, ended contract.Run) error {
	if ended.Fetches = r.after.Fetches; r.edition != nil {
		if ended.Edition = r.edition.ID; ended.Outcome == contract.Unchanged {
			ended.Rows = r.edition.Layout.Rows
		}
	}
	if err := r.record(ctx, record{ended, r.after}); err != nil {
		return err
	}
	r.last, r.standing = record{ended, r.after}, r.after
	return nil
}
