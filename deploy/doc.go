// Package deploy runs Kafka and Postgres on this machine, for development and tests.
//
// The servers are children of the caller, in its process group, and listen on
// loopback only. Each keeps its data in a folder of its own, beside its log,
// server.log. If the caller is killed, the next start on that folder stops the
// server left behind and carries on with the same data.
//
// A context bounds a start, not the server: that runs until Stop.
//
// This package is not on the data's path. `datasponge dev` starts its servers with it, and tests
// do so through package deploytest.
package deploy
