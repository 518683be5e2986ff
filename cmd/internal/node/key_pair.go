package node

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// renewalPace is the least time between two readings of the files.
const renewalPace = time.Second

// A keyPair is the listener's certificate, as its files last had a whole one.
type keyPair struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu          sync.Mutex
	certificate *tls.Certificate
	read        time.Time
	failing     bool
}

func loadKeyPair(certFile, keyFile string, logger *slog.Logger) (*keyPair, error) {
	pair := &keyPair{certFile: certFile, keyFile: keyFile, logger: logger}
	return pair, pair.load()
}

func (p *keyPair) load() error {
	p.read = time.Now()
	certificate, err := tls.LoadX509KeyPair(p.certFile, p.keyFile)
	if err != nil {
		return fmt.Errorf("the listener's certificate cannot be used: %w; give --tls-cert and --tls-key as PEM files that belong together", err)
	}
	p.certificate = &certificate
	return nil
}

// current keeps the old pair while a renewal has replaced only one of the files.
func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.read) >= renewalPace {
		err := p.load()
		if err != nil && !p.failing {
			p.logger.Warn("keeping the certificate that was loaded before", "error", err)
		}
		p.failing = err != nil
	}
	return p.certificate, nil
}
