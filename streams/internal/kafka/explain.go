package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrDenied marks a refused certificate, login or operation, which only an operator can mend.
var ErrDenied = errors.New("denied by Kafka")

type denial struct {
	error
	cure string
}

func (d denial) Error() string   { return d.error.Error() + "; " + d.cure }
func (d denial) Unwrap() []error { return []error{d.error, ErrDenied} }

// Explain adds the cure to an error that comes of certificates, logins or ACLs. It returns any other as it is.
func Explain(err error) error {
	if err == nil || errors.Is(err, ErrDenied) {
		return err
	}
	if cure := cureFor(err); cure != "" {
		return denial{err, cure}
	}
	return err
}

func cureFor(err error) string {
	const grant = "give the lake's Kafka user the ACLs %s, as docs/kafka.md shows, and check --prefix"
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Sprintf(grant, "Create, Delete, Read, Write and DescribeConfigs on its topics")
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Sprintf(grant, "Read and Delete on its groups")
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Sprintf(grant, "Write on its transactional ids")
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		// Kafka says this to a producer that may write to no topic at all.
		return fmt.Sprintf(grant, "Write on its topics")
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "check --kafka-user, the password, and that the user has one for the mechanism of --kafka-sasl"
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "set --kafka-sasl to a mechanism that this listener offers"
	case errors.Is(err, kerr.IllegalSaslState):
		return "this listener takes no login, so leave out --kafka-sasl or name the SASL listener's port"
	case errors.As(err, new(x509.HostnameError)):
		return "reach the broker by a name that its certificate has, in --kafka and in its advertised.listeners"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "name the authority that signed the brokers' certificates with --kafka-ca"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "renew the broker's certificate, and check this machine's clock"
	case network != nil && network.Op == "remote error" && strings.Contains(network.Error(), "certificate"):
		return "give --kafka-cert and --kafka-key a current certificate from an authority that the brokers trust"
	case strings.Contains(err.Error(), "tls alert record"):
		// franz-go has no type for this one.
		return "this port speaks TLS, so add --kafka-tls, or --kafka-ca for a private authority"
	}
	return ""
}

// guess gives the likely cure when no broker answers. One that hangs up says nothing of why, and may only be starting.
func (s Security) guess(err error) string {
	const wait = "start it or mend the network, and work resumes by itself"
	hungUp := errors.As(err, new(*kgo.ErrFirstReadEOF)) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	var doubts []string
	if s.Encrypted() {
		doubts = append(doubts, "leave out --kafka-tls and --kafka-ca if that port has no TLS")
	} else {
		doubts = append(doubts, "add --kafka-tls if that port speaks TLS")
	}
	if s.Encrypted() && s.CertFile == "" {
		doubts = append(doubts, "add --kafka-cert if it needs a certificate")
	}
	if s.Mechanism == "" {
		doubts = append(doubts, "add --kafka-sasl if it needs a login")
	}
	if !hungUp {
		return wait
	}
	return strings.Join(doubts, ", ") + ", or else " + wait
}
