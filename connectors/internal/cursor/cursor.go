// Package cursor works out which rows a poll must read so that it misses none.
//
// A row's stamp is set before its transaction commits. Say that a poll at 10:00:05 sees a row
// stamped 10:00:04, while another stamped 10:00:01 is still uncommitted. Going on from 10:00:04
// would lose it. So a poll starts an overlap earlier, and once a transaction that an earlier
// poll found open has ended, it starts where it would have before that transaction began.
package cursor

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

const (
	// beginning is before every stamp and count.
	beginning = math.MinInt64
	// Local time repeats an hour when daylight saving ends.
	daylightShift = time.Hour
	furthestWest  = 12 * time.Hour
	stampLayout   = "2006-01-02 15:04:05.999999"
)

// A Mark is a place in both cursor columns.
type Mark struct {
	// Stamp is in microseconds since 1970, with a local time read as if it were UTC.
	Stamp int64 `json:"stamp"`
	Count int64 `json:"count"`
}

var start = Mark{beginning, beginning}

func (m Mark) earliest(other Mark) Mark {
	return Mark{min(m.Stamp, other.Stamp), min(m.Count, other.Count)}
}

func (m Mark) latest(other Mark) Mark {
	return Mark{max(m.Stamp, other.Stamp), max(m.Count, other.Count)}
}

// A Cursor is where polling of one table stands. An older cursor is always safe to use.
type Cursor struct {
	// From is where the next poll starts: at this stamp, and after this count.
	From Mark `json:"from"`
	// Highest is the highest of each column that has been read.
	Highest Mark `json:"highest"`
	// Rising becomes From's count once the overlap has passed since RisingAt.
	Rising   int64     `json:"rising"`
	RisingAt time.Time `json:"rising_at"`
	// Open has, for each transaction that was open, a place before all its rows.
	Open map[string]Mark `json:"open,omitempty"`
}

// Columns are the columns that a table's cursor follows.
type Columns struct {
	stamp, counter     string
	stampAt, counterAt int
	zoned              bool
	overlap            time.Duration
}

// Follow names a table's cursor columns. One of them may be empty.
func Follow(table schemas.Table, stamp, counter string, overlap time.Duration) Columns {
	columns := Columns{stamp: stamp, counter: counter, stampAt: table.Index(stamp), counterAt: table.Index(counter), overlap: overlap}
	columns.zoned = columns.stampAt >= 0 && strings.HasSuffix(table.Columns[columns.stampAt].Type.SQL, " with time zone")
	return columns
}

// Window returns the bounds of a poll that misses nothing. None means the whole table.
// The moment must be read before the poll's rows.
func (c Columns) Window(cursor *Cursor, moment contract.Moment) []contract.Bound {
	return c.bounds(cursor.resumeAt(moment), true)
}

// Beyond returns the bounds of a quick poll, for rows past all that was read. It may miss rows,
// so it must not advance the cursor.
func (c Columns) Beyond(highest Mark) []contract.Bound {
	if highest.Stamp != beginning {
		highest.Stamp++
	}
	return c.bounds(highest, false)
}

func (c Columns) bounds(from Mark, orNull bool) []contract.Bound {
	var bounds []contract.Bound
	if c.stampAt >= 0 {
		stamp := time.UnixMicro(from.Stamp).UTC()
		if from.Stamp == beginning || stamp.Year() < 1 || stamp.Year() > 9999 {
			return nil
		}
		text := stamp.Format(stampLayout)
		if c.zoned {
			text += "+00"
		}
		bounds = append(bounds, contract.Bound{Column: c.stamp, AtLeast: text, OrNull: orNull})
	}
	if c.counterAt >= 0 {
		if from.Count == beginning {
			return nil
		}
		next := min(from.Count, math.MaxInt64-1) + 1
		bounds = append(bounds, contract.Bound{Column: c.counter, AtLeast: strconv.FormatInt(next, 10), OrNull: orNull})
	}
	return bounds
}

func (c *Cursor) resumeAt(moment contract.Moment) Mark {
	if c == nil {
		return start
	}
	from := c.From
	for id, floor := range c.Open {
		if _, stillOpen := moment.Open[id]; !stillOpen {
			from = from.earliest(floor)
		}
	}
	return from
}

// Reached returns the highest place that has been read. The cursor may be nil.
func (c *Cursor) Reached() Mark {
	if c == nil {
		return start
	}
	return c.Highest
}

// Raise returns highest, raised to cover the rows.
func (c Columns) Raise(highest Mark, rows []schemas.Row) Mark {
	var newest []byte
	for _, row := range rows {
		// In these years the text sorts as the time does. Infinity and BC move no cursor.
		if c.stampAt >= 0 {
			if stamp := row[c.stampAt]; len(stamp) > 4 && stamp[4] == '-' && stamp[len(stamp)-1] != 'C' && bytes.Compare(stamp, newest) > 0 {
				newest = stamp
			}
		}
		if c.counterAt >= 0 {
			if count, err := strconv.ParseInt(string(row[c.counterAt]), 10, 64); err == nil {
				highest.Count = max(highest.Count, count)
			}
		}
	}
	if stamp, err := time.Parse(stampLayout, strings.TrimSuffix(string(newest), "+00")); err == nil {
		highest.Stamp = max(highest.Stamp, stamp.UnixMicro())
	}
	return highest
}

// Advance returns the cursor after a poll or scan that began at moment and read up to highest.
// The previous cursor is nil after a first scan.
func (c Columns) Advance(previous *Cursor, moment contract.Moment, highest Mark) *Cursor {
	highest = highest.latest(previous.Reached())
	next := &Cursor{Highest: highest, From: Mark{c.safeStamp(highest.Stamp, moment), highest.Count}, Rising: highest.Count, RisingAt: moment.Now}
	floor := start
	if previous != nil {
		floor, next.From.Count = previous.From, previous.Rising
		if moment.Now.Sub(previous.RisingAt) < c.overlap {
			next.From.Count, next.Rising, next.RisingAt = previous.From.Count, previous.Rising, previous.RisingAt
		}
	}
	for id, renamed := range moment.Open {
		if next.Open == nil {
			next.Open = map[string]Mark{}
		}
		next.Open[id] = floor
		if renamed {
			next.Open[id] = previous.resumeAt(moment)
		}
		if previous != nil {
			if known, found := previous.Open[id]; found {
				next.Open[id] = known
			}
		}
	}
	return next
}

// safeStamp returns a stamp that no later write is expected to fall before. The clock caps it,
// or one row dated next year would hide every write until then.
func (c Columns) safeStamp(newest int64, moment contract.Moment) int64 {
	if newest == beginning {
		return beginning
	}
	utc := moment.Now.UnixMicro()
	if c.zoned {
		return min(newest, utc) - c.overlap.Microseconds()
	}
	// The writers' zone is unknown. It is likely UTC or the source's own, unless a stamp is ahead of both.
	local := utc + moment.Offset.Microseconds()
	safe := min(newest, utc, local)
	if newest > max(utc, local)+c.overlap.Microseconds() {
		safe = utc - furthestWest.Microseconds()
	}
	return safe - (c.overlap + daylightShift).Microseconds()
}
