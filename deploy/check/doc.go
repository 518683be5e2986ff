// Package check reads the Dockerfile with Docker's own parser, and the dashboard with Grafana's own types.
//
// It is a module of its own, so that the server does not depend on them. `make check-deploy` runs it.
package check
