package consumer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const dialTimeout = 5 * time.Second

// secure has sarama connect and log in as franz-go does. The connections close when ctx ends.
func secure(ctx context.Context, config *sarama.Config, security kafka.Security) (err error) {
	config.Net.Proxy.Enable = true
	config.Net.Proxy.Dialer = dialerFunc(func(network, address string) (net.Conn, error) {
		return dial(ctx, security, network, address)
	})
	mechanism := security.SASL()
	if mechanism == nil {
		return nil
	}
	login := &config.Net.SASL
	login.Enable, login.Version = true, sarama.SASLHandshakeV1
	login.Mechanism, login.User = sarama.SASLMechanism(mechanism.Name()), security.User
	login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramLogin{mechanism: mechanism} }
	login.Password, err = security.ReadPassword()
	return err
}

// A boundConn closes when its context ends.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func dial(ctx context.Context, security kafka.Security, network, address string) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := security.Dial(dialing, network, address)
	if err != nil {
		return nil, err
	}
	return boundConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// explain gives sarama's refusals the cures that franz-go's have. Goka passes some on as text alone.
func explain(err error) error {
	if err == nil || errors.Is(err, kafka.ErrDenied) {
		return err
	}
	for _, code := range []sarama.KError{sarama.ErrTopicAuthorizationFailed, sarama.ErrGroupAuthorizationFailed, sarama.ErrSASLAuthenticationFailed} {
		if strings.Contains(err.Error(), code.Error()) {
			return kafka.Explain(fmt.Errorf("%w (%w)", err, kerr.ErrorForCode(int16(code))))
		}
	}
	return kafka.Explain(err)
}

type dialerFunc func(network, address string) (net.Conn, error)

func (f dialerFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

// A scramLogin lends franz-go's SCRAM to sarama, which has none.
type scramLogin struct {
	mechanism sasl.Mechanism
	session   sasl.Session
	done      bool
}

func (*scramLogin) Begin(_, _, _ string) error { return nil }
func (l *scramLogin) Done() bool               { return l.done }

func (l *scramLogin) Step(challenge string) (_ string, err error) {
	var answer []byte
	if l.session == nil {
		l.session, answer, err = l.mechanism.Authenticate(context.Background(), "")
	} else {
		l.done, answer, err = l.session.Challenge([]byte(challenge))
	}
	return string(answer), err
}
