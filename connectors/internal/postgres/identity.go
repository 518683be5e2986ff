package postgres

import (
	"context"
	_ "embed"
	"slices"

	"github.com/jackc/pgx/v5"
)

//go:embed sql/identity_list.sql
var identityList string

// A querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// An identity is what the log says of the old row, for one table or partition.
type identity struct {
	Root             uint32
	Name             string
	Inherits, Logged bool
	Full             bool
	Columns          []string
	Generated        bool
}

func loadIdentities(ctx context.Context, db querier, tables []uint32) (map[uint32][]identity, error) {
	rows, _ := db.Query(ctx, identityList, tables)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[identity])
	byTable := map[uint32][]identity{}
	for _, found := range all {
		byTable[found.Root] = append(byTable[found.Root], found)
	}
	return byTable, err
}

// breaksWrites reports whether Postgres would refuse the table's UPDATEs and DELETEs once it is published.
// It does so for a generated column in the identity since release 18.
func (i identity) breaksWrites() bool { return !i.Full && len(i.Columns) == 0 || i.Generated }

// obstacle returns why the log cannot carry a table that has this key, and a statement that would help, if any.
func (i identity) obstacle(key []string) (cause, cure string) {
	logWholeRows := "ALTER TABLE " + i.Name + " REPLICA IDENTITY FULL;"
	switch {
	case i.Inherits:
		return "other tables inherit from it", ""
	case !i.Logged:
		return i.Name + " is unlogged or foreign", ""
	case i.Generated:
		return i.Name + " has a generated column in its replica identity", ""
	case i.breaksWrites():
		return i.Name + " has no replica identity, so publishing it would make its UPDATEs fail", logWholeRows
	case !i.Full && (len(key) == 0 || slices.ContainsFunc(key, func(column string) bool { return !slices.Contains(i.Columns, column) })):
		return "the replica identity of " + i.Name + " is not the table's key", logWholeRows
	}
	return "", ""
}
