package warehouse

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

const connectTime = 10 * time.Second

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	switch cause := errors.Unwrap(err); {
	case cause != nil && strings.Contains(err.Error(), "failed to configure TLS"):
		return nil, &plan.Refusal{
			Cause: "the warehouse's TLS settings cannot be used: " + cause.Error(),
			Cure:  "check sslmode, and that sslrootcert, sslcert and sslkey name PEM files that every node can read",
		}
	// The parser's message can quote the password.
	case err != nil || cutInPassword(url, &config.ConnConfig.Config):
		return nil, &plan.Refusal{
			Cause: "the warehouse's URL is malformed",
			Cure:  "write it as postgres://user:password@host:5432/database, with special characters percent-encoded",
		}
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTime
	}
	return config, nil
}

// cutInPassword reports whether the URL was split within a password that is not percent-encoded.
// The rest of that would show in errors, as a host, a database or the name of a parameter.
func cutInPassword(url string, config *pgconn.Config) bool {
	for name := range config.RuntimeParams {
		if strings.ContainsAny(name, "@:/") {
			return true
		}
	}
	return strings.Contains(config.Host, "@") || strings.Contains(url, "://") && strings.Contains(config.Database, "@") && strings.Contains(url, config.Database)
}

// turnedAway reports whether a server answered, though with an error.
func turnedAway(err error) bool {
	return errors.As(err, new(*pgconn.PgError)) || tlsRefusal(err) != nil
}

// Diagnose gives the cause and the cure of a failure to reach the warehouse, and returns other errors as they are.
// One that will not pass by itself is a *plan.Refusal. urlHint says where the URL is set.
func Diagnose(err error, urlHint string) error {
	rejection, rejected := errors.AsType[*pgconn.PgError](err)
	switch refusal := tlsRefusal(err); {
	case refusal != nil:
		return refusal
	case rejected && (strings.HasPrefix(rejection.Code, "28") || rejection.Code == "3D000"):
		return &plan.Refusal{Cause: "the warehouse said: " + rejection.Error(), Cure: "check the user, password and database in " + urlHint}
	case errors.As(err, new(*pgconn.ConnectError)) || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer from the warehouse: %s; start it or mend the network, and views catch up by themselves", lastLine(err))
	}
	return err
}

// lastLine leaves out all but the last of the addresses that pgx tried.
func lastLine(err error) string {
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])
}

// tlsRefusal explains a connection that failed over TLS, or for the lack of it.
func tlsRefusal(err error) *plan.Refusal {
	if !errors.As(err, new(*pgconn.ConnectError)) {
		return nil
	}
	var cure string
	// Neither pgx nor crypto/tls has types for most of these.
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case errors.As(err, new(x509.HostnameError)):
		cure = "use a host name that its certificate has"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		cure = "set sslrootcert in the URL to the certificate of the CA that signed the warehouse's"
	case errors.As(err, new(x509.CertificateInvalidError)) || errors.As(err, new(*tls.CertificateVerificationError)):
		cure = "renew the warehouse's certificate, or check this machine's clock"
	case says("client certificate") || says("certificate authentication failed") || says("remote error: tls:") || says("sslkey") || says("unable to load cert"):
		cure = "set sslcert and sslkey in the URL to a certificate for this user, from a CA that the warehouse trusts"
	// Under sslmode=prefer there are two attempts, a line for each, and a failure of the first means nothing.
	case says("no encryption") && !says("\n"):
		cure = "let this user in with pg_hba.conf or, if that asks for TLS, set sslmode=verify-full in the URL"
	case strings.HasSuffix(err.Error(), "server refused TLS connection"):
		cure = "set ssl = on in the warehouse, or change sslmode in the URL"
	default:
		return nil
	}
	return &plan.Refusal{Cause: "no secure connection to the warehouse: " + lastLine(err), Cure: cure}
}
