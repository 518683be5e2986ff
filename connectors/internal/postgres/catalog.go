package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

//go:embed sql/tables_list.sql
var tablesList string

type attribute struct {
	Name      string `json:"name"`
	Number    int16  `json:"number"`
	Type      uint32 `json:"type"`
	Spelling  string `json:"spelling"`
	Collation uint32 `json:"collation"`
}

type relation struct {
	OID          uint32
	Schema, Name string
	Files        string
	Rows         int64
	Attributes   []attribute
	Key          []int16
	Deferrable   bool
	Serial       int16
}

func (s *source) Tables(ctx context.Context) ([]contract.Table, error) {
	return s.describe(ctx, "", "")
}

func keysOf(tables []contract.Table) map[uint32][]string {
	keys := make(map[uint32][]string, len(tables))
	for _, table := range tables {
		keys[oidOf(table)] = table.Key
	}
	return keys
}

// describe lists one table's shape, or if schema is empty, all tables and whether the log can carry them.
func (s *source) describe(ctx context.Context, schema, name string) (tables []contract.Table, err error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		// Planning with the values lets one table be found by index.
		rows, _ := tx.Query(ctx, tablesList, pgx.QueryExecModeCacheDescribe, schema, name)
		relations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[relation])
		if err != nil {
			return err
		}
		var attributes []attribute
		for _, relation := range relations {
			attributes = append(attributes, relation.Attributes...)
		}
		types, err := loadTypes(ctx, tx, attributes)
		if err != nil {
			return err
		}
		for _, relation := range relations {
			tables = append(tables, s.tableOf(relation, types))
		}
		if schema != "" {
			return nil
		}
		obstacles, err := s.findLogObstacles(ctx, tx, keysOf(tables))
		for i := range tables {
			tables[i].NoLog = cmp.Or(obstacles.first(oidOf(tables[i])), tables[i].NoLog)
		}
		return err
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return tables, nil
}

func (s *source) tableOf(relation relation, types typeCatalog) contract.Table {
	table := contract.Table{
		Table:           schemas.Table{Schema: relation.Schema, Name: relation.Name, Columns: types.columns(relation.Attributes)},
		InDefaultSchema: relation.Schema == s.defaultSchema,
		Rows:            relation.Rows,
		ID:              strconv.FormatUint(uint64(relation.OID), 10),
	}
	if relation.Deferrable {
		table.NoLog = "its key is deferrable, so two rows can share it for a while"
	}
	names, last := map[int16]string{}, int16(0)
	editions := crc32.NewIEEE()
	for _, attribute := range relation.Attributes {
		names[attribute.Number], last = attribute.Name, attribute.Number
		editions.Write([]byte(types.edition(attribute.Type)))
	}
	for _, number := range relation.Key {
		if !slices.Contains(table.Key, names[number]) {
			table.Key = append(table.Key, names[number])
		}
	}
	table.Serial = names[relation.Serial]
	// A column that is dropped and added again looks the same, but has a higher number.
	table.Version = fmt.Sprintf("%s/%d/%x", relation.Files, last, editions.Sum32())
	return table
}
