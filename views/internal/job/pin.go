package job

import (
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A Pin is the version that a view's name stood for when a version that reads it was created.
// It carries that version's query, so the reader depends on no other definition.
type Pin struct {
	// Name is what follows "views." in the reader's SQL.
	Name   string `json:"name"`
	View   string `json:"view"`
	Number int    `json:"number"`
	ID     string `json:"id"`
	// SQL reads only ledger tables. Beneath names the views whose queries went into it.
	SQL     string   `json:"sql"`
	Beneath []string `json:"beneath,omitempty"`
}

// Table is the pinned version's name in the warehouse.
func (p Pin) Table() string { return fmt.Sprintf("%s.%s_v%d", plan.Views, p.View, p.Number) }

// Inline returns the version's query over ledger tables alone.
func (v Version) Inline() (*plan.Inlined, error) {
	query, err := plan.Parse(v.SQL)
	if err != nil {
		return nil, err
	}
	queries := map[string]string{}
	for _, pin := range v.Pins {
		queries[pin.Name] = pin.SQL
	}
	return query.Inline(queries)
}

// ViewsBeneath names the views that the version reads, directly or through others.
func (v Version) ViewsBeneath() []string {
	var names []string
	for _, pin := range v.Pins {
		names = append(append(names, pin.View), pin.Beneath...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
