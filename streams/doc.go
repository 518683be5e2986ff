// Package streams keeps a lake in Kafka: the ledger, its checkpoints and the stored definitions.
//
// Records and the checkpoint that covers them commit in one Kafka transaction. Whatever a node
// holds in memory mirrors a topic, so any node may be lost at any time.
//
// Data goes from sources through connectors to the ledger in this package, and on to views.
//
// To write a Go processor you need [NewGraph], [Graph], [Input], [Join], [Lookup], [Output], [Scope]
// and [Processor], all in processor.go. Package streamstest tests it. The other names, around [Lake],
// only wire Data Sponge's own packages together.
package streams
