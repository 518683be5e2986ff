package mysql

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	sqldriver "github.com/go-sql-driver/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

const exampleURL = "mysql://user:password@host:3306/database?tls=true"

var tlsParameters = sockets.TLSParameters{Authorities: "tls-ca", Certificate: "tls-cert", Key: "tls-key"}

// An address is a source's URL, taken apart.
type address struct {
	hostPort, user, password string
	// database is empty for all but the system's.
	database string
	tls      *tls.Config
	// mayBePlain allows a server that has no TLS.
	mayBePlain bool
}

func parseAddress(given *url.URL) (address, error) {
	a := address{
		hostPort: net.JoinHostPort(given.Hostname(), cmp.Or(given.Port(), "3306")),
		user:     given.User.Username(),
		database: strings.TrimPrefix(given.Path, "/"),
	}
	a.password, _ = given.User.Password()
	if given.Hostname() == "" || a.user == "" {
		return a, fmt.Errorf("the URL needs a user and a host; write it like %s", exampleURL)
	}
	query, err := url.ParseQuery(given.RawQuery)
	for name, values := range query {
		if len(values) > 1 || !slices.Contains([]string{"tls", "tls-ca", "tls-cert", "tls-key"}, name) {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		return a, fmt.Errorf("the URL may have only the parameters tls, tls-ca, tls-cert and tls-key, each once; write it like %s", exampleURL)
	}
	return a, a.setTLS(given.Hostname(), query)
}

func (a *address) setTLS(host string, query url.Values) (err error) {
	mode, hasCertificate := query.Get("tls"), query.Has("tls-cert") || query.Has("tls-key")
	if query.Has("tls-ca") || hasCertificate {
		mode = cmp.Or(mode, "true")
	}
	switch {
	case query.Has("tls-ca") && mode != "true":
		return fmt.Errorf("tls-ca has no effect with tls=%s; set tls=true", mode)
	case hasCertificate && (mode == "false" || mode == "preferred"):
		return fmt.Errorf("a client certificate needs TLS, which tls=%s does not ensure; set tls=true", mode)
	case mode == "false":
		return nil
	case mode == "" || mode == "preferred" || mode == "skip-verify":
		a.tls, a.mayBePlain = &tls.Config{InsecureSkipVerify: true}, mode != "skip-verify"
	case mode == "true":
		a.tls = &tls.Config{ServerName: host}
	default:
		return fmt.Errorf("tls=%s is unknown; choose true, skip-verify, preferred or false", mode)
	}
	if a.tls.RootCAs, err = tlsParameters.ReadAuthorities(query); err == nil {
		a.tls.Certificates, err = tlsParameters.ReadCertificate(query)
	}
	return err
}

func (a address) driverConfig() *sqldriver.Config {
	config := sqldriver.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", a.hostPort, a.user, a.password
	config.TLS, config.AllowFallbackToPlaintext = a.tls, a.mayBePlain
	config.Logger = &sqldriver.NopLogger{}
	config.ConnectionAttributes = "program_name:datasponge"
	return config
}
