package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
)

const (
	maxHeaderBytes = 64 << 10
	// maxConnections leaves file descriptors for Kafka and the databases. More wait to be accepted.
	maxConnections = 4096
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
)

// A Listener says where and how a node answers.
type Listener struct {
	Address string
	Access  access.Config
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	// PrivateMetrics makes /metrics need a token.
	PrivateMetrics bool
}

func (l Listener) host() string {
	host, _, _ := net.SplitHostPort(l.Address)
	return host
}

// A Node listens from the start, so that probes are answered while its servers come up.
type Node struct {
	logger   *slog.Logger
	listener net.Listener
	server   *http.Server
	front    *front
	// endRequests cancels the requests in progress, some of which never end by themselves.
	endRequests context.CancelFunc
}

// Listen starts to answer.
func Listen(config Listener, logger *slog.Logger) (*Node, error) {
	resolved, err := net.ResolveTCPAddr("tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; give --listen as HOST:PORT", config.Address, err)
	}
	// Stored tokens do not count: the lake has not been read yet, and may have none.
	if config.Access.Token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("anyone who can reach %s could read the lake; set DATASPONGE_TOKEN, or listen on 127.0.0.1", config.Address)
	}
	var pair *keyPair
	if config.CertFile != "" {
		if pair, err = loadKeyPair(config.CertFile, config.KeyFile, logger); err != nil {
			return nil, err
		}
	} else if !resolved.IP.IsLoopback() {
		logger.Warn("tokens and rows cross the network in the clear; set --tls-cert and --tls-key, unless a proxy in front ends TLS", "listen", config.Address)
	}
	socket, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is there, or choose another address with --listen", err)
	}
	requests, endRequests := context.WithCancel(context.Background())
	listener := limit(requests, socket, maxConnections)
	if pair != nil {
		// HTTP/2 is not offered, so that the limits on connections are limits on requests too.
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: pair.current, MinVersion: tls.VersionTLS12})
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	n := &Node{logger: logger, listener: listener, front: newFront(requests, config, metrics), endRequests: endRequests}
	n.server = &http.Server{
		Handler: n.front, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: api.BodyTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	go func() { _ = n.server.Serve(listener) }()
	return n, nil
}

// URL is where the node answers.
func (n *Node) URL() string {
	if n.front.config.CertFile != "" {
		return "https://" + n.listener.Addr().String()
	}
	return "http://" + n.listener.Addr().String()
}

// Close stops listening.
func (n *Node) Close() {
	n.endRequests()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if n.server.Shutdown(ctx) != nil {
		_ = n.server.Close()
	}
}
