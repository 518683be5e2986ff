package mysql

// A verb is what a logged statement does, as far as capture cares.
type verb uint8

const (
	// changesRows is a statement that was logged in place of its rows, or one that we do not know.
	changesRows verb = iota
	harmless
	begins
	commits
	rollsBack
	rollsBackPart
	beginsXA
	endsXA
	commitsXA
	rollsBackXA
	// reshapes changes the catalog, and perhaps the rows of the statement's tables.
	reshapes
	truncates
	dropsDatabase
)

type tableName struct{ schema, name string }

type statement struct {
	verb   verb
	tables []tableName
	// relinks is true if it may change what cascades from its tables, or their names.
	relinks bool
}

// classify takes the database that the statement ran in.
func classify(sql tokens, database string) statement {
	if sql.startsWith("SET", "STATEMENT") {
		sql, _ = sql.after("FOR")
	}
	switch {
	case sql.startsWith("BEGIN"):
		return statement{verb: begins}
	case sql.startsWith("COMMIT"):
		return statement{verb: commits}
	case sql.startsWith("ROLLBACK", "TO"):
		return statement{verb: rollsBackPart}
	case sql.startsWith("ROLLBACK"):
		return statement{verb: rollsBack}
	case sql.startsWith("XA", "START"):
		return statement{verb: beginsXA}
	case sql.startsWith("XA", "END"):
		return statement{verb: endsXA}
	case sql.startsWith("XA", "COMMIT"):
		return statement{verb: commitsXA}
	case sql.startsWith("XA", "ROLLBACK"):
		return statement{verb: rollsBackXA}
	case len(sql) == 0, sql.startsWithAny("SAVEPOINT", "RELEASE", "FLUSH", "ANALYZE", "OPTIMIZE", "GRANT", "REVOKE", "INSTALL", "UNINSTALL"),
		sql.startsWith("SET", "PASSWORD"), sql.startsWith("SET", "DEFAULT", "ROLE"), sql.startsWith("RENAME", "USER"):
		return statement{verb: harmless}
	case sql.startsWith("TRUNCATE"):
		return statement{verb: truncates, tables: firstName(sql[1:].skipping("TABLE"), database)}
	case sql.startsWithAny("RENAME", "REPAIR"):
		return statement{verb: reshapes, tables: allNames(sql[1:], database), relinks: true}
	case sql.startsWithAny("CREATE", "ALTER", "DROP"):
		return classifyDefinition(sql, database)
	case sql.startsWithAny("INSERT", "REPLACE"), sql.startsWith("DELETE", "FROM"):
		// Hosted servers keep a heartbeat in this way. The server's own tables take no triggers.
		target := firstName(sql[1:].skipping("IGNORE", "INTO", "FROM"), database)
		if _, joins := sql.after("SELECT", "JOIN", "USING"); !joins && len(target) == 1 && target[0].schema == "mysql" {
			return statement{verb: harmless}
		}
	}
	return statement{verb: changesRows}
}

func classifyDefinition(sql tokens, database string) statement {
	object := sql[1:].skipping("OR", "REPLACE", "ONLINE", "IGNORE", "UNIQUE")
	switch {
	case object.startsWithAny("DATABASE", "SCHEMA") && (sql.startsWith("DROP") || sql.startsWith("CREATE", "OR")):
		named := firstName(object[1:].skipping("IF", "EXISTS"), "")
		if len(named) == 0 {
			return statement{verb: changesRows}
		}
		return statement{verb: dropsDatabase, tables: []tableName{{schema: named[0].name}}}
	case object.startsWith("INDEX"):
		return statement{verb: reshapes}
	case !object.startsWithAny("TABLE", "TABLES"):
		// Temporary tables, views, routines, triggers and users.
		return statement{verb: harmless}
	}
	rest := object[1:].skipping("IF", "NOT", "EXISTS")
	if sql.startsWith("DROP") {
		return statement{verb: reshapes, tables: allNames(rest, database), relinks: true}
	}
	// A dump puts these around each table's rows.
	if _, action, _ := cutName(rest, database); len(action) == 2 && action.startsWithAny("DISABLE", "ENABLE") && action[1:].startsWith("KEYS") {
		return statement{verb: harmless}
	}
	found := statement{verb: reshapes, tables: firstName(rest, database)}
	_, found.relinks = rest.after("FOREIGN", "REFERENCES", "CONSTRAINT", "RENAME", "CHANGE")
	// A new name, or a table that a partition is exchanged with.
	for more := sql.startsWith("ALTER"); more; {
		if rest, more = rest.after("RENAME", "TABLE"); more && !rest.startsWithAny("COLUMN", "INDEX", "KEY") {
			if len(rest) > 0 && rest[0].text == "=" {
				rest = rest[1:]
			}
			found.tables = append(found.tables, firstName(rest.skipping("TO", "AS"), database)...)
		}
	}
	return found
}

func (t token) isName() bool { return t.kind == tokenWord || t.kind == tokenName }

// cutName takes a table's name from the start.
func cutName(sql tokens, database string) (name tableName, rest tokens, found bool) {
	dot := token{tokenSymbol, "."}
	switch {
	case len(sql) > 2 && sql[0].isName() && sql[1] == dot:
		return tableName{sql[0].text, sql[2].text}, sql[3:], true
	case len(sql) > 1 && sql[0] == dot:
		return tableName{database, sql[1].text}, sql[2:], true
	case len(sql) > 0:
		return tableName{database, sql[0].text}, sql[1:], sql[0].isName()
	}
	return name, nil, false
}

func firstName(sql tokens, database string) []tableName {
	if name, _, found := cutName(sql, database); found {
		return []tableName{name}
	}
	return nil
}

// allNames takes keywords for names too, which at worst has a table read again.
func allNames(sql tokens, database string) (names []tableName) {
	for len(sql) > 0 {
		name, rest, found := cutName(sql, database)
		if sql = rest; found {
			names = append(names, name)
		}
	}
	return names
}
