package views

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// A promotion across warehouses cannot be one transaction. views.<name> first appears in the new one, with the
// definition's change, and then leaves the old one. If that step fails, each node's tidy goes on trying, and status says so.

// departureTime bounds each wait for the old warehouse. It may be down, and that may be why the view is moving.
const departureTime = 5 * time.Second

// A departure is a view's leaving of a warehouse.
type departure struct {
	place    string
	audience warehouse.Audience
	// fault is why the warehouse could not be asked.
	fault error
}

// prepareMove returns nil if a promotion stays within one warehouse. It refuses one that would strand what users have built on views.<name>.
func (m *Manager) prepareMove(ctx context.Context, stored view, target job.Definition) (*departure, error) {
	if stored.home() == target.Warehouse {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, departureTime)
	defer cancel()
	leaving := &departure{place: stored.home()}
	from, err := m.site(ctx, leaving.place)
	if err == nil {
		leaving.audience, err = from.Audience(ctx, stored.Name)
	}
	if leaving.fault = err; len(leaving.audience.Dependents) > 0 {
		return nil, streams.Refuse("views.%s would leave warehouse %s, where it is in use by %s; drop that, or have it read views.%s, which stays there",
			stored.Name, shownName(leaving.place), strings.Join(leaving.audience.Dependents, " and "), versionName(stored.Name, stored.Promoted))
	}
	return leaving, nil
}

// finishMove follows the promotion, and returns what its caller should know.
func (m *Manager) finishMove(ctx context.Context, leaving *departure, to *site, target job.Definition) (warnings []string) {
	if leaving == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, departureTime)
	defer cancel()
	if arrived, err := to.Audience(ctx, target.View); err == nil {
		if lost := lacking(leaving.audience.Roles, arrived.Roles, sameRole); len(lost) > 0 {
			warnings = append(warnings, fmt.Sprintf("views.%s was granted to %s in warehouse %s, and is not in warehouse %s; create those roles there, and grant it with `datasponge view create --grant`",
				target.View, strings.Join(lost, ", "), shownName(leaving.place), shownName(target.Warehouse)))
		}
	}
	from, err := m.site(ctx, leaving.place)
	if err == nil {
		if err = leaving.fault; err == nil {
			err = m.unname(ctx, from, target.View)
		}
	}
	if err != nil {
		return append(warnings, leftBehind(target.View, leaving.place, warehouse.Diagnose(err, "its URL")).Error())
	}
	return append(warnings, fmt.Sprintf("views.%s has left warehouse %s; its readers must connect to warehouse %s", target.View, shownName(leaving.place), shownName(target.Warehouse)))
}

// unname removes views.<name> from a warehouse, unless the promoted version is there.
func (m *Manager) unname(ctx context.Context, at *site, name string) error {
	return at.Unname(ctx, name, func(ctx context.Context) (bool, error) {
		latest, defined, err := m.views.Latest(ctx, name)
		return defined && latest.home() != at.Name, err
	})
}

func leftBehind(name, place string, cause error) error {
	return fmt.Errorf("views.%s has moved, but warehouse %s still shows an old version under that name, until it can be removed: %w", name, shownName(place), cause)
}
