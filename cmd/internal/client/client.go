// Package client calls a node's HTTP API.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8470"

// A Client knows where a server is, and its token.
type Client struct {
	URL, Token string
	// CAFile, if set, has the authorities to trust in place of the system's.
	CAFile string

	// within, if set, answers in place of a server at URL.
	within http.RoundTripper
}

// An Error is the API's own answer to a request that failed.
type Error struct {
	Status int
	Detail string
}

func (e *Error) Error() string { return e.Detail }

// FromEnvironment reads DATASPONGE_URL, DATASPONGE_TOKEN and DATASPONGE_CA.
func FromEnvironment() Client {
	return Client{
		URL: cmp.Or(os.Getenv("DATASPONGE_URL"), "http://"+DefaultAddress), Token: strings.TrimSpace(os.Getenv("DATASPONGE_TOKEN")), CAFile: os.Getenv("DATASPONGE_CA"),
	}
}

// Call sends body, if it is not nil, as JSON to a path below the API's prefix, and decodes the reply.
func Call[Reply any](ctx context.Context, c Client, method, path string, body any) (Reply, error) {
	return decode[Reply](c.Open(ctx, method, path, body))
}

func decode[Reply any](content io.ReadCloser, failure error) (reply Reply, _ error) {
	if failure != nil {
		return reply, failure
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(&reply); err != nil {
		return reply, fmt.Errorf("the reply cannot be read: %w; check that DATASPONGE_URL names a Data Sponge server", err)
	}
	return reply, nil
}

// Open sends a request, and returns the body of a successful reply.
func (c Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	return c.open(ctx, method, path, "application/json", &encoded)
}

func (c Client) open(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+api.Prefix+path, body)
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("DATASPONGE_URL is no URL; write it like http://%s", DefaultAddress)
	}
	request.Header.Set("Content-Type", contentType)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.send(request)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), c.explain(err))
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&problem) != nil || problem.Detail == "" {
		if response.StatusCode == http.StatusBadRequest && request.URL.Scheme == "http" {
			return nil, fmt.Errorf("%s answered %s; if the server has TLS, write DATASPONGE_URL with https://", c.URL, response.Status)
		}
		return nil, fmt.Errorf("%s answered %s; check the name that you gave, and that DATASPONGE_URL names a Data Sponge server of this version", c.URL, response.Status)
	}
	return nil, &Error{response.StatusCode, problem.Detail}
}

func (c Client) explain(err error) error {
	failure, sent := errors.AsType[*url.Error](err)
	switch {
	case !sent:
		return err
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%s cannot be trusted: %w; set DATASPONGE_CA to the PEM file of the authority that signed its certificate, and use a host name that the certificate has", c.URL, failure.Err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s has no TLS; write DATASPONGE_URL with http://, or start the server with --tls-cert and --tls-key", c.URL)
	}
	return fmt.Errorf("no answer from %s: %w; start a server with `datasponge dev`, or set DATASPONGE_URL", c.URL, failure.Err)
}

// SendEvents puts a JSON array of CloudEvents into a stream.
func SendEvents(ctx context.Context, c Client, stream string, batch []byte) error {
	_, err := decode[api.Accepted](c.open(ctx, http.MethodPost, "/events/"+stream, "application/cloudevents-batch+json", bytes.NewReader(batch)))
	return err
}
