// Package chaos is a test: three nodes keep a bank's books while seeded faults strike them and their servers.
// docs/chaos.md describes it.
package chaos
