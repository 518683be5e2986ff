package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

var tlsParameters = sockets.TLSParameters{Authorities: "sslrootcert", Certificate: "sslcert", Key: "sslkey"}

func parseAddress(given *url.URL) (*pgxpool.Config, error) {
	if err := checkFiles(given.Query()); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(given.String())
	switch {
	case err == nil:
		return config, nil
	case strings.Contains(err.Error(), "unable to load cert"), strings.Contains(err.Error(), "sslkey:"), strings.Contains(err.Error(), "decode sslkey"):
		return nil, tlsParameters.NoCertificate()
	}
	return nil, fmt.Errorf("the URL's settings are wrong: %w; write it like postgres://user:password@host:5432/database?sslmode=require", cmp.Or(errors.Unwrap(err), err))
}

// checkFiles keeps the driver from reading a pipe or a device, which might never end.
func checkFiles(query url.Values) error {
	isBad := func(name string) bool { return query.Get(name) != "" && !sockets.IsPlainFile(query.Get(name)) }
	if authorities := query.Get("sslrootcert"); authorities != "" && authorities != "system" {
		if _, err := tlsParameters.ReadAuthorities(query); err != nil {
			return err
		}
	}
	if isBad("sslcert") || isBad("sslkey") {
		return tlsParameters.NoCertificate()
	}
	if isBad("passfile") {
		return errors.New("passfile names no plain file on this node; mend it, or use --password-file")
	}
	return nil
}
