package schemas

import (
	"context"
	"net/http"

	"github.com/data-sponge/datasponge/schemas/internal/avroschema"
	"github.com/data-sponge/datasponge/schemas/internal/client"
	"github.com/data-sponge/datasponge/schemas/internal/server"
)

// A Registry is a client of a schema registry, ours or Confluent's. It is safe for concurrent use.
type Registry = client.Registry

// A SubjectVersion is one version of a registry's subject, described for people.
type SubjectVersion = avroschema.SubjectVersion

// NewRegistry returns a client without contacting the registry. A user and password in the URL are sent as
// Basic authentication, and appear in no error. A nil transport stands for http.DefaultTransport.
func NewRegistry(url string, transport http.RoundTripper) (*Registry, error) {
	return client.New(url, transport)
}

// NewRegistryServer returns a schema registry for Avro with Confluent's HTTP API. Any number of servers may share
// a log, which is one partition of a compacted topic. Routes are relative to the handler's root, and it checks no credentials.
func NewRegistryServer(log server.Log) http.Handler { return server.New(log) }

// WithSubjects limits the registry request that has the context to the subjects that are allowed, and their schemas.
func WithSubjects(ctx context.Context, allowed func(subject string) bool) context.Context {
	return server.WithSubjects(ctx, allowed)
}

// A RegistryGuard is the lake's say in a registry request from outside: which subjects are its own, and which new
// versions it admits. An objection refuses a version, and fails its compatibility test.
type RegistryGuard = server.Guard

// WithGuard puts the registry request that has the context under a guard.
func WithGuard(ctx context.Context, guard RegistryGuard) context.Context {
	return server.WithGuard(ctx, guard)
}

// AsLake marks a registry request as the lake's own. No guard, scope, mode or normalising applies to it.
func AsLake(ctx context.Context) context.Context { return server.AsLake(ctx) }
