package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/archive"
	"github.com/data-sponge/datasponge/streams/internal/clock"
)

// archiveJob is the name of the one job on the archive's board.
const archiveJob = "archive"

// An Archive is a lake's past: the files that keep what compaction forgets, and all that is read from them.
type Archive struct {
	lake *Lake
	// address is nil for a lake that writes no archive.
	address   *archive.Address
	board     Board[archiveReport]
	histories Board[historyReport]
	restoring sync.Mutex
}

type archiveReport struct {
	// CurrentAt is a time by which all that had been captured is archived, but for the sources in Faults.
	CurrentAt time.Time `json:"current_at,omitzero"`
	// Sequences has each source's last archived change, and Times when its checkpoint was written.
	Sequences map[string]int64     `json:"sequences,omitempty"`
	Times     map[string]time.Time `json:"times,omitempty"`
	Faults    map[string]string    `json:"faults,omitempty"`
	Gaps      []archive.Gap        `json:"gaps,omitempty"`
	Fault     string               `json:"fault,omitempty"`
	// Manifest is the number of the last round.
	Manifest int64 `json:"manifest,omitempty"`
}

func newArchive(lake *Lake) (*Archive, error) {
	a := &Archive{lake: lake, board: NewBoard[archiveReport](lake, "archive"), histories: NewBoard[historyReport](lake, "history")}
	if lake.config.ArchiveURL != "" {
		address, err := archive.ParseAddress(lake.config.ArchiveURL)
		if err != nil {
			return nil, fmt.Errorf("%w: --archive: %w", ErrUnusable, err)
		}
		a.address = &address
	}
	return a, nil
}

// Archive returns the lake's past. Without Config.ArchiveURL that reaches only as far back as the ledger.
func (l *Lake) Archive() *Archive { return l.archive }

// Run writes the archive and the history tables until ctx ends.
func (a *Archive) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() { a.runHistories(ctx) })
	if a.address == nil {
		return
	}
	board := a.board
	board.Help = a.standBy
	board.Work(ctx, archiveJob, a.work, func(err error) archiveReport {
		last, _ := a.board.Report(archiveJob)
		last.Fault = err.Error()
		return last
	})
}

// standBy fails if this node could not go on with the archive that another is writing.
func (a *Archive) standBy(ctx context.Context) error {
	var report archiveReport
	if err := a.lake.Await(ctx, func() (bool, error) { report, _ = a.board.Report(archiveJob); return report.Manifest > 0, nil }); err != nil {
		return err
	}
	bucket, err := a.address.Open(ctx, false)
	if err != nil {
		return fmt.Errorf("%w; %s", err, sharedArchiveCure)
	}
	defer bucket.Close()
	for {
		if found, err := bucket.HasManifest(ctx, report.Manifest); err != nil {
			return err
		} else if !found {
			return fmt.Errorf("it does not see the files that another node has written to %s; %s", a.address, sharedArchiveCure)
		}
		if !clock.Sleep(ctx, time.Minute) {
			return ctx.Err()
		}
		report, _ = a.board.Report(archiveJob)
	}
}

const sharedArchiveCure = "all nodes need the same bucket, or a folder that they share"

func (a *Archive) withCopier(ctx context.Context, use func(*archive.Copier) error) error {
	bucket, err := a.address.Open(ctx, true)
	if err != nil {
		return err
	}
	defer bucket.Close()
	copier, err := archive.NewCopier(ctx, bucket, archive.Config{
		Lake: a.lake, Cluster: a.lake.cluster, Names: a.lake.names, Keep: a.lake.ledgerCompaction(), Origin: a.lake.origin, Sources: a.lake.Ledgers,
	})
	if err != nil {
		return err
	}
	return use(copier)
}

