package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
)

// A WarehouseDeclaration is a named warehouse as a definitions file has it.
type WarehouseDeclaration struct {
	streams.Address
	// Password is given apart from the URL. Variable is what the file calls it, or the one in the URL.
	// With a Variable and no password at all, the stored password is meant.
	Password *string
	Variable string
}

// WarehouseDeclarations returns the named warehouses, without their passwords.
func (m *Manager) WarehouseDeclarations() map[string]WarehouseDeclaration {
	declarations := map[string]WarehouseDeclaration{}
	for _, stored := range m.warehouses.All() {
		declarations[stored.Name] = stored.declaration()
	}
	return declarations
}

func (w storedWarehouse) declaration() WarehouseDeclaration {
	declared := WarehouseDeclaration{Address: streams.Address{URL: w.URL}}
	if w.Password != nil {
		declared.PasswordEnv, declared.PasswordFile = w.Password.Env, w.Password.File
		if w.Password.Sealed != nil {
			declared.Variable = cmp.Or(w.Variable, "WAREHOUSE_"+strings.ToUpper(w.Name)+"_PASSWORD")
		}
	}
	return declared
}

// checkPlace refuses a warehouse that is neither in the lake nor in the goal.
func (d *draft) checkPlace(place string) error {
	if _, declared := d.goal.Warehouses[place]; declared || slices.Contains(d.goal.FaultyWarehouses, place) {
		return nil
	}
	return d.checkDefined(place)
}

// addWarehouses comes first, since versions need theirs.
func (d *draft) addWarehouses(ctx context.Context) {
	d.unusable = slices.Clone(d.goal.FaultyWarehouses)
	for _, name := range slices.Sorted(maps.Keys(d.goal.Warehouses)) {
		if err := d.addWarehouse(ctx, name, d.goal.Warehouses[name]); err != nil {
			fault := Fault{Index: -1, Warehouse: name, Message: err.Error(), Denied: errors.Is(err, d.goal.WarehouseVeto)}
			d.Faults, d.unusable = append(d.Faults, fault), append(d.unusable, name)
		}
	}
}

func (d *draft) addWarehouse(ctx context.Context, name string, declared WarehouseDeclaration) error {
	if err := checkWarehouseName(name); err != nil {
		return err
	}
	present, exists := d.warehouses.Get(name)
	wanted, err := d.wantedWarehouse(name, present, declared)
	if err != nil {
		return err
	}
	// Comparing the two would tell a caller with no say over warehouses whether they have guessed the password.
	if d.goal.WarehouseVeto != nil && present.declaration().Variable != "" && wanted.declaration().Variable != "" && wanted.Password != present.Password {
		wanted.Password = present.Password
		d.note("warehouse %s keeps the password that it has, since only an admin's file can change it; the one given was not looked at", name)
	}
	changes := d.warehouseChanges(present, wanted)
	if len(changes) == 0 {
		return nil
	}
	// The veto comes before the probe, which would send one of the server's passwords wherever the file says.
	if err := cmp.Or(d.goal.WarehouseVeto, d.checkSlot(name, exists)); err != nil {
		return err
	}
	warnings, err := d.probe(ctx, wanted)
	if err != nil {
		return err
	}
	d.Notes, d.unready = append(d.Notes, warnings...), append(d.unready, name)
	d.Steps = append(d.Steps, Step{
		Action: map[bool]string{false: "create", true: "update"}[exists], Kind: "warehouse", Name: name, Details: changes,
		Run: func(ctx context.Context) error { return d.storeWarehouse(ctx, wanted, exists) },
	})
	return nil
}

func (d *draft) wantedWarehouse(name string, present storedWarehouse, declared WarehouseDeclaration) (wanted storedWarehouse, err error) {
	wanted = storedWarehouse{Name: name, Variable: declared.Variable}
	wanted.Login, err = declared.Login("warehouse", d.lake.Seal)
	switch {
	case err != nil:
	case declared.Password != nil:
		wanted.Password = new(d.lake.Seal(*declared.Password))
	case declared.Variable == "" || wanted.Password != nil:
	case declared.Variable == present.declaration().Variable && wanted.URL == present.URL:
		wanted.Password = present.Password
		d.note("${%s} is not set, so warehouse %s keeps the password that it has", declared.Variable, name)
	default:
		err = streams.Refuse("${%s} is not set, and a stored password is used only with its stored URL; set it in the environment", declared.Variable)
	}
	return wanted, err
}

// warehouseChanges holds no password. A new warehouse is compared with the zero value.
func (d *draft) warehouseChanges(present, wanted storedWarehouse) (changes []string) {
	was, is := present.declaration(), wanted.declaration()
	for _, setting := range [][3]string{{"url", was.URL, is.URL}, {"password_env", was.PasswordEnv, is.PasswordEnv}, {"password_file", was.PasswordFile, is.PasswordFile}} {
		if key, before, after := setting[0], setting[1], setting[2]; before == "" && after != "" {
			changes = append(changes, key+": "+after)
		} else if before != after {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", key, before, cmp.Or(after, "not set")))
		}
	}
	switch {
	case was.Variable == "" && is.Variable != "":
		changes = append(changes, "password: given")
	case was.Variable != "" && is.Variable == "":
		changes = append(changes, "password: given -> not set")
	case is.Variable != "" && present.Password != wanted.Password:
		// One under another key cannot be read, so giving it again counts as a change.
		before, err := d.lake.Reveal(*present.Password)
		if after, _ := d.lake.Reveal(*wanted.Password); err != nil || before != after {
			changes = append(changes, "password: changed")
		}
	}
	return changes
}

// addWarehouseRemovals comes last, once the versions that they kept are gone.
func (d *draft) addWarehouseRemovals() {
	all := d.definitions()
	for _, name := range d.places()[1:] {
		_, declared := d.goal.Warehouses[name]
		kept := slices.IndexFunc(all, func(definition job.Definition) bool { return definition.Warehouse == name && d.survives(definition) })
		switch {
		// A file that has no say over warehouses is not expected to list them.
		case declared || d.goal.WarehouseVeto != nil:
		case kept >= 0:
			d.note("warehouse %s is not in the file, and stays because it keeps views.%s", name, all[kept].Name())
		case !d.goal.Prune:
			d.note("warehouse %s is not in the file; --prune removes it", name)
		default:
			d.Steps = append(d.Steps, Step{
				Action: "remove", Kind: "warehouse", Name: name, Details: []string{"its database stays"},
				Run: func(ctx context.Context) error { return d.RemoveWarehouse(ctx, name, false) },
			})
		}
	}
}
