// Package graph describes a Go processor, and runs one partition of it with no broker.
//
// A row goes through two steps. The partition that has it in the ledger remembers it, works out
// its key, and sends the old and the new row to that key's partition. There they are folded into
// the key's state, and the key's output is made again. Old rows come from that memory and never
// from a record's before, which compaction makes unreliable.
package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/data-sponge/datasponge/schemas"
)

// maxEdges lets an edge's number be stored in one byte.
const maxEdges = 256

// A Processor is one version of a view whose rows come from Go code.
type Processor struct {
	spec Spec
	// row describes the structs that spec.Output returns.
	row  *rowType
	rows []*rowType
}

// A Spec is a processor with its types erased. Rows and states travel as pointers.
type Spec struct {
	Name       string
	Version    int
	Indexes    [][]string
	Grants     []string
	Warehouse  string
	Key, State reflect.Type
	Edges      []Edge
	Row        reflect.Type
	// Output is given the key as JSON.
	Output func(scope *Scope, key []byte, state any) ([]any, error)
}

// A Role says what an edge's rows are for.
type Role string

const (
	Input  Role = "input"
	Join   Role = "join"
	Lookup Role = "lookup"
)

// An Edge is one use of a ledger table.
type Edge struct {
	Role Role
	// Source and Table name the table as a source's checkpoints do.
	Source, Table string
	Row, Key      reflect.Type
	KeyOf         func(row any) any
	// Fold is for inputs. A missing row is a nil pointer of the row's type.
	Fold func(state, before, after any)
}

func (e Edge) String() string { return e.Source + "." + e.Table }

// New checks all that can be checked without the ledger.
func New(spec Spec) (*Processor, error) {
	p := &Processor{spec: spec}
	var err error
	if p.row, err = describeOutput(spec.Row); err != nil {
		err = fmt.Errorf("its output: %w", err)
	}
	faults := []error{err, checkStorable("its key", spec.Key), checkStorable("its state", spec.State)}
	switch {
	case spec.Version < 1:
		faults = append(faults, errors.New("versions count from 1"))
	case !slices.ContainsFunc(spec.Edges, func(e Edge) bool { return e.Role == Input }):
		faults = append(faults, errors.New("it has no input; add one with streams.Input"))
	case len(spec.Edges) > maxEdges:
		faults = append(faults, fmt.Errorf("it has more than %d inputs, joins and lookups; split it", maxEdges))
	}
	for _, edge := range spec.Edges {
		row, err := describeRow(edge.Row)
		if edge.Source == "" || edge.Table == "" || edge.Source == "views" {
			err = errors.New("that is no ledger table; name one as SOURCE.TABLE")
		}
		if err == nil && edge.Role == Lookup {
			err = checkStorable("its key", edge.Key)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s %s: %w", edge.Role, edge, err))
		}
		p.rows = append(p.rows, row)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("processor %s: %w", spec.Name, err)
	}
	return p, nil
}

// An Outline is what the lake needs to know of a processor to list it and to show its rows.
type Outline struct {
	Name    string
	Version int
	Indexes [][]string
	Grants  []string
	// Warehouse is empty unless the code names one.
	Warehouse string
	// Columns are those of its output.
	Columns []string
	// Reads has the columns that it uses, by source and table.
	Reads map[string]map[string][]string
}

// Outline describes the processor.
func (p *Processor) Outline() Outline {
	outline := Outline{
		Name: p.spec.Name, Version: p.spec.Version, Indexes: p.spec.Indexes, Grants: p.spec.Grants, Warehouse: p.spec.Warehouse,
		Columns: p.row.names(), Reads: map[string]map[string][]string{},
	}
	for i, edge := range p.spec.Edges {
		if outline.Reads[edge.Source] == nil {
			outline.Reads[edge.Source] = map[string][]string{}
		}
		columns := slices.Concat(outline.Reads[edge.Source][edge.Table], p.rows[i].names())
		slices.Sort(columns)
		outline.Reads[edge.Source][edge.Table] = slices.Compact(columns)
	}
	return outline
}

// The output table's key, which readers do not see: a digest of the processor's key, and a row's place in its output.
var outputKey = []schemas.Column{
	{Name: "datasponge_key", Type: schemas.Type{SQL: "uuid"}},
	{Name: "datasponge_row", Type: schemas.Type{SQL: "bigint"}},
}

// A Program is a processor bound to the shapes that its tables have now.
type Program struct {
	processor *Processor
	// Tables are the distinct tables that it reads.
	Tables []Table
	// columns has each edge's columns, in the order of its struct's fields.
	columns [][]schemas.Column
}

// A Table is a ledger table that a program reads.
type Table struct {
	Source, Name string
	// Columns are those that any edge uses, in the order in which Take wants them.
	Columns []string
	edges   []int
}

// Bind finds each field's column in the table that shapeOf returns.
func Bind(p *Processor, shapeOf func(source, table string) (schemas.Table, error)) (*Program, error) {
	program, reads := &Program{processor: p}, p.Outline().Reads
	for number, edge := range p.spec.Edges {
		shape, err := shapeOf(edge.Source, edge.Table)
		if err != nil {
			return nil, err
		}
		var columns []schemas.Column
		for _, field := range p.rows[number].fields {
			position := shape.Index(field.column)
			if position < 0 {
				return nil, fmt.Errorf("table %s has no column %q for field %s.%s; bring it back, or name the column in a `db` tag",
					edge, field.column, edge.Row.Name(), field.name)
			}
			columns = append(columns, shape.Columns[position])
		}
		program.columns = append(program.columns, columns)
		table := program.Find(edge.Source, edge.Table)
		if table < 0 {
			table = len(program.Tables)
			program.Tables = append(program.Tables, Table{Source: edge.Source, Name: edge.Table, Columns: reads[edge.Source][edge.Table]})
		}
		program.Tables[table].edges = append(program.Tables[table].edges, number)
	}
	return program, nil
}

// Find returns a table's place in Tables, or -1.
func (p *Program) Find(source, table string) int {
	return slices.IndexFunc(p.Tables, func(t Table) bool { return t.Source == source && t.Name == table })
}

// Output returns the shape of the output table, without its name.
func (p *Program) Output() schemas.Table {
	return schemas.Table{Columns: slices.Concat(outputKey, p.processor.row.columns()), Key: []string{outputKey[0].Name, outputKey[1].Name}}
}

// Shape differs between two programs if one cannot go on from the other's state. It sees types, but not code.
func (p *Program) Shape() json.RawMessage {
	spec := p.processor.spec
	parts := []any{layout(spec.Key), layout(spec.State), p.processor.row.columns()}
	for number, edge := range spec.Edges {
		parts = append(parts, edge.Role, edge.String(), layout(edge.Key))
		for i, column := range p.columns[number] {
			// A row that did not fit its field may fit another type.
			field := edge.Row.FieldByIndex(p.processor.rows[number].fields[i].index)
			parts = append(parts, column.Name, column.Type.SQL, column.Type.Array, field.Type.String())
		}
	}
	encoded, _ := json.Marshal(parts)
	return encoded
}
