package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres's error codes.
const (
	insufficientPrivilege = "42501"
	undefinedObject       = "42704"
	undefinedTable        = "42P01"
	objectInUse           = "55006"
	lockNotAvailable      = "55P03"
)

func hasCode(err error, codes ...string) bool {
	var refused *pgconn.PgError
	return errors.As(err, &refused) && slices.Contains(codes, refused.Code)
}

// A fault is an error of our own, which has its cure already.
type fault struct{ text string }

func (f *fault) Error() string { return f.text }

// explain adds the cure to an error from the source.
func (s *source) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.As(err, new(*fault)) {
		return err
	}
	var refused *pgconn.PgError
	if !errors.As(err, &refused) {
		// With sslmode=prefer, the driver reports one line for each way that it tried.
		lines := strings.Split(err.Error(), "\n")
		cause := strings.TrimSpace(lines[len(lines)-1])
		return fmt.Errorf("no connection to the source: %s; %s", cause, cmp.Or(tlsParameters.Cure(cause), "check that it runs, and the host, port and sslmode in its URL"))
	}
	cure, known := map[string]string{
		"28P01": "check the user and the password",
		"28000": "check the user, and that pg_hba.conf admits it from this host; it may ask for sslmode=verify-full, or for sslcert and sslkey",
		"3D000": "check the database's name at the end of the URL",
		"42501": "`datasponge source check` prints the rights to grant",
		"53300": "allow the user 9 connections, and for log mode leave one of max_wal_senders free",
		"55P03": "another session holds a lock on the table, and capture goes on once that ends",
		"57P01": "capture goes on once the source is back, or on the node that has taken it over",
		"57014": "a question about its catalog may take 30 s; see what slows the source down",
		"57P03": "capture goes on once the source is back",
		"55000": "if this is about our replication slot, it is made again and the tables are reconciled",
		"22021": "the database holds text that is not valid in its encoding; mend that row",
	}[refused.Code]
	if !known {
		cure = "see the source's log"
	}
	return fmt.Errorf("the source said: %w; %s", refused, cure)
}
