package views

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

const (
	// maxWarehouses counts the named ones. Each costs a node up to 20 connections, and 32 MB of batches.
	maxWarehouses = 64
	probeTime     = 20 * time.Second
)

// A storedWarehouse is the definition of a named warehouse.
type storedWarehouse struct {
	Name string `json:"name"`
	streams.Login
	// Variable is what a definitions file calls the password.
	Variable string `json:"variable,omitempty"`
}

// A Warehouse is a Postgres database that keeps views.
type Warehouse struct {
	Name         string   `json:"name"`
	URL          string   `json:"url,omitempty" doc:"Without its password. That of the default warehouse is the server's --warehouse, and is not shown"`
	PasswordEnv  string   `json:"password_env,omitempty"`
	PasswordFile string   `json:"password_file,omitempty"`
	Versions     []string `json:"versions" doc:"The versions that it keeps, such as sales_v1"`
	Fault        string   `json:"fault,omitempty" doc:"The cause and the cure, if the node that answers cannot use it"`
	Warnings     []string `json:"warnings,omitempty"`
}

// places returns the stored name of every warehouse, the default one first.
func (m *Manager) places() []string {
	places := []string{""}
	for _, stored := range m.warehouses.All() {
		places = append(places, stored.Name)
	}
	return places
}

func (m *Manager) unknownWarehouse(name string) error {
	if err := streams.CheckName("warehouse", name); err != nil {
		return err
	}
	return streams.Unknown("warehouse", name, append(m.places()[1:], defaultWarehouse), "add it with `datasponge warehouse add`")
}

func (m *Manager) checkDefined(place string) error {
	if _, exists := m.warehouses.Get(place); place != "" && !exists {
		return m.unknownWarehouse(place)
	}
	return nil
}

func checkWarehouseName(name string) error {
	if name == defaultWarehouse {
		return streams.Refuse("the name %q is that of the server's own warehouse; change that one with --warehouse, on every node", name)
	}
	return streams.CheckName("warehouse", name)
}

// Warehouses lists them, the default one first. It asks all at once whether they are ready, for as long as ctx allows.
func (m *Manager) Warehouses(ctx context.Context) []Warehouse {
	places := m.places()
	all := make([]Warehouse, len(places))
	var pings sync.WaitGroup
	for i, place := range places {
		all[i] = m.describeWarehouse(place)
		pings.Go(func() {
			if err := m.ping(ctx, place); err != nil {
				all[i].Fault = err.Error()
			}
		})
	}
	pings.Wait()
	return all
}

func (m *Manager) describeWarehouse(place string) Warehouse {
	stored, _ := m.warehouses.Get(place)
	described := Warehouse{Name: shownName(place), URL: stored.URL, Versions: []string{}}
	if stored.Password != nil {
		described.PasswordEnv, described.PasswordFile = stored.Password.Env, stored.Password.File
	}
	for _, definition := range m.versionsAt(place) {
		described.Versions = append(described.Versions, definition.Name())
	}
	return described
}

// AddWarehouse checks a database, and stores it as a warehouse that views can be placed on.
func (m *Manager) AddWarehouse(ctx context.Context, name string, address streams.Address) (Warehouse, error) {
	if err := checkWarehouseName(name); err != nil {
		return Warehouse{}, err
	}
	login, err := address.Login("warehouse", m.lake.Seal)
	if err != nil {
		return Warehouse{}, err
	}
	return m.admitWarehouse(ctx, storedWarehouse{Name: name, Login: login}, false)
}

// UpdateWarehouse gives a warehouse another address. With no URL, only the way to its password changes.
func (m *Manager) UpdateWarehouse(ctx context.Context, name string, address streams.Address) (Warehouse, error) {
	present, err := m.findWarehouse(ctx, name)
	if err != nil {
		return Warehouse{}, err
	}
	if address == (streams.Address{}) {
		return Warehouse{}, streams.Refuse("there is nothing to change; give a URL, --password-env or --password-file")
	}
	if address.URL == "" {
		address.URL = present.URL
	}
	if present.Login, err = address.Login("warehouse", m.lake.Seal); err != nil {
		return Warehouse{}, err
	}
	return m.admitWarehouse(ctx, present, true)
}

func (m *Manager) findWarehouse(ctx context.Context, name string) (storedWarehouse, error) {
	if err := checkWarehouseName(name); err != nil {
		return storedWarehouse{}, err
	}
	stored, exists, err := m.warehouses.Latest(ctx, name)
	if err == nil && !exists {
		err = m.unknownWarehouse(name)
	}
	return stored, err
}

