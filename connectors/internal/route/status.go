package route

import (
	"fmt"
	"slices"
)

// A Status is a route's definition, without its password, and its state.
type Status struct {
	Name string `json:"name"`
	URL  string `json:"url" doc:"Without the password and the parameters"`
	Settings
	State string `json:"state" doc:"starting, running, listening, paused or held"`
	Counts
	LagRecords int64  `json:"lag_records" doc:"Ledger offsets that it has yet to look at"`
	Letters    int    `json:"letters" doc:"Dead letters"`
	Fault      string `json:"fault,omitempty" doc:"The cause and the cure"`
	Warning    string `json:"warning,omitempty"`
}

// Status returns the status of one route.
func (r *Routes) Status(name string) (Status, error) {
	stored, err := r.find(name)
	if err != nil {
		return Status{}, err
	}
	return r.statusOf(stored, survey(r.links.Lake)), nil
}

// List returns the status of every route.
func (r *Routes) List() []Status {
	all, statuses := r.defined.All(), []Status{}
	if len(all) == 0 {
		return statuses
	}
	tables := survey(r.links.Lake)
	for _, stored := range all {
		statuses = append(statuses, r.statusOf(stored, tables))
	}
	return statuses
}

func (r *Routes) statusOf(d definition, tables []table) Status {
	last, _ := r.board.Report(d.Name)
	status := Status{Name: d.Name, URL: d.Link.Shown(), Settings: d.Settings, State: "running", Counts: last.Counts, LagRecords: last.Lag, Letters: r.links.Lake.Letters().Count(d.ID)}
	switch {
	case d.Paused:
		status.State = "paused"
	case d.isListened():
		status.State = "listening"
	case last.Revision != d.Revision:
		status.State = "starting"
	case last.Fault != "":
		status.State, status.Fault = "held", last.Fault
	default:
		status.Warning = last.Warning
	}
	for _, name := range d.From {
		if !slices.ContainsFunc(tables, func(t table) bool { return !t.state.Dropped && matches([]string{name}, t.name) }) {
			status.Warning = fmt.Sprintf("nothing in the ledger is called %s now, so no events come from that", name)
		}
	}
	return status
}
