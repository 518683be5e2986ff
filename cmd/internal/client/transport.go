package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/access"
)

// ratePatience is how long a request is sent again while the server asks for that.
const ratePatience = time.Minute

var (
	// trusting has an HTTP client for each CA file, so that connections are kept.
	trusting  sync.Map
	warnClear sync.Once
)

func (c Client) transport() (*http.Client, error) {
	if c.CAFile == "" {
		return http.DefaultClient, nil
	}
	if known, found := trusting.Load(c.CAFile); found {
		return known.(*http.Client), nil
	}
	certificates, err := os.ReadFile(c.CAFile)
	roots := x509.NewCertPool()
	if err == nil && !roots.AppendCertsFromPEM(certificates) {
		err = errors.New("it has no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("the file in DATASPONGE_CA cannot be used: %w; name the PEM file of the authority that signed the server's certificate", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	client := &http.Client{Transport: transport}
	trusting.Store(c.CAFile, client)
	return client, nil
}

// send waits out a 429, which the server gives before it acts.
func (c Client) send(request *http.Request) (*http.Response, error) {
	if c.within != nil {
		return c.within.RoundTrip(request)
	}
	client, err := c.transport()
	if err != nil {
		return nil, err
	}
	if c.Token != "" && request.URL.Scheme == "http" && !access.IsLoopback(request.URL.Hostname()) {
		warnClear.Do(func() {
			fmt.Fprintf(os.Stderr, "Warning: the token goes to %s in the clear; use an https:// URL.\n", request.URL.Host)
		})
	}
	for giveUp := time.Now().Add(ratePatience); ; {
		response, err := client.Do(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		pause := time.Duration(max(seconds, 1)) * time.Second
		if pause > time.Until(giveUp) || request.GetBody == nil {
			return response, nil
		}
		response.Body.Close()
		select {
		case <-time.After(pause):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}
