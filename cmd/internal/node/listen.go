package node

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// A Node listens from the start, so that probes are answered while its servers come up.
type Node struct {
	logger   *slog.Logger
	listener net.Listener
	server   *http.Server
	front    *front
	// endRequests cancels the requests in progress, some of which never end by themselves.
	endRequests context.CancelFunc
}

// Listen starts to answer on address. A non-empty token guards the API and the registry.
func Listen(address, token string, logger *slog.Logger) (*Node, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; give --listen as HOST:PORT", address, err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("anyone who can reach %s could read the lake; set DATASPONGE_TOKEN, or listen on 127.0.0.1", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is there, or choose another address with --listen", err)
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	requests, endRequests := context.WithCancel(context.Background())
	n := &Node{logger: logger, listener: listener, front: newFront(token, metrics), endRequests: endRequests}
	n.server = &http.Server{
		Handler: n.front, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	go func() { _ = n.server.Serve(listener) }()
	return n, nil
}

// URL is where the node answers.
func (n *Node) URL() string { return "http://" + n.listener.Addr().String() }

// Close stops listening.
func (n *Node) Close() {
	n.endRequests()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if n.server.Shutdown(ctx) != nil {
		_ = n.server.Close()
	}
}
