package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	sqldriver "github.com/go-sql-driver/mysql"
)

const exampleURL = "mysql://user:password@host:3306/database?tls=true"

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
	query := given.Query()
	for name := range query {
		if name != "tls" && name != "tls-ca" {
			return a, fmt.Errorf("the URL may have only the parameters tls and tls-ca; write it like %s", exampleURL)
		}
	}
	mode := query.Get("tls")
	if query.Has("tls-ca") {
		if mode = cmp.Or(mode, "true"); mode != "true" {
			return a, fmt.Errorf("tls-ca has no effect with tls=%s; set tls=true", mode)
		}
	}
	switch mode {
	case "false":
	case "", "preferred", "skip-verify":
		a.tls, a.mayBePlain = &tls.Config{InsecureSkipVerify: true}, mode != "skip-verify"
	case "true":
		a.tls = &tls.Config{ServerName: given.Hostname()}
	default:
		return a, fmt.Errorf("tls=%s is unknown; choose true, skip-verify, preferred or false", mode)
	}
	if query.Has("tls-ca") {
		certificates, err := os.ReadFile(query.Get("tls-ca"))
		if a.tls.RootCAs = x509.NewCertPool(); err != nil || !a.tls.RootCAs.AppendCertsFromPEM(certificates) {
			return a, fmt.Errorf("no certificate can be read from %s; set tls-ca to a PEM file on the Data Sponge server", query.Get("tls-ca"))
		}
	}
	return a, nil
}

func (a address) driverConfig() *sqldriver.Config {
	config := sqldriver.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", a.hostPort, a.user, a.password
	config.TLS, config.AllowFallbackToPlaintext = a.tls, a.mayBePlain
	config.Logger = &sqldriver.NopLogger{}
	config.ConnectionAttributes = "program_name:datasponge"
	return config
}
