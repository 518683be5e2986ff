package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	"github.com/jackc/pgx/v5/pgxpool"
)

func parseAddress(given *url.URL) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(given.String())
	if err != nil {
		return nil, fmt.Errorf("the URL's settings are wrong: %w; write it like postgres://user:password@host:5432/database?sslmode=require", cmp.Or(errors.Unwrap(err), err))
	}
	return config, nil
}
