package access

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/streams"
)

const (
	// defaultMaxSilence outlasts a broker's restart or a change of leader.
	defaultMaxSilence = time.Minute
	// recheckPace is how often a running request's token is looked at again.
	recheckPace = 250 * time.Millisecond
	// strongLength is that of a server token which is taken to be beyond guessing.
	strongLength = 20
)

// The reasons under which refusals are counted.
const (
	reasonToken     = "token"
	ReasonForbidden = "forbidden"
	reasonRate      = "rate"
	reasonFailures  = "failures"
	reasonSilence   = "stale_tokens"
	reasonOrigin    = "origin"
	ReasonSize      = "size"
)

// Config is how a node guards itself.
type Config struct {
	// Token, if set, is an admin's, and needs no Kafka.
	Token string
	// DemoToken, if set, is an admin's too, but does not make others need a token. With it the demo goes on once its user has made one.
	DemoToken string
	// RequestRate is for each token, and FailureRate for each address's wrong tokens, in a second. 0 is no limit.
	RequestRate, FailureRate int
	// MaxSilence is how long stored tokens are honoured with no word from Kafka; a minute by default.
	MaxSilence time.Duration
}

// A Gate lets requests in. Until it is given a lake, it knows only the server's token.
type Gate struct {
	config                      Config
	requests, failures, denials limiter
	refusals                    *prometheus.CounterVec
	lake                        atomic.Pointer[guarded]
	// closed is set once the lake is known to have a token, which it then has for good.
	closed atomic.Bool
}

type guarded struct {
	*mirror
	tokens Tokens
	audit  *Audit
}

// NewGate registers the metric of refusals.
func NewGate(config Config, metrics prometheus.Registerer) *Gate {
	config.MaxSilence = cmp.Or(config.MaxSilence, defaultMaxSilence)
	g := &Gate{config: config, requests: newLimiter(config.RequestRate), failures: newLimiter(config.FailureRate), denials: newLimiter(deniedEntryRate)}
	g.refusals = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "datasponge_requests_refused_total", Help: "Requests that were refused for their token, origin, rate or size.",
	}, []string{"reason"})
	for _, reason := range []string{reasonToken, ReasonForbidden, reasonRate, reasonFailures, reasonSilence, reasonOrigin, ReasonSize} {
		g.refusals.WithLabelValues(reason)
	}
	metrics.MustRegister(g.refusals)
	return g
}

// Guard starts to honour a lake's tokens, and keeps up with them until ctx ends.
func (g *Gate) Guard(ctx context.Context, lake *streams.Lake) {
	tokens := TokensOf(lake)
	mirror := newMirror(func(ctx context.Context) error {
		_, _, err := tokens.store.Latest(ctx, "")
		return err
	})
	g.lake.Store(&guarded{mirror, tokens, AuditOf(lake)})
	go mirror.run(ctx)
}

// Count notes a refusal.
func (g *Gate) Count(reason string) { g.refusals.WithLabelValues(reason).Inc() }

// Count notes that the caller's request was refused.
func (c Caller) Count(reason string) {
	if c.gate != nil {
		c.gate.Count(reason)
	}
}

func (g *Gate) deny(reason string, denial *Denial) error {
	g.Count(reason)
	return denial
}

// isOpen reports whether requests need no token, as far as this node knows.
func (g *Gate) isOpen() bool {
	if g.config.Token != "" || g.closed.Load() {
		return false
	}
	if lake := g.lake.Load(); lake != nil && len(lake.tokens.store.All()) > 0 {
		g.closed.Store(true)
	}
	return !g.closed.Load()
}

// Admit finds out who is calling. The context has the Caller, and ends with a Denial as its cause
// once their token no longer holds. release must be called when the request is done.
func (g *Gate) Admit(r *http.Request) (ctx context.Context, release func(), err error) {
	secret := SecretOf(r)
	caller, err := g.identify(r, secret)
	if err != nil {
		return nil, nil, err
	}
	caller.Address, caller.gate = addressOf(r).String(), g
	ctx, end := context.WithCancelCause(context.WithValue(r.Context(), callerKey{}, caller))
	// Without a token, a change may be the very one that closes the lake.
	if caller.ID != "" || caller.Name == openCaller && r.Method == http.MethodGet {
		go g.watch(ctx, end, secret)
	}
	return ctx, func() { end(nil) }, nil
}

