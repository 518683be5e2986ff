// Package connectors captures sources into the ledger, takes events in, and routes both out.
//
// A source only reads rows. One shared loop compares them with what the ledger holds and emits
// the differences, so reading a row twice is always harmless.
//
// Data goes from sources through this package to the ledger in streams, and on to views.
//
// To write a connector, start at [Connector] and [Source]. All that it needs is in connector.go,
// and package connectortest tests it. The other names, around [Manager] and [Events], only wire
// Data Sponge's own packages together.
package connectors
