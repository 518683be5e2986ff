package connectors

import (
	"context"
	"io"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/feed"
	"github.com/data-sponge/datasponge/connectors/internal/manager"
)

// What the Manager takes and gives for imports and HTTP sources.
type (
	// An Import asks for a file to become a table's rows.
	Import = manager.Import
	// ImportSettings say how an imported table's files are read.
	ImportSettings = feed.Settings
	// Reading says how a file becomes rows.
	Reading = definition.Reading
	// About is what the catalog shows of a source or an imported table.
	About = definition.About
	// A Permit waives checks for one file.
	Permit = definition.Permit
	// A Run is one fetch or import.
	Run = contract.Run
	// A TableRun is a Run with the name of its table.
	TableRun = manager.TableRun
	// A Preview is what a file would give.
	Preview = feed.Preview
	// A Sample is a Preview with the first rows.
	Sample = manager.Sample
)

// PreviewImport writes the rows that a first import of a file would give, as JSON lines. It needs no lake.
// A limit of 0 is none.
func PreviewImport(ctx context.Context, request Import, limit int64, rows io.Writer) (Preview, error) {
	return manager.PreviewImport(ctx, request, limit, rows)
}
