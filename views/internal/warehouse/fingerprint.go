package warehouse

import (
	"encoding/json"
)

// stateFormat is the version of the private tables' layout. They need no migration: another one rebuilds every view.
const stateFormat = 1

// fingerprint covers what the stored state means, and not the statements that maintain it.
func fingerprint(p *Plan) string {
	parts := []any{stateFormat, p.Spec.timeZone(), p.Strategy, p.Columns, p.program.query, p.program.grain}
	return digestOf(append(parts, inputParts(p)...))
}

// InputFingerprint is the part of Fingerprint that follows from the columns which the query uses.
func (p *Plan) InputFingerprint() string { return digestOf(inputParts(p)) }

func inputParts(p *Plan) (parts []any) {
	for _, input := range p.Inputs {
		table := input.Table
		parts = append(parts, table.Source, table.Schema, table.Name, commas(mapped(table.Key, quote)), input.Columns)
		for _, f := range input.fields {
			parts = append(parts, f.local.declaration())
		}
	}
	return parts
}

func digestOf(parts []any) string {
	encoded, _ := json.Marshal(parts) // strings and numbers always encode
	return digest(string(encoded))
}
