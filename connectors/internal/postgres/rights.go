package postgres

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/log_rights.sql
var logRights string

type ownership struct {
	Table, Owner string
	Superuser    bool
}

// logObstacles is all that stands between some tables and log mode.
type logObstacles struct {
	general []contract.Finding
	byTable map[uint32][]contract.Finding
	advice  []contract.Finding
}

// first returns the first obstacle's cause for a table, or "" if there is none.
func (o logObstacles) first(table uint32) string {
	for _, findings := range [][]contract.Finding{o.general, o.byTable[table]} {
		if len(findings) > 0 {
			return findings[0].Cause
		}
	}
	return ""
}

// findLogObstacles takes each table's oid and key.
func (s *source) findLogObstacles(ctx context.Context, db querier, keys map[uint32][]string) (logObstacles, error) {
	obstacles, tables := logObstacles{byTable: map[uint32][]contract.Finding{}}, make([]uint32, 0, len(keys))
	for oid := range keys {
		tables = append(tables, oid)
	}
	var role, database string
	var standby, logical, replicates, creates, hasRoom, bounded bool
	var unowned map[uint32]ownership
	err := db.QueryRow(ctx, logRights, s.slot, tables).Scan(&role, &database, &standby, &logical, &replicates, &creates, &hasRoom, &bounded, &unowned)
	if err != nil {
		return obstacles, err
	}
	for _, check := range []struct {
		holds       bool
		cause, cure string
	}{
		{!standby, "the server is a replica", "-- Give the primary's URL."},
		{logical, "wal_level is not logical", "ALTER SYSTEM SET wal_level = logical; -- and restart Postgres"},
		{replicates, role + " may not replicate", fmt.Sprintf("ALTER ROLE %s REPLICATION;", role)},
		{creates, role + " may not create a publication", fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s;", database, role)},
		{hasRoom, "the server has no free replication slot", "-- Raise max_replication_slots and max_wal_senders, and restart Postgres."},
	} {
		if !check.holds {
			obstacles.general = append(obstacles.general, contract.Finding{Cause: check.cause, Cure: check.cure, Need: contract.ForLog})
		}
	}
	if !bounded {
		obstacles.advice = []contract.Finding{{Cause: unboundedLog, Cure: s.boundLog(), Need: contract.Advice}}
	}
	identities, err := loadIdentities(ctx, db, tables)
	for oid, key := range keys {
		for _, part := range identities[oid] {
			if cause, cure := part.obstacle(key); cause != "" {
				obstacles.byTable[oid] = append(obstacles.byTable[oid], contract.Finding{Cause: cause, Cure: cure, Need: contract.ForTableLog})
			}
		}
		if owned, lacking := unowned[oid]; lacking {
			obstacles.byTable[oid] = append(obstacles.byTable[oid], owned.finding(role))
		}
	}
	return obstacles, err
}

func (o ownership) finding(role string) contract.Finding {
	if o.Superuser {
		// Membership of a superuser's role would make ours one. The superuser loses nothing by this.
		return contract.Finding{
			Cause: fmt.Sprintf("only an owner may publish %s", o.Table), Need: contract.ForLog,
			Cure: fmt.Sprintf("ALTER TABLE %s OWNER TO %s;", o.Table, role),
		}
	}
	return contract.Finding{
		Cause: fmt.Sprintf("only members of %s may publish its tables", o.Owner), Need: contract.ForLog,
		Cure: fmt.Sprintf("GRANT %s TO %s;", o.Owner, role),
	}
}

const unboundedLog = "max_slot_wal_keep_size is not set, so the source's disk can fill with log while Data Sponge is stopped"

func (s *source) boundLog() string {
	return fmt.Sprintf("ALTER SYSTEM SET max_slot_wal_keep_size = '%dMB'; SELECT pg_reload_conf();", s.maxLogBytes>>20)
}
