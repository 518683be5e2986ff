package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/publication_read.sql
var publicationRead string

// A publication is the list of tables that Postgres sends us. It has the slot's name.
type publication struct {
	// mark is empty if there is no publication.
	mark   string
	tables map[uint32]published
}

type published struct {
	Name string
	// Entry differs each time that the table is added.
	Entry string
}

func (s *source) readPublication(ctx context.Context, db querier) (found publication, err error) {
	err = db.QueryRow(ctx, publicationRead, s.slot).Scan(&found.mark, &found.tables)
	if errors.Is(err, pgx.ErrNoRows) {
		return found, nil
	}
	return found, err
}

// alter runs work in the only kind of transaction in which we write, and then only to the catalog.
// Our lock stops no reader or writer. Waiting past deadlock_timeout makes autovacuum give way.
func (s *source) alter(ctx context.Context, work func(pgx.Tx) error) error {
	options := pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL lock_timeout = '1500ms'; SET LOCAL synchronous_commit = local"}
	return pgx.BeginTxFunc(ctx, s.editor, options, work)
}

func (s *source) execute(ctx context.Context, statement string) error {
	return s.alter(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, statement)
		return err
	})
}

func (s *source) createPublication(ctx context.Context) error {
	return s.execute(ctx, fmt.Sprintf("DROP PUBLICATION IF EXISTS %[1]s; CREATE PUBLICATION %[1]s WITH (publish_via_partition_root = true)", quote(s.slot)))
}

// publish adds a table. It looks at the table again under the lock, so that one which has just
// lost its replica identity is never published.
func (s *source) publish(ctx context.Context, table contract.Table) error {
	return s.alter(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE ONLY %s", quote(s.slot), quote(table.Schema, table.Name))); err != nil {
			return err
		}
		var oid uint32
		if err := tx.QueryRow(ctx, "SELECT $1::regclass::oid", quote(table.Schema, table.Name)).Scan(&oid); err != nil {
			return err
		}
		identities, err := loadIdentities(ctx, tx, []uint32{oid})
		if err == nil && (oid != oidOf(table) || slices.ContainsFunc(identities[oid], identity.breaksWrites)) {
			return errAltered
		}
		return err
	})
}

var errAltered error = &fault{"the table was altered meanwhile; it is tried again"}

// unpublish takes a table out, unless one of checks, which run under its lock, fails.
func (s *source) unpublish(ctx context.Context, table published, checks ...func(pgx.Tx) error) error {
	err := s.alter(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf("ALTER PUBLICATION %s DROP TABLE ONLY %s", quote(s.slot), table.Name))
		for i := 0; err == nil && i < len(checks); i++ {
			err = checks[i](tx)
		}
		return err
	})
	if hasCode(err, undefinedObject, undefinedTable) || errors.Is(err, errAltered) {
		return nil
	}
	return err
}

func isHarmed(parts []identity) bool {
	return slices.ContainsFunc(parts, func(part identity) bool { return !part.Inherits && part.breaksWrites() })
}

// unpublishHarmed takes out the tables whose writes now fail for being published.
func (s *source) unpublishHarmed(ctx context.Context) error {
	present, err := s.readPublication(ctx, s.pool)
	if err != nil || len(present.tables) == 0 {
		return err
	}
	identities, err := loadIdentities(ctx, s.pool, slices.Collect(maps.Keys(present.tables)))
	for oid, parts := range identities {
		if !isHarmed(parts) {
			continue
		}
		// If this node was frozen meanwhile, the table may have been mended.
		err = errors.Join(err, s.unpublish(ctx, present.tables[oid], func(tx pgx.Tx) error {
			now, err := loadIdentities(ctx, tx, []uint32{oid})
			if err == nil && !isHarmed(now[oid]) {
				return errAltered
			}
			return err
		}))
	}
	return err
}
