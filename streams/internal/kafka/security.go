package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/data-sponge/datasponge/streams/internal/trust"
)

// dialTimeout covers the TLS handshake too.
const dialTimeout = 10 * time.Second

// Security says how every connection to Kafka is encrypted and authenticated. The zero value is
// plain text with no login. Files are read for each new connection, so a renewed one needs no restart.
type Security struct {
	// TLS is implied by each of the files that follow.
	TLS bool
	// CAFile has the authorities to trust, as PEM, in place of the system's.
	CAFile string
	// CertFile and KeyFile have the client's certificate and key, as PEM, for mutual TLS.
	CertFile, KeyFile string
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, or empty for no SASL.
	Mechanism string
	User      string
	// At most one of Password and PasswordFile is set.
	Password, PasswordFile string
}

// Encrypted reports whether connections use TLS.
func (s Security) Encrypted() bool {
	return s.TLS || s.CAFile != "" || s.CertFile != "" || s.KeyFile != ""
}

// Check finds what is wrong with the settings and their files, without dialing.
func (s Security) Check() error {
	if _, err := s.tlsConfig(); err != nil {
		return err
	}
	switch {
	case s.Mechanism == "" && s.User == "" && s.Password == "" && s.PasswordFile == "":
		return nil
	case s.SASL() == nil:
		return errors.New("a Kafka login needs a mechanism; set --kafka-sasl to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case s.User == "":
		return errors.New("a Kafka login needs a user; set --kafka-user")
	case s.Password != "" && s.PasswordFile != "":
		return errors.New("both DATASPONGE_KAFKA_PASSWORD and --kafka-password-file are set; keep one")
	}
	_, err := s.ReadPassword()
	return err
}

// ReadPassword returns the SASL password as it is now.
func (s Security) ReadPassword() (string, error) {
	password := s.Password
	if s.PasswordFile != "" {
		content, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			// The path is left out, as it may be the password, given in the wrong place.
			return "", fmt.Errorf("read the file of --kafka-password-file: %w; name one that the server can read", errors.Unwrap(err))
		}
		password = strings.TrimRight(string(content), "\r\n")
	}
	if password == "" {
		return "", errors.New("the Kafka password is empty; set DATASPONGE_KAFKA_PASSWORD, or put it in the file of --kafka-password-file")
	}
	return password, nil
}

// SASL returns the mechanism, or nil if there is none.
func (s Security) SASL() sasl.Mechanism {
	scramLogin := func(context.Context) (scram.Auth, error) {
		password, err := s.ReadPassword()
		return scram.Auth{User: s.User, Pass: password}, err
	}
	switch strings.ToUpper(s.Mechanism) {
	case "PLAIN":
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := s.ReadPassword()
			return plain.Auth{User: s.User, Pass: password}, err
		})
	case "SCRAM-SHA-256":
		return scram.Sha256(scramLogin)
	case "SCRAM-SHA-512":
		return scram.Sha512(scramLogin)
	}
	return nil
}

// Dial connects to a broker, for franz-go and sarama alike. Any TLS handshake is done when it returns.
func (s Security) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return s.dialWithin(ctx, dialTimeout, network, address)
}

func (s Security) dialWithin(ctx context.Context, timeout time.Duration, network, address string) (net.Conn, error) {
	conn, err := s.open(ctx, &net.Dialer{Timeout: timeout}, network, address)
	if err != nil {
		return nil, err
	}
	return watch(conn, address), nil
}

func (s Security) open(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	if !s.Encrypted() {
		return dialer.DialContext(ctx, network, address)
	}
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
}

func (s Security) tlsConfig() (*tls.Config, error) {
	config, err := trust.Config(s.CAFile)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--kafka-ca: %w", err)
	case (s.CertFile == "") != (s.KeyFile == ""):
		return nil, errors.New("mutual TLS needs both a certificate and its key; set --kafka-cert and --kafka-key")
	case s.CertFile != "":
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--kafka-cert and --kafka-key: %w; give a certificate and its unencrypted key, both as PEM", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
