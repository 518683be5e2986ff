package mysql

import (
	"context"
	"database/sql"
	"strings"
)

// A querier is a pool or one session.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

func literal(text string) string { return "'" + literalEscapes.Replace(text) + "'" }

// eachRow scans the first columns of each row into targets, and then calls visit.
func eachRow(ctx context.Context, from querier, query string, targets []any, visit func()) error {
	rows, err := from.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	for len(targets) < len(columns) {
		targets = append(targets, new(any))
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// firstColumn returns the first value of each row.
func firstColumn(ctx context.Context, from querier, query string) (values []string, err error) {
	var value sql.NullString
	err = eachRow(ctx, from, query, []any{&value}, func() { values = append(values, value.String) })
	return values, err
}

// namedValues reads a result like that of SHOW VARIABLES. The names come back in lower case.
func namedValues(ctx context.Context, from querier, query string) (map[string]string, error) {
	values := map[string]string{}
	var name, value sql.NullString
	return values, eachRow(ctx, from, query, []any{&name, &value}, func() { values[strings.ToLower(name.String)] = value.String })
}
