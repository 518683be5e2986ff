package route

import (
	"context"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/streams"
)

const (
	// quietMarkPace is how often the bookmark is saved of a route that has passed over events, and sent none.
	quietMarkPace = 30 * time.Second
	// reportPacePerRoute spaces a route's reports on a node that has many.
	reportPacePerRoute = 20 * time.Millisecond
	leastReportPace    = 500 * time.Millisecond
)

// A bookmark is a stored format.
type bookmark struct {
	Places places `json:"places"`
	Counts Counts `json:"counts"`
}

type report struct {
	Revision string `json:"revision"`
	Counts   Counts `json:"counts"`
	Lag      int64  `json:"lag,omitempty"`
	Fault    string `json:"fault,omitempty"`
	Warning  string `json:"warning,omitempty"`
}

// Run delivers for every route until ctx ends.
func (r *Routes) Run(ctx context.Context) {
	var looking sync.WaitGroup
	defer looking.Wait()
	looking.Go(func() { r.lookout.run(ctx) })
	streams.Supervise(ctx, r.links.Lake, func() map[string]definition {
		byName := map[string]definition{}
		for _, stored := range r.defined.All() {
			if !stored.isListened() {
				byName[stored.Name] = stored
			}
		}
		return byName
	}, r.work, r.cleanUp)
}

func (r *Routes) work(ctx context.Context, d definition) {
	r.board.Work(ctx, d.Name, func(ctx context.Context, reporter *streams.Reporter[report]) error {
		return r.deliver(ctx, d, reporter)
	}, func(err error) report {
		last, _ := r.board.Report(d.Name)
		return report{Revision: d.Revision, Counts: last.Counts, Lag: last.Lag, Fault: err.Error()}
	})
}

func (r *Routes) cleanUp(ctx context.Context, d definition) {
	r.events.DeletePartialMatch(map[string]string{"route": d.Name})
	defined := func() bool { stored, exists := r.defined.Get(d.Name); return exists && !stored.isListened() }
	if err := r.board.Retire(ctx, d.Name, defined, func() error { return r.links.Forget(ctx, d.ID) }); err != nil && ctx.Err() == nil {
		r.links.Lake.Logger().Warn("cannot clean up after a removed route", "route", d.Name, "error", err)
	}
}

// A delivery is one run of a route's job.
type delivery struct {
	*reader
	sender   *sender
	reporter *streams.Reporter[report]
	fault    string
	// counted is what the metrics have.
	counted          Counts
	reported, marked time.Time
}

func (r *Routes) deliver(ctx context.Context, d definition, reporter *streams.Reporter[report]) (err error) {
	var stored bookmark
	if err := r.links.Lake.Bookmark(ctx, d.ID, &stored); err != nil {
		return err
	}
	job := &delivery{reporter: reporter, counted: stored.Counts, marked: time.Now()}
	if job.reader, err = r.newReader(d, stored.Places); err != nil {
		return err
	}
	job.counts = stored.Counts
	if job.sender, err = r.newSender(d, job.failed); err != nil {
		return err
	}
	defer job.sender.close()
	defer r.lookout.join()()
	if d.Paused {
		return job.watch(ctx)
	}
	defer func() {
		job.mark()
		r.links.SaveAtEnd(ctx)
	}()
	return job.run(ctx)
}

// watch keeps the lag of a paused route current.
func (j *delivery) watch(ctx context.Context) error {
	for {
		now := j.lookout.layout()
		j.choose(now)
		j.report()
		clock.Sleep(ctx, j.reportPace())
		select {
		case <-now.outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (j *delivery) reportPace() time.Duration {
	return max(leastReportPace, time.Duration(j.lookout.readers.Load())*reportPacePerRoute)
}

func (j *delivery) run(ctx context.Context) error {
	due := time.NewTimer(0)
	defer due.Stop()
	for waiting := true; ; {
		sent := false
		idle, err := j.step(ctx, func(found []match) error {
			sent = true
			return j.send(ctx, found)
		})
		if err != nil {
			return err
		}
		if sent || idle == nil && time.Since(j.marked) >= quietMarkPace {
			j.mark()
		}
		if idle == nil {
			if idle = closed; !waiting {
				waiting = true
				due.Reset(j.reportPace() - time.Since(j.reported))
			}
		}
		select {
		case <-idle:
		case <-due.C:
			waiting = false
			j.report()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var closed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (j *delivery) send(ctx context.Context, found []match) error {
	messages := make([]channel.Message, len(found))
	for i, next := range found {
		messages[i] = j.sender.message(j.stamped(next.event), next.input)
	}
	sent, err := j.sender.sendAll(ctx, messages)
	j.counts.Sent += sent
	j.events.WithLabelValues(j.Name, "sent").Add(float64(sent))
	if err != nil {
		return err
	}
	if dead := int64(len(found)) - sent; dead > 0 {
		j.events.WithLabelValues(j.Name, "dead").Add(float64(dead))
	}
	if j.fault != "" && !j.sender.isFailing() {
		j.fault = ""
		j.report()
	}
	return nil
}

func (j *delivery) failed(err error) {
	if j.fault == "" {
		j.links.Lake.Logger().Warn("a route's target fails, and is tried again", "route", j.Name, "error", err)
	}
	j.fault = err.Error()
	j.report()
}

func (j *delivery) mark() {
	j.links.Mark(j.ID, bookmark{j.places.clone(), j.counts})
	j.marked = time.Now()
}

func (j *delivery) report() {
	for outcome, more := range map[string]int64{"missing": j.counts.Missing - j.counted.Missing, "error": j.counts.Errors - j.counted.Errors, "loop": j.counts.Loops - j.counted.Loops} {
		if more > 0 {
			j.events.WithLabelValues(j.Name, outcome).Add(float64(more))
		}
	}
	next := report{Revision: j.Revision, Counts: j.counts, Lag: j.lag(), Fault: j.fault}
	if j.ruleFault != "" {
		next.Warning = "a rule has failed, and so did not hold: " + j.ruleFault
	} else if j.restored {
		next.Warning = "it goes on from the restore, so what the lost lake had not yet delivered is not sent"
	}
	j.reporter.Report(next)
	j.counted, j.reported = j.counts, time.Now()
}
