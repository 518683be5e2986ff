// Package views keeps Postgres tables equal to SQL queries over the ledger.
//
// Rows and the offsets that produced them commit in one transaction, and only at points
// that a source's checkpoint calls consistent. All of it can be rebuilt from Kafka.
//
// Data goes from sources through connectors to the ledger in streams, and on to this package.
//
// Users write a view in SQL, or as a Go processor with package streams. The names here, around
// [Manager], only wire Data Sponge's own packages together.
package views
