package warehouse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

var (
	// ErrStale means that the stored generation or offsets are not the expected ones. Read State again.
	ErrStale = errors.New("the view's state in the warehouse has moved on")
	// ErrRebuild means that the private state cannot be used. Plan and Reset again.
	ErrRebuild = errors.New("the view must be rebuilt")
)

// Postgres's error codes.
const (
	dependentObjects       = "2BP01"
	invalidSchema          = "3F000"
	insufficientPrivilege  = "42501"
	undefinedColumn        = "42703"
	undefinedFunction      = "42883"
	undefinedObject        = "42704"
	undefinedTable         = "42P01"
	invalidTableDefinition = "42P16"
	collationMismatch      = "42P21"
	unknownCollation       = "42P22"
	tempFileLimit          = "53400"
	lockNotAvailable       = "55P03"
	queryCanceled          = "57014"
)

// serverError returns the error with which Postgres rejected a statement, if the connection outlived it.
func serverError(err error) *pgconn.PgError {
	var rejection *pgconn.PgError
	if errors.As(err, &rejection) && rejection.SeverityUnlocalized == "ERROR" {
		return rejection
	}
	return nil
}

func hasCode(err error, codes ...string) bool {
	rejection := serverError(err)
	return rejection != nil && slices.Contains(codes, rejection.Code)
}

func isMissing(err error) bool {
	return hasCode(err, undefinedTable, invalidSchema)
}

// isStatementFault reports whether the statement or its data is at fault, rather than the moment or the server.
func isStatementFault(err error) bool {
	rejection := serverError(err)
	if rejection == nil || rejection.Code == insufficientPrivilege {
		return false
	}
	passing := []string{"08", "25", "40", "53", "55", "57", "58"}
	return rejection.Code == tempFileLimit || !slices.Contains(passing, rejection.Code[:2])
}

// describe gives Postgres's own words, on one line.
func describe(rejection *pgconn.PgError) string {
	if rejection.Detail == "" {
		return rejection.Message
	}
	return rejection.Message + " (" + strings.ReplaceAll(rejection.Detail, "\n", ", ") + ")"
}

// explain adds what we were doing and, where we know one, the cure.
func explain(doing string, err error) error {
	var refusal *plan.Refusal
	switch {
	case err == nil || errors.As(err, &refusal):
		return err
	// pgx may drop the cause.
	case errors.Is(err, pgconn.ErrConnClosed):
		return fmt.Errorf("%s: the connection to the warehouse was cut or went silent (%w); check the network and any proxy in between", doing, err)
	case tlsRefusal(err) != nil:
		return tlsRefusal(err)
	case hasCode(err, insufficientPrivilege):
		return fmt.Errorf("%s: %w; the warehouse's user needs CREATE on its database, and must own the schemas views and datasponge", doing, err)
	case hasCode(err, lockNotAvailable) && !errors.Is(err, errOtherOwner):
		return fmt.Errorf("%s: %w; another session's open transaction holds a lock that is in the way, so end it (see pg_locks) or try again later", doing, err)
	case hasCode(err, queryCanceled) && !errors.Is(err, errTimeLimit):
		return fmt.Errorf("%s: %w; such a statement may take %s, so see what the warehouse is busy with", doing, err, statementLimit)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func needsRebuild(cause error) error {
	return fmt.Errorf("%w: %s", ErrRebuild, describe(serverError(cause)))
}
