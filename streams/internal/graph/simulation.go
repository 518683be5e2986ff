package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

const (
	simulatedPartitions = 3
	// simulatedMemory is small, so that a test has some values in memory and some beneath it.
	simulatedMemory = 2 << 10
)

// A Simulation runs a processor in memory, on tables whose types are those of its structs.
type Simulation struct {
	program    *Program
	db         *pebble.DB
	partitions []*Partition
	// output has the output table's rows, by their key.
	output map[string]schemas.Row
	faults []error
}

// Simulate starts a processor with empty tables.
func Simulate(p *Processor) (*Simulation, error) {
	program, err := Bind(p, func(source, table string) (shape schemas.Table, _ error) {
		for number, edge := range p.spec.Edges {
			if edge.Source == source && edge.Table == table {
				shape.Columns = append(shape.Columns, p.rows[number].columns()...)
			}
		}
		return shape, nil
	})
	if err != nil {
		return nil, err
	}
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem(), DisableWAL: true})
	if err != nil {
		return nil, err
	}
	s := &Simulation{program: program, db: db, output: map[string]schemas.Row{}, faults: make([]error, simulatedPartitions)}
	for number := range simulatedPartitions {
		s.partitions = append(s.partitions, NewPartition(program, NewStore(db, number, simulatedMemory), simulatedPartitions))
	}
	return s, nil
}

// Close frees the simulation's memory.
func (s *Simulation) Close() error {
	for _, partition := range s.partitions {
		partition.store.Close()
	}
	return s.db.Close()
}

// Put sets the row of a table that has this id to a struct, or deletes it for nil, and runs all that follows.
// A column that the struct lacks is NULL.
func (s *Simulation) Put(name, id string, value any) error {
	table := s.program.Find(names.Split(name))
	if table < 0 {
		return fmt.Errorf("the processor does not read %s", name)
	}
	var row schemas.Row
	if value != nil {
		given, err := describeRow(reflect.TypeOf(value))
		if err != nil {
			return err
		}
		texts, err := newConverter(newTypes(), given, given.columns()).encode(value)
		if err != nil {
			return err
		}
		row = make(schemas.Row, len(s.program.Tables[table].Columns))
		for i, column := range s.program.Tables[table].Columns {
			if position := slices.Index(given.names(), column); position >= 0 {
				row[i] = texts[position]
			}
		}
	}
	home := int(digest([]byte(id))[0]) % simulatedPartitions
	if err := s.partitions[home].Take(table, []byte(id), row, func() string { return id }); err != nil {
		return err
	}
	return s.flush(home)
}

func (s *Simulation) flush(number int) error {
	effects, err := s.partitions[number].Flush()
	if err == nil {
		err = s.partitions[number].store.Commit(nil)
	}
	if err != nil {
		return err
	}
	if s.faults[number] = nil; effects.Fault != "" {
		s.faults[number] = errors.New(effects.Fault)
	}
	for _, output := range effects.Output {
		key := fmt.Sprintf("%s %20s", output.Row[0], output.Row[1])
		if s.output[key] = output.Row[len(outputKey):]; output.Removed {
			delete(s.output, key)
		}
	}
	for to, parcels := range effects.Parcels {
		for _, parcel := range parcels {
			if err := s.partitions[to].Receive(parcel); err != nil {
				return err
			}
			if err := s.flush(to); err != nil {
				return err
			}
		}
	}
	if effects.Pending {
		return s.flush(number)
	}
	return nil
}

// Fault returns what would hold the processor's view at its last good rows, or nil.
func (s *Simulation) Fault() error { return cmp.Or(s.faults...) }

// Rows returns pointers to the output's rows. Those of one key are together and in order.
func (s *Simulation) Rows() ([]any, error) {
	var rows []any
	for _, key := range slices.Sorted(maps.Keys(s.output)) {
		row, err := s.partitions[0].output.scan(s.output[key])
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