// SecretOf returns the token in a request's Authorization header.
func SecretOf(r *http.Request) string {
	// Registry clients send a user and a password.
	if _, password, isBasic := r.BasicAuth(); isBasic {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

var (
	errWrongToken = &Denial{Status: http.StatusUnauthorized, Message: "the token is missing or wrong; set DATASPONGE_TOKEN to one of this lake's, or send it as Authorization: Bearer"}
	// ErrNotReady means that the node cannot tell yet, since it has not read the lake's tokens.
	ErrNotReady = &Denial{Status: http.StatusServiceUnavailable, Message: "the server has not read its tokens yet"}
)

func (g *Gate) identify(r *http.Request, secret string) (Caller, error) {
	lake, network := g.lake.Load(), networkOf(r)
	_, looksStored := nameIn(secret)
	// A token that is beyond guessing is never held up by the failures of others behind the same proxy.
	mayGuess := !g.failures.spent(network)
	switch {
	case g.config.Token != "" && (mayGuess || len(g.config.Token) >= strongLength) && matches(secret, hashOf(g.config.Token)):
		return Caller{Name: serverCaller, Role: Admin}, g.pace(r.Context(), lake, serverCaller)
	case g.config.DemoToken != "" && matches(secret, hashOf(g.config.DemoToken)):
		return Caller{Name: demoCaller, Role: Admin}, g.pace(r.Context(), lake, demoCaller)
	case lake == nil && (looksStored || g.config.Token == ""):
		return Caller{}, ErrNotReady
	case lake == nil:
		return Caller{}, g.fail(network, errWrongToken)
	}
	if token, known := lake.tokens.find(secret); known && token.State == Active || g.isOpen() {
		if err := g.pace(r.Context(), lake, cmp.Or(token.Name, openCaller)); err != nil {
			return Caller{}, err
		}
	} else if !known && looksStored && mayGuess && !lake.tryCatchUp(r.Context(), lake.paced) {
		// Another node may have made it a moment ago.
		return Caller{}, g.fail(network, &Denial{Status: http.StatusServiceUnavailable, Message: "this server does not know the token, and cannot ask Kafka for newer ones just now; try again", RetryAfter: time.Second})
	}
	caller, denial := g.judge(lake, secret)
	switch {
	case denial == nil:
		return caller, nil
	case denial.Status == http.StatusServiceUnavailable:
		return Caller{}, g.deny(reasonSilence, denial)
	}
	return Caller{}, g.fail(network, denial)
}

// pace counts a request against its token's rate, and then lets it see what other nodes have stored.
func (g *Gate) pace(ctx context.Context, lake *guarded, name string) error {
	if !g.requests.allow(name) {
		return g.deny(reasonRate, tooMany("token %s has sent more than %d requests a second; slow down, or raise the server's --rate-limit", name, g.config.RequestRate))
	}
	if lake != nil {
		lake.tryCatchUp(ctx, lake.urgent)
	}
	return nil
}

func (g *Gate) fail(network string, denial *Denial) error {
	if !g.failures.allow(network) {
		return g.deny(reasonFailures, tooMany("too many requests from this address had a missing or wrong token; check DATASPONGE_TOKEN, and try again in a moment"))
	}
	return g.deny(reasonToken, denial)
}

// judge goes by what the node has in memory.
func (g *Gate) judge(lake *guarded, secret string) (Caller, *Denial) {
	token, known := lake.tokens.find(secret)
	switch {
	case !known && g.isOpen():
		return Caller{Name: openCaller, Role: Admin}, nil
	case !known:
		return Caller{}, errWrongToken
	case token.State != Active:
		at := cmp.Or(token.Revoked, token.Expires).Format(time.RFC3339)
		return Caller{}, &Denial{Status: http.StatusUnauthorized, Message: fmt.Sprintf("token %s has been %s since %s; ask an admin for another", token.Name, token.State, at)}
	case lake.silence() > g.config.MaxSilence:
		return Caller{}, &Denial{Status: http.StatusServiceUnavailable, RetryAfter: heartbeat, Message: fmt.Sprintf(
			"this server has not heard from Kafka for over %s, so it cannot tell whether the token was revoked; mend Kafka, or use the server's own DATASPONGE_TOKEN", g.config.MaxSilence)}
	}
	return Caller{Name: token.Name, ID: token.ID, Role: token.Role, Scope: token.Scope}, nil
}

func (g *Gate) watch(ctx context.Context, end context.CancelCauseFunc, secret string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckPace):
		}
		if _, denial := g.judge(g.lake.Load(), secret); denial != nil {
			end(denial)
		}
	}
}

// AdmitProbe limits the requests that need no token, some of which ask Kafka and the warehouse.
func (g *Gate) AdmitProbe(r *http.Request) error {
	if !g.requests.allow(networkOf(r)) {
		return g.deny(reasonRate, tooMany("this address has sent more than %d requests a second; slow down, or raise the server's --rate-limit", g.config.RequestRate))
	}
	return nil
}
