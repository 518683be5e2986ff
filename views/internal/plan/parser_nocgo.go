//go:build !cgo

package plan

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"
	wasm "github.com/wasilibs/go-pgquery"
	"github.com/wasilibs/go-pgquery/parser"
)

func scanText(sql string) (*pg.ScanResult, error)      { return wasm.Scan(sql) }
func parseText(sql string) (*pg.ParseResult, error)    { return wasm.Parse(sql) }
func deparseTree(tree *pg.ParseResult) (string, error) { return wasm.Deparse(tree) }

// syntaxPosition returns the character, counted from 1, at which the parser gave up.
func syntaxPosition(err error) (int, bool) {
	var syntax *parser.Error
	if !errors.As(err, &syntax) {
		return 0, false
	}
	return syntax.Cursorpos, true
}
