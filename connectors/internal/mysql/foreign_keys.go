package mysql

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"
)

var (
	//go:embed sql/foreign_keys_list.sql
	foreignKeysList string
	//go:embed sql/foreign_key_rules_list.sql
	foreignKeyRulesList string
)

// A rule is what a foreign key does to the child's rows.
type rule uint8

const (
	restrict rule = iota
	cascade
	setNull
	// unknownRule is one that the user may not see.
	unknownRule
)

var rules = map[string]rule{"CASCADE": cascade, "SET NULL": setNull}

// A foreignKey joins two tables, which it names by id.
type foreignKey struct {
	name, child            string
	parent, parentSchema   string
	columns, parentColumns []string
	onDelete, onUpdate     rule
}

// foreignKeys are those that change a child's rows, in a fixed order. The zero value has none.
type foreignKeys struct {
	byChild, byParent map[string][]*foreignKey
	// generated has the children with generated columns, whose values a cascade may change too.
	generated map[string]bool
}

// readForeignKeys also reads those of each other database that changes cascade from, and returns their names.
func (s *source) readForeignKeys(ctx context.Context) (found foreignKeys, others []string, err error) {
	found = foreignKeys{map[string][]*foreignKey{}, map[string][]*foreignKey{}, map[string]bool{}}
	all := map[string]*foreignKey{}
	for scopes := []scope{s.capturedScope()}; len(scopes) > 0; scopes = scopes[1:] {
		keys, err := s.cascadingKeys(ctx, scopes[0])
		if err != nil {
			return found, nil, err
		}
		if len(keys) == 0 {
			continue
		}
		maps.Copy(all, keys)
		for _, key := range keys {
			if !s.captures(key.parentSchema) && !slices.Contains(others, key.parentSchema) {
				others, scopes = append(others, key.parentSchema), append(scopes, databaseScope(key.parentSchema))
			}
		}
		var schema, table string
		query := scopes[0].limit("SELECT table_schema, table_name FROM information_schema.columns WHERE generation_expression <> '' AND {scope}")
		if err := eachRow(ctx, s.catalog, query, []any{&schema, &table}, func() { found.generated[s.tableID(schema, table)] = true }); err != nil {
			return found, nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		key := all[name]
		found.byChild[key.child] = append(found.byChild[key.child], key)
		found.byParent[key.parent] = append(found.byParent[key.parent], key)
	}
	return found, others, nil
}

// cascadingKeys returns keys by their child's id and their own name.
func (s *source) cascadingKeys(ctx context.Context, within scope) (map[string]*foreignKey, error) {
	keys := map[string]*foreignKey{}
	var schema, table, name, column, parentSchema, parent, parentColumn string
	err := eachRow(ctx, s.catalog, within.limit(foreignKeysList), []any{&schema, &table, &name, &column, &parentSchema, &parent, &parentColumn}, func() {
		child := s.tableID(schema, table)
		key := keys[child+name]
		if key == nil {
			key = &foreignKey{name: name, child: child, parent: s.tableID(parentSchema, parent), parentSchema: parentSchema, onDelete: unknownRule, onUpdate: unknownRule}
			keys[child+name] = key
		}
		key.columns, key.parentColumns = append(key.columns, column), append(key.parentColumns, parentColumn)
	})
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	var onDelete, onUpdate string
	query := foreignKeyRulesList + "WHERE " + strings.Replace(string(within), "table_schema", "constraint_schema", 1)
	err = eachRow(ctx, s.catalog, query, []any{&schema, &table, &name, &onDelete, &onUpdate}, func() {
		if key := keys[s.tableID(schema, table)+name]; key != nil {
			key.onDelete, key.onUpdate = rules[onDelete], rules[onUpdate]
		}
	})
	if err != nil {
		return nil, err
	}
	// MariaDB's catalog hides the rules from a user who may only read.
	asked := map[string]bool{}
	for _, key := range keys {
		if key.onDelete == unknownRule && !asked[key.child] {
			asked[key.child] = true
			if err := s.readRulesFromDefinition(ctx, key.child, keys); err != nil {
				return nil, err
			}
		}
	}
	maps.DeleteFunc(keys, func(_ string, key *foreignKey) bool { return key.onDelete == restrict && key.onUpdate == restrict })
	return keys, nil
}

func (s *source) readRulesFromDefinition(ctx context.Context, child string, keys map[string]*foreignKey) error {
	var name, definition string
	err := s.catalog.QueryRowContext(ctx, "SHOW CREATE TABLE "+child).Scan(&name, &definition)
	if isDenied(err) || hasCode(err, wire.ER_NO_SUCH_TABLE) {
		return nil
	}
	var key *foreignKey
	for rest := tokenize(definition, true); len(rest) > 2; rest = rest[1:] {
		switch {
		case rest.startsWith("CONSTRAINT"):
			if key = nil; rest[2:].startsWith("FOREIGN") {
				key = keys[child+rest[1].text]
			}
			if key != nil {
				key.onDelete, key.onUpdate = restrict, restrict
			}
		case key != nil && rest.startsWith("ON", "DELETE"):
			key.onDelete = ruleAt(rest[2:])
		case key != nil && rest.startsWith("ON", "UPDATE"):
			key.onUpdate = ruleAt(rest[2:])
		}
	}
	return err
}

func ruleAt(rest tokens) rule {
	switch {
	case rest.startsWith("CASCADE"):
		return cascade
	case rest.startsWith("SET", "NULL"):
		return setNull
	}
	return restrict
}

// above returns every key through which a change can reach a table.
func (f foreignKeys) above(table string) []*foreignKey {
	return walk(f.byChild[table], func(key *foreignKey) []*foreignKey { return f.byChild[key.parent] })
}

// below returns every key that a change to a table can travel through.
func (f foreignKeys) below(table string) []*foreignKey {
	return walk(f.byParent[table], func(key *foreignKey) []*foreignKey { return f.byParent[key.child] })
}

func walk(start []*foreignKey, next func(*foreignKey) []*foreignKey) []*foreignKey {
	found := slices.Clone(start)
	for i := 0; i < len(found); i++ {
		for _, key := range next(found[i]) {
			if !slices.Contains(found, key) {
				found = append(found, key)
			}
		}
	}
	return found
}
