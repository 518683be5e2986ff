package schemas

import (
	"net/http"

	"github.com/data-sponge/datasponge/schemas/internal/client"
)

// A Registry is a client of a schema registry, ours or Confluent's. It is safe for concurrent use.
type Registry = client.Registry

// NewRegistry returns a client without contacting the registry. A user and password in the URL are sent as
// Basic authentication, and appear in no error. A nil transport stands for http.DefaultTransport.
func NewRegistry(url string, transport http.RoundTripper) (*Registry, error) {
	return client.New(url, transport)
}
