package views

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/publish"
)

// A Request describes a view to create.
type Request struct {
	Name     string     `json:"name"`
	SQL      string     `json:"sql"`
	TimeZone string     `json:"time_zone,omitempty" doc:"The zone that the query runs in; UTC by default"`
	Indexes  [][]string `json:"indexes,omitempty" doc:"The columns of each index on the result"`
	Grants   []string   `json:"grants,omitempty" doc:"Warehouse roles that may read the view"`
	// Warehouse is always set in a Status.
	Warehouse   string   `json:"warehouse,omitempty" doc:"Where the version is kept; by default where the promoted one is, or in the warehouse named default"`
	Key         []string `json:"key,omitempty" maxItems:"32" doc:"The columns that identify a row, for publishing"`
	Shape       *Shape   `json:"shape,omitempty" doc:"Makes the rows objects of this shape, one for each key of the flat query in sql"`
	DeletedWhen string   `json:"deleted_when,omitempty" doc:"A condition on the flat query's columns under which an object counts as deleted"`
	Publication
}

var versionSuffix = regexp.MustCompile(`_v\d+$`)

func checkName(name string) error {
	if err := streams.CheckName("view", name); err != nil || !versionSuffix.MatchString(name) {
		return err
	}
	return streams.Refuse("%q ends like the name of a version; leave the suffix out, as versions are numbered for you", name)
}

var errNoKey = streams.Refuse("a published view needs a key; name the columns that identify a row")

// Create makes a view's next version, unless one has this SQL, and is in the warehouse if that is given. That one then gains any new
// indexes and grants, and the key. The view gains what the request says of publishing. created says which it was.
func (m *Manager) Create(ctx context.Context, request Request) (status Status, created bool, err error) {
	if err := checkName(request.Name); err != nil {
		return status, false, err
	}
	version, err := request.query()
	if err != nil {
		return status, false, refused(err)
	}
	version.Number, version.ID, version.Revision, version.Created = 1, streams.NewID(), 1, time.Now().UTC()
	version.Indexes, version.Grants = request.Indexes, request.Grants
	stored, _, err := m.views.Latest(ctx, request.Name)
	if err != nil {
		return status, false, err
	}
	if version.Pins, err = m.pinInScope(ctx, request); err != nil {
		return status, false, refused(err)
	}
	version.Warehouse = stored.placeFor(version, request.Warehouse)
	key, err := m.keyFor(ctx, request, stored, version)
	if err != nil {
		return status, false, err
	}
	planned, inputs, err := planNew(ctx, job.Definition{View: request.Name, Version: version}, key, m.plan)
	if err != nil {
		return status, false, refused(err)
	}
	isNew := stored.indexOfPlaced(version) < 0
	if isNew {
		if err := m.checkAdmitted(ctx, request.Name, planned, inputs); err != nil {
			return status, false, err
		}
	}
	var made job.Version
	err = m.views.Update(ctx, request.Name, func(present *view) (*view, error) {
		if err := m.checkDefined(version.Warehouse); err != nil {
			return nil, err
		}
		if present == nil {
			present = &view{Name: request.Name, Promoted: 1}
		}
		same := present.indexOfPlaced(version)
		if created = same < 0; created {
			if !isNew {
				return nil, errUnadmitted
			}
			present.Last++
			same, present.Versions = len(present.Versions), append(present.Versions, version)
			present.Versions[same].Number = present.Last
		} else {
			extend(&present.Versions[same], Request{Indexes: request.Indexes, Grants: request.Grants, Key: version.Key})
		}
		made = present.Versions[same]
		return present, nil
	})
	if errors.Is(err, errUnadmitted) {
		return m.Create(ctx, request)
	} else if err != nil {
		return status, false, err
	}
	if request.isWanted() {
		if err := m.storePublication(ctx, request.Name, key, request.over); err != nil {
			return status, false, err
		}
	}
	statuses, err := m.Show(request.Name, made.Number)
	if err != nil {
		return status, false, err
	}
	statuses[0].Strategy, statuses[0].Warnings = planned.Strategy, planned.Warnings
	m.describePins(&statuses[0], made.Pins)
	return statuses[0], created, nil
}

// keyFor returns the key that a request's version would be published with, and refuses publishing that cannot work.
func (m *Manager) keyFor(ctx context.Context, request Request, stored view, version job.Version) ([]string, error) {
	same := stored.indexOfPlaced(version)
	if same >= 0 && len(version.Key) == 0 {
		version.Key = stored.Versions[same].Key
	}
	publication, published := m.publications.Get(request.Name)
	key := version.KeyUnder(publication)
	if !request.isWanted() {
		return key, nil
	} else if len(key) == 0 {
		return nil, errNoKey
	}
	for i, other := range stored.definitions() {
		if other.Promoted && i != same && !published {
			if err := m.checkKey(ctx, other, publish.Publication{Key: key}); err != nil {
				return nil, fmt.Errorf("%w, or promote the new version before you publish", err)
			}
		}
	}
	return key, m.checkEvents(ctx, request.over(publication).Events, publication.Events)
}

// indexOf returns the position of the first version with the same query, or -1.
func (v view) indexOf(version job.Version) int {
	sql := canonical(version.SQL)
	return slices.IndexFunc(v.Versions, func(other job.Version) bool {
		return other.TimeZone == version.TimeZone && (canonical(other.SQL) == sql || version.Object != nil && sameJSON(other.Object, version.Object))
	})
}

func canonical(sql string) string {
	query, err := plan.Parse(sql)
	if err != nil {
		return sql
	}
	return query.Canonical()
}

// extend takes the key by the names of the result's columns.
func extend(version *job.Version, request Request) {
	if len(request.Key) > 0 && !slices.Equal(request.Key, version.Key) {
		version.Key = request.Key
		version.Revision++
	}
	for _, index := range request.Indexes {
		if !slices.ContainsFunc(version.Indexes, func(other []string) bool { return slices.Equal(other, index) }) {
			version.Indexes = append(version.Indexes, index)
			version.Revision++
		}
	}
	for _, role := range request.Grants {
		if !slices.Contains(version.Grants, role) {
			version.Grants = append(version.Grants, role)
			version.Revision++
		}
	}
}
