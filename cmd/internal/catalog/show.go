package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

const estimateTimeout = 3 * time.Second

// Details are all that the catalog knows of an entry.
type Details struct {
	Entry
	Dropped  []string   `json:"dropped,omitempty" doc:"The source's columns that a policy keeps out of the ledger"`
	Schema   string     `json:"schema,omitempty" doc:"The Avro schema of the topic's values"`
	Query    string     `json:"query,omitempty" doc:"A view's SQL"`
	History  []Revision `json:"history"`
	Reads    []string   `json:"reads,omitempty" doc:"The tables and views that a view is made from"`
	ReadBy   []string   `json:"read_by,omitempty" doc:"The versions of views that are made from it"`
	Access   Access     `json:"access"`
	Snippets Snippets   `json:"snippets"`
	Warnings []string   `json:"warnings,omitempty" doc:"Among them, the policies that it breaks"`
}

// Access says what it takes to read an entry.
type Access struct {
	Role     string   `json:"role" doc:"The least role of a token"`
	Grant    string   `json:"grant" doc:"The command by which an admin makes such a token"`
	Brokers  []string `json:"brokers,omitempty"`
	Registry string   `json:"registry,omitempty"`
	// Warehouse and WarehouseRoles are for a view.
	Warehouse      string   `json:"warehouse,omitempty"`
	WarehouseRoles []string `json:"warehouse_roles,omitempty" doc:"The Postgres roles that may read it"`
}

// Show returns an entry's details, less whatever the scope does not cover. serverURL is where the caller reaches this server.
func (c *Catalog) Show(ctx context.Context, scope Scope, name, serverURL string) (Details, error) {
	s := c.look(ctx)
	entry, ref, err := s.find(scope, name)
	if err != nil {
		return Details{}, err
	} else if ref.Column != "" {
		return Details{}, streams.Refuse("%s is a column; show %s, or run `datasponge catalog impact %s`", ref, entry.Name, shellWord(ref))
	}
	d := Details{Entry: *entry, Warnings: s.breaches(s.state, scope, entry), Access: c.accessTo(entry, serverURL)}
	d.Columns = slices.Clone(entry.Columns)
	for i := range d.Columns {
		column := &d.Columns[i]
		column.LikelyPersonal = entry.Kind != View && column.Tags == nil && LooksPersonal(ref.Table, column.Name, column.Type)
		for _, origin := range column.from {
			if covers(scope, origin) {
				column.From = append(column.From, origin.String())
			}
		}
	}
	rules := s.rules()[ref.Source][ref.Table]
	d.Dropped = slices.DeleteFunc(slices.Sorted(maps.Keys(rules)), func(name string) bool { return rules[name].Treatment != Drop || entry.column(name) != nil })
	dependents, _ := s.dependents(entry, ref)
	for _, v := range dependents {
		if scope.HasView(v.Name) {
			d.ReadBy = append(d.ReadBy, v.Table)
		}
	}
	if i := slices.IndexFunc(s.versions, func(v version) bool { return v.Promoted && viewRef(v.Name) == ref }); i >= 0 {
		c.addView(ctx, scope, &d, s.versions[i])
	}
	if gap := s.gaps[entry.Name]; gap != "" {
		d.Warnings = append(d.Warnings, gap)
	}
	if d.History, d.Schema, err = c.history(ctx, s, entry); err != nil {
		d.Warnings = append(d.Warnings, "its schema's history is missing, since the registry does not answer; `datasponge status` says why")
	}
	d.History = append([]Revision{}, d.History...)
	d.Snippets, err = snippetsFor(entry, d.Access, serverURL, c.config.RegistryURL == "")
	return d, err
}

func (c *Catalog) addView(ctx context.Context, scope Scope, d *Details, v version) {
	d.Query, d.Access.Warehouse, d.Access.WarehouseRoles = v.SQL, v.Warehouse, v.Grants
	for _, input := range inputsOf(v.Status) {
		if covers(scope, input) {
			d.Reads = append(d.Reads, input.String())
		}
	}
	for _, read := range v.Status.Reads {
		if scope.HasView(strings.TrimPrefix(read[:strings.LastIndex(read, "_v")], viewsSource+".")) {
			d.Reads = append(d.Reads, read)
		}
	}
	d.Reads = sortedSet(d.Reads)
	ctx, cancel := context.WithTimeout(ctx, estimateTimeout)
	defer cancel()
	if rows, known := c.config.Views.EstimateRows(ctx)[v.Table]; known {
		d.Rows = &rows
	}
}

func (c *Catalog) accessTo(entry *Entry, serverURL string) Access {
	access := Access{Role: "reader", Grant: "datasponge token create NAME --role reader"}
	switch entry.Kind {
	case View:
		if access.Grant += " --views " + entry.ref.Table; entry.Topic == "" {
			return access
		}
	case Table:
		access.Grant += " --sources " + entry.ref.Source
	}
	if access.Brokers, access.Registry = c.config.Brokers, c.config.RegistryURL; access.Registry == "" {
		access.Registry = serverURL + "/registry"
	}
	return access
}