func (m *Manager) admitWarehouse(ctx context.Context, wanted storedWarehouse, replacing bool) (Warehouse, error) {
	err := m.checkSlot(wanted.Name, replacing)
	var warnings []string
	if err == nil {
		warnings, err = m.probe(ctx, wanted)
	}
	if err == nil {
		err = m.storeWarehouse(ctx, wanted, replacing)
	}
	if err != nil {
		return Warehouse{}, err
	}
	described := m.describeWarehouse(wanted.Name)
	described.Warnings = warnings
	return described, nil
}

func (m *Manager) checkSlot(name string, replacing bool) error {
	switch _, exists := m.warehouses.Get(name); {
	case replacing:
		return m.checkDefined(name)
	case exists:
		return streams.Refuse("there is a warehouse %s already; change it with `datasponge warehouse update`", name)
	case len(m.warehouses.All()) >= maxWarehouses:
		return streams.Refuse("the lake has the limit of %d named warehouses; remove one first", maxWarehouses)
	}
	return nil
}

// storeWarehouse also sets the database up, which claims it for this name.
func (m *Manager) storeWarehouse(ctx context.Context, wanted storedWarehouse, replacing bool) error {
	err := m.warehouses.Update(ctx, wanted.Name, func(*storedWarehouse) (*storedWarehouse, error) { return &wanted, m.checkSlot(wanted.Name, replacing) })
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if err := m.ping(ctx, wanted.Name); err != nil {
		return errors.New("the warehouse is stored, but not ready: " + err.Error())
	}
	return nil
}

// probe refuses a database that could not be this warehouse. It changes nothing.
func (m *Manager) probe(ctx context.Context, wanted storedWarehouse) (warnings []string, err error) {
	if parsed, err := url.Parse(wanted.URL); err != nil || !slices.Contains([]string{"postgres", "postgresql"}, parsed.Scheme) {
		return nil, streams.Refuse("a warehouse is a Postgres database; write its URL like postgres://user:password@host:5432/database")
	}
	target, err := m.reveal(wanted.Login)
	if err != nil {
		return nil, err
	}
	candidate, err := m.open(ctx, wanted.Name, target)
	if err != nil {
		return nil, refused(err)
	}
	// A connection that does not answer takes its time to close.
	defer m.sites.closing.Go(candidate.Close)
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if err := candidate.Probe(ctx, m.lake.ID()); err != nil {
		cause, _, _ := strings.Cut(warehouse.Diagnose(err, "the URL").Error(), ", and views catch up")
		return nil, streams.Refuse("%s", cause)
	}
	if old, err := m.site(ctx, wanted.Name); err == nil && old.Place() != candidate.Place() && len(m.versionsAt(wanted.Name)) > 0 {
		warnings = append(warnings, fmt.Sprintf("if %s is another database than %s, the views of warehouse %s are loaded there afresh, and the old one keeps rows "+
			"that are no longer updated; once its readers have moved, run DROP SCHEMA views, datasponge CASCADE in the old one", candidate.Place(), old.Place(), wanted.Name))
	}
	return warnings, nil
}

// RemoveWarehouse forgets a warehouse that keeps no version, and changes nothing in its database.
// force is for one that is gone for good: it first forgets its versions, of which none may be promoted.
func (m *Manager) RemoveWarehouse(ctx context.Context, name string, force bool) error {
	if _, err := m.findWarehouse(ctx, name); err != nil {
		return err
	}
	if force {
		if err := m.abandon(ctx, m.versionsAt(name)); err != nil {
			return err
		}
	}
	return m.warehouses.Update(ctx, name, func(*storedWarehouse) (*storedWarehouse, error) {
		if kept := m.describeWarehouse(name).Versions; len(kept) > 0 {
			return nil, streams.Refuse("warehouse %s keeps views.%s; move or drop what it keeps first, and use --force only if its database is gone for good", name, strings.Join(kept, ", views."))
		}
		return nil, nil
	})
}

// abandon forgets versions, and leaves their tables where they are.
func (m *Manager) abandon(ctx context.Context, doomed []job.Definition) error {
	for _, definition := range doomed {
		if definition.Promoted {
			return streams.Refuse("views.%s is in warehouse %s; make a version in another with `datasponge view create %[1]s --warehouse NAME`, and promote it first", definition.View, definition.Warehouse)
		}
	}
	if err := m.checkUnread(doomed); err != nil {
		return err
	}
	for _, definition := range doomed {
		one := []job.Definition{definition}
		_, err := m.SetPaused(ctx, definition.View, definition.Number, true)
		// It may have been promoted meanwhile. Now that it is paused, it cannot be.
		if err == nil {
			err = m.checkDroppable(one)
		}
		if err == nil {
			err = m.forget(ctx, one)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
