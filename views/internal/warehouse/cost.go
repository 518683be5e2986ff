package warehouse

import (
	"slices"
	"time"
)

// limits say when a batch is too small for its cost to be worth a thought.
type limits struct {
	// Up to this many records, or rows in all inputs, the choice of strategy does not matter.
	records, rows int64
	// trial is the shortest time that is worth giving to a delta. Planning its statements takes as long.
	trial time.Duration
	// patience is the least time that any other delta gets before it is cut short.
	patience time.Duration
}

var usualLimits = limits{records: 5000, rows: 5000, trial: 10 * time.Millisecond, patience: 5 * time.Second}

const (
	// A change costs a delta about as much as this many rows cost a run in full.
	rowsPerChange = 10
	// A self-join pairs a batch's changes with each other, and this many pairs cost as much as a row.
	pairsPerRow = 100
	// A change to one row in this many of an input may reach so many rows of the others that a run in full is cheaper.
	wideShare = 50
	// briefTrial divides the query's time into one that only a batch with little effect will meet.
	briefTrial = 8
)

// costs are what earlier batches have shown.
type costs struct {
	// FullTime is how long it last took to compute the state and the result, and FullRows the inputs' rows then.
	FullTime time.Duration `json:"full_time"`
	FullRows int64         `json:"full_rows,omitempty"`
	// QueryTime and QueryRows are the same for the result alone. They are 0 until that has been needed.
	QueryTime time.Duration `json:"query_time,omitempty"`
	QueryRows int64         `json:"query_rows,omitempty"`
	// Costly lists the inputs for which a delta has taken longer than the query.
	Costly []int `json:"costly,omitempty"`
	// Behind is the time spent on the result alone since the stages were left behind, if they were.
	Behind time.Duration `json:"behind,omitempty"`
}

func (p *progress) totalRows() (rows int64) {
	for _, count := range p.Rows {
		rows += count
	}
	return rows
}

// A forecast says how a batch is best applied.
type forecast struct {
	// full is true if the query is expected to be cheaper than a delta.
	full bool
	// wide lists the inputs of which the batch changes a large share. What that costs cannot be told from
	// the records: one nation may have no customer, or all of them. So the delta is given a trial, if there are any.
	wide  []int
	trial time.Duration
}

func (a *applier) forecast(spans []span, records int64) (f forecast) {
	p, small, rows := &a.progress, a.prog.limits, a.progress.totalRows()
	if records > small.records && (records*rowsPerChange > rows || a.prog.selfJoins && records*records/pairsPerRow > rows) {
		return forecast{full: true}
	}
	for i, s := range spans {
		// A change to most of the view's rows has no others to reach.
		if size := s.size(); size > 0 && size*wideShare > p.Rows[i] && rows > small.rows && 2*p.Rows[i] < rows {
			f.wide = append(f.wide, i)
		}
	}
	if len(f.wide) == 0 {
		return f
	}
	grown := func(took time.Duration, then int64) time.Duration {
		return time.Duration(float64(took) * max(1, float64(rows)/float64(max(then, small.rows, 1))))
	}
	switch {
	case p.Behind > 0:
		// Catching up is put off until that has cost as much as catching up does.
		f.full = p.Behind < grown(p.FullTime, p.FullRows)
	case p.QueryTime == 0:
		f.trial = max(grown(p.FullTime, p.FullRows)/briefTrial, small.trial)
	case slices.ContainsFunc(f.wide, func(input int) bool { return slices.Contains(p.Costly, input) }):
		f.trial = grown(p.QueryTime, p.QueryRows) / briefTrial
		f.full = f.trial < small.trial
	default:
		f.trial = max(grown(p.QueryTime, p.QueryRows), small.trial)
	}
	return f
}

// noteLostTrial remembers the inputs of a delta that was cut short, if it had as long as the query takes.
func (c *costs) noteLostTrial(f forecast) {
	for _, input := range f.wide {
		if c.QueryTime > 0 && !slices.Contains(c.Costly, input) {
			c.Costly = append(c.Costly, input)
		}
	}
}
