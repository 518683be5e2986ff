package warehouse

import (
	"context"
	"embed"
	"hash/fnv"
	"strings"
	"text/template"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// The .sql files are sent as they are. The .sql.tmpl files are filled in for each plan.
//
//go:embed sql
var sqlFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"join": func(parts []string) string { return strings.Join(parts, ", ") },
}).ParseFS(sqlFiles, "sql/*.sql.tmpl"))

func fixed(name string) string {
	sql, err := sqlFiles.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(sql)
}

// render panics only on a mistake in a template, which any test of that statement would show.
func render(name string, data any) string {
	var sql strings.Builder
	if err := templates.ExecuteTemplate(&sql, name+".sql.tmpl", data); err != nil {
		panic(err)
	}
	return sql.String()
}

func quote(name string) string { return plan.Quote(name) }

// literal relies on standard_conforming_strings, which every session pins.
func literal(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

// run sends statements in one round trip. They are planned afresh, and not kept.
func run(ctx context.Context, tx pgx.Tx, statements ...string) error {
	_, err := tx.Exec(ctx, strings.Join(statements, ";\n"))
	return err
}

// attempt runs work so that the transaction survives its failure.
func attempt(ctx context.Context, tx pgx.Tx, work func() error) error {
	return pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return work() })
}

// try is attempt for plain statements.
func try(ctx context.Context, tx pgx.Tx, statements ...string) error {
	return attempt(ctx, tx, func() error { return run(ctx, tx, statements...) })
}

func selectAll[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func selectColumn[T any](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

const (
	lockExclusive = "SELECT pg_advisory_xact_lock($1)"
	lockShared    = "SELECT pg_advisory_xact_lock_shared($1)"
)

func lockKey(subject string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte("datasponge " + subject))
	return int64(hash.Sum64())
}

// lock holds an advisory lock until the transaction ends.
func lock(ctx context.Context, tx pgx.Tx, subject string) error {
	_, err := tx.Exec(ctx, lockExclusive, lockKey(subject))
	return err
}
