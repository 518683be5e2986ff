// Package schemas describes ledger tables, and turns their rows into Avro and back.
//
// A value that goes in comes out the same. Where its Avro type cannot hold it,
// it travels as text beside the typed field.
//
// Data goes from sources through connectors to the ledger in streams, and on to views.
// This package lies beneath that path, and gives each step the same rows.
//
// To write a connector you need [Table], [Column], [Type] and [Row], all in table.go.
// The other names only wire Data Sponge's own packages together.
package schemas
