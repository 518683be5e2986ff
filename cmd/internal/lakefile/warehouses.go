package lakefile

import (
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

func (d *Document) readWarehouses(warehouses map[string]Server, section *spot) {
	d.Warehouses = map[string]views.WarehouseDeclaration{}
	for _, name := range slices.Sorted(maps.Keys(warehouses)) {
		s, problems := section.part(name), len(d.problems)
		var read connectors.Declaration
		d.readAddress("warehouse "+name, warehouses[name], s, &read)
		if s.faulty = s.faulty || len(d.problems) > problems || d.bytes > MaxTotalBytes; !s.faulty {
			d.Warehouses[name] = views.WarehouseDeclaration{Address: read.Address, Password: read.Password, Variable: read.Variable}
		}
	}
}

// BlameWarehouse reports a warehouse's fault at its name.
func (d *Document) BlameWarehouse(fault views.Fault) {
	d.report(d.root.part("warehouses").part(fault.Warehouse).key, "warehouse %s: %s", fault.Warehouse, d.Conceal(fault.Message))
}

// AddWarehouses adds what Read makes into these declarations.
func (definitions *Definitions) AddWarehouses(warehouses map[string]views.WarehouseDeclaration) {
	definitions.Warehouses = map[string]Server{}
	for name, declared := range warehouses {
		definitions.Warehouses[name] = describeServer(declared.Address, declared.Variable)
	}
}
