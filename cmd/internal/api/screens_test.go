package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

func TestWhyATileIsStale(t *testing.T) {
	now := time.Now()
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	for name, c := range map[string]struct {
		state, interval string
		lag             float64
		table           connectors.TableStatus
		want            string
	}{
		"current":           {state: "running", lag: 59, table: connectors.TableStatus{CurrentAt: ago(time.Minute)}},
		"held":              {state: "held", want: "its view is held"},
		"behind":            {state: "rebuilding", lag: 90, want: "its view is 1m30s behind"},
		"source hangs":      {state: "running", table: connectors.TableStatus{CurrentAt: ago(2 * time.Minute)}, want: "its source was last read 2m0s ago"},
		"source is not due": {state: "running", interval: "10m", table: connectors.TableStatus{CurrentAt: ago(10 * time.Minute)}},
		"import":            {state: "running", table: connectors.TableStatus{CurrentAt: ago(99 * time.Hour), LastRun: &connectors.Run{}}},
		"fetch is overdue": {state: "running", want: "its source was last read 3h0m0s ago",
			table: connectors.TableStatus{CurrentAt: ago(3 * time.Hour), LastRun: &connectors.Run{}, NextRun: ago(2 * time.Hour)}},
	} {
		c.table.Name = "orders"
		unread := connectors.TableStatus{Name: "unread", CurrentAt: ago(99 * time.Hour)}
		source := connectors.Status{Name: "shop", Options: connectors.Options{Interval: c.interval}, Tables: []connectors.TableStatus{unread, c.table}}
		view := views.Status{State: c.state, LagSeconds: c.lag, Inputs: map[string][]string{"shop": {"orders"}}}
		assert.Equal(t, c.want, whyStale(view, []connectors.Status{source}, time.Minute, now), name)
	}
}
