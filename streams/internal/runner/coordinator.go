package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const (
	// inspectPace is how often the topics are checked, and the loop is trimmed.
	inspectPace = 30 * time.Second
	// stallTime is how long reading may stand still before we ask Kafka if anything is left to read.
	stallTime = 500 * time.Millisecond
)

// A coordinator turns the partitions' marks into checkpoints, reports and answers.
type coordinator struct {
	*run
	committed []mark
	// read, newest and skipped have an offset for each input and partition. Nothing readable lies before one that is skipped.
	read, newest, skipped [][]int64

	load, request *barrier
	ticket        int64
	trimmed       []int64

	currentAt, lastMove, nextInspection, trimmedAt time.Time
}

// A barrier is passed once all that follows from the inputs up to its ends is in the output.
type barrier struct {
	ends [][]int64
	// sent has the loop's ends as they were when the inputs had been read.
	sent []int64
}

func newCoordinator(r *run) *coordinator {
	c := &coordinator{run: r, currentAt: r.lastMarked(r.marks.all()), lastMove: time.Now(), trimmedAt: time.Now(), trimmed: make([]int64, r.Partitions)}
	for range r.inputs {
		c.skipped = append(c.skipped, make([]int64, r.Partitions))
	}
	return c
}

func (c *coordinator) coordinate(ctx context.Context) error {
	for {
		changed, moved := c.Lake.Changed(), c.marks.moved.Changed()
		if err := c.step(ctx); err != nil {
			return err
		}
		pause := time.Until(c.nextInspection)
		if !covers(c.read, c.newest) {
			pause = stallTime
		}
		if _, unanswered := c.Unanswered(); unanswered && c.request == nil {
			pause = 0
		}
		select {
		case <-changed:
		case <-moved:
			c.lastMove = time.Now()
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *coordinator) step(ctx context.Context) error {
	ticket, asked := c.Unanswered()
	asked = asked && c.request == nil
	for _, in := range c.inputs {
		if asked {
			if err := in.history.Sync(ctx); err != nil {
				return err
			}
		}
	}
	if err := c.look(ctx); err != nil {
		return err
	}
	if asked {
		c.request, c.ticket, c.nextInspection = &barrier{ends: c.newest}, ticket, time.Time{}
	}
	if err := c.inspect(ctx); err != nil {
		return err
	}
	if c.load == nil && !c.Loaded && c.inputsAreLoaded() {
		// The tables may have moved on since look, and their loads may have ended only then.
		if err := c.look(ctx); err != nil {
			return err
		}
		c.load = &barrier{ends: c.newest}
	}
	c.Loaded = c.Loaded || c.passes(c.load)

	state, ends := c.state(), make([]int64, c.Partitions)
	for number, mark := range c.committed {
		ends[number] = mark.Output
	}
	if err := c.publish(ctx, ends, state.Loaded && state.Fault == ""); err != nil {
		return err
	}
	if c.Loaded && c.passes(c.request) {
		c.request = nil
		c.Report(c.ticket, state)
	} else {
		c.Report(0, state)
	}
	return nil
}

// look reads how far the ledger and the partitions are.
func (c *coordinator) look(ctx context.Context) error {
	c.committed, c.read, c.newest = c.marks.all(), nil, nil
	stalled := time.Since(c.lastMove) >= stallTime
	for i, in := range c.inputs {
		table, err := in.newest()
		if err != nil {
			return err
		}
		read := make([]int64, c.Partitions)
		for number, mark := range c.committed {
			read[number] = max(mark.Read[table.Topic], c.skipped[i][number])
			if stalled && read[number] < table.Ends[number] {
				c.lastMove = time.Now()
				// If a record is there, the workers are only slow, and the other partitions can wait.
				if stalled, err = c.isGap(ctx, table, number, read[number]); err != nil {
					return err
				}
				if stalled {
					read[number], c.skipped[i][number] = table.Ends[number], table.Ends[number]
				}
			}
		}
		c.read, c.newest = append(c.read, read), append(c.newest, table.Ends)
	}
	return nil
}

// isGap reports whether compaction has left a partition no record from that offset to its end.
func (c *coordinator) isGap(ctx context.Context, table checkpoint.Table, number int, from int64) (bool, error) {
	found, err := c.Cluster.HasRecord(ctx, table.Topic, table.Epoch, int32(number), from, table.Ends[number])
	return !found && err == nil, err
}

func (c *coordinator) inputsAreLoaded() bool {
	return !slices.ContainsFunc(c.inputs, func(in input) bool {
		_, found := in.history.Find([]string{in.name}, func(at checkpoint.Checkpoint) bool {
			table := at.Tables[in.name]
			return table.Consistent && table.Epoch == in.planned.Epoch && table.ValueSchema == in.planned.ValueSchema && table.KeySchema == in.planned.KeySchema
		})
		return !found
	})
}

func covers(have, want [][]int64) bool {
	return slices.EqualFunc(have, want, func(have, want []int64) bool {
		return slices.EqualFunc(have, want, func(have, want int64) bool { return have >= want })
	})
}

func (c *coordinator) passes(b *barrier) bool {
	if b == nil || !covers(c.read, b.ends) {
		return false
	}
	if b.sent == nil {
		b.sent = make([]int64, c.Partitions)
		for _, mark := range c.committed {
			for to, end := range mark.Sent {
				b.sent[to] = max(b.sent[to], end)
			}
		}
	}
	return slices.EqualFunc(c.committed, b.sent, func(m mark, sent int64) bool { return m.Settled >= sent })
}

// inspect makes sure that the generation has its topics, and frees the loop's messages that have been read.
func (c *coordinator) inspect(ctx context.Context) error {
	if time.Now().Before(c.nextInspection) {
		return nil
	}
	c.nextInspection = time.Now().Add(inspectPace)
	if whole, err := c.topicsAreWhole(ctx); err != nil || !whole {
		return cmp.Or(err, errReplan)
	}
	if err := c.checkpoints.Check(ctx); errors.Is(err, kafka.ErrNoTopic) {
		return errReplan
	} else if err != nil {
		return err
	}
	loop, read := c.topic(loopTopic), make([]int64, c.Partitions)
	for number, mark := range c.committed {
		read[number] = mark.Read[loop]
	}
	if time.Since(c.trimmedAt) < inspectPace || slices.Equal(read, c.trimmed) {
		return nil
	}
	c.trimmed, c.trimmedAt = read, time.Now()
	return c.Cluster.Trim(ctx, loop, read)
}

func (c *coordinator) state() State {
	state := State{Loaded: c.Loaded, Rebuild: c.Rebuild}
	var read, total int64
	for i, table := range c.program.Tables {
		state.Tables = append(state.Tables, TableRead{table.Source, table.Name, c.read[i]})
		for number, end := range c.newest[i] {
			read, total = read+min(c.read[i][number], end), total+end
		}
	}
	if marked := c.lastMarked(c.committed); read == total && marked.After(c.currentAt) {
		c.currentAt = marked
	}
	state.Progress, state.CurrentAt = float64(read)/float64(max(total, 1)), c.currentAt
	for _, mark := range c.committed {
		// A load passes through states that never were, such as an order without its customer.
		if c.Loaded {
			state.Fault = cmp.Or(state.Fault, mark.Fault)
		}
	}
	return state
}