func (a *Archive) work(ctx context.Context, reporter *Reporter[archiveReport]) error {
	// Copying must stay well ahead of compaction, whatever was asked for.
	interval := max(min(cmp.Or(a.lake.config.ArchiveInterval, time.Minute), a.lake.identity.CompactionLag/8), 100*time.Millisecond)
	return a.withCopier(ctx, func(copier *archive.Copier) error {
		for {
			ticket, _ := reporter.Unanswered()
			report, err := a.catchUp(ctx, copier, reporter.Report)
			if err != nil {
				return err
			}
			reporter.Answer(ticket, report)
			resting, wake := context.WithTimeout(ctx, interval)
			_ = a.lake.Await(resting, func() (bool, error) {
				_, asked := reporter.Unanswered()
				return asked || a.hasFullRound(report), nil
			})
			if wake(); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	})
}

// hasFullRound keeps the backlog small during a load, so that a stop has little left to copy.
func (a *Archive) hasFullRound(report archiveReport) bool {
	return slices.ContainsFunc(a.lake.Ledgers(), func(source string) bool {
		return report.Faults[source] == "" && a.lake.History(source).mirror.Sequence()-report.Sequences[source] >= archive.RoundChanges
	})
}

// catchUp copies all that the lake has now, and tells progress of each round before the last.
func (a *Archive) catchUp(ctx context.Context, copier *archive.Copier, progress func(archiveReport)) (archiveReport, error) {
	started := time.Now().UTC()
	for {
		faults, reached, err := copier.Copy(ctx)
		if err != nil {
			return archiveReport{}, err
		}
		report := archiveReport{Manifest: copier.State.Number, CurrentAt: reached, Sequences: map[string]int64{}, Times: map[string]time.Time{}, Faults: faults, Gaps: slices.Clone(copier.State.Gaps)}
		for source, total := range copier.State.Sources {
			report.Sequences[source], report.Times[source] = total.Sequence, total.Time
		}
		if !reached.Before(started) {
			return report, nil
		}
		progress(report)
	}
}

// CatchUp returns once the archive, if there is one, has all that the ledger has of a source.
func (a *Archive) CatchUp(ctx context.Context, source string) error {
	if a.address == nil {
		return nil
	}
	if err := a.board.Ask(ctx, []string{archiveJob}, func(_ string, answer archiveReport) error { return answer.failure(source) }); err != nil {
		return fmt.Errorf("the archive is not up to date: %w", err)
	}
	return nil
}

// Complete copies what is left, for a node that has left the lake, unless others are there to do so.
func (a *Archive) Complete(ctx context.Context) error {
	if a.address == nil {
		return nil
	}
	if others, err := a.lake.Nodes(ctx); err == nil && slices.ContainsFunc(others, func(n Node) bool { return n.Name != a.lake.Node() }) {
		return nil
	}
	return a.withCopier(ctx, func(copier *archive.Copier) error {
		report, err := a.catchUp(ctx, copier, func(archiveReport) {})
		return errors.Join(err, report.failure(slices.Sorted(maps.Keys(report.Faults))...))
	})
}

// failure says what keeps the archive from having one of those sources.
func (r archiveReport) failure(sources ...string) error {
	if r.Fault != "" {
		return errors.New(r.Fault)
	}
	for _, source := range sources {
		if fault := r.Faults[source]; fault != "" {
			return fmt.Errorf("source %s cannot be archived: %s", source, fault)
		}
	}
	return nil
}

// An ArchiveStatus says how far the archive is.
type ArchiveStatus struct {
	URL        string   `json:"url,omitempty" doc:"Empty if the lake writes no archive"`
	LagChanges int64    `json:"lag_changes" doc:"Changes that are captured and not yet archived"`
	LagSeconds float64  `json:"lag_seconds" doc:"Age of the oldest of them, at most"`
	Gaps       []string `json:"gaps,omitempty" doc:"The last 20 stretches of changes that the archive lacks for good"`
	Warning    string   `json:"warning,omitempty"`
	Fault      string   `json:"fault,omitempty" doc:"The cause and the cure"`
}

// Status works the lag out from the ledger, so that it keeps growing while the archive is held.
func (a *Archive) Status() (status ArchiveStatus) {
	if a.lake.Restoring() {
		status.Fault = fmt.Sprintf("a restore from %s has not finished; unless it is still running, run `datasponge restore` again", a.lake.restoration().From)
	}
	if a.address == nil {
		return status
	}
	status.URL = a.address.String()
	report, _ := a.board.Report(archiveJob)
	if err := report.failure(a.lake.Ledgers()...); err != nil && status.Fault == "" {
		status.Fault = err.Error()
	}
	for _, gap := range report.Gaps {
		status.Gaps = append(status.Gaps, gap.String())
	}
	for _, source := range a.lake.Ledgers() {
		behind := a.lake.History(source).mirror.Sequence() - report.Sequences[source]
		if behind <= 0 {
			continue
		}
		since := report.CurrentAt
		if report.Faults[source] != "" || since.IsZero() {
			since = cmp.Or(report.Times[source], a.lake.opened)
		}
		status.LagChanges, status.LagSeconds = status.LagChanges+behind, max(status.LagSeconds, time.Since(since).Seconds())
	}
	if limit := a.lake.identity.CompactionLag; status.LagSeconds > limit.Seconds()/4 {
		status.Warning = fmt.Sprintf("the archive is %s behind, and after %s compaction removes changes that it will then lack for good; mend its fault, or give it a faster store",
			time.Duration(status.LagSeconds*float64(time.Second)).Round(time.Second), limit)
	}
	return status
}
