package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// A caseSource is an empty database of one engine.
type caseSource struct {
	url  string
	exec func(script string)
	// answer returns the source's own rows for a case's view. It is nil where the source speaks other SQL.
	answer func(query string) []string
}

var engines = map[string]func(*testing.T) caseSource{
	"postgres": func(t *testing.T) caseSource {
		database := laketest.NewDatabase(t)
		return caseSource{database.URL, database.Exec, func(query string) []string {
			return database.Rows(laketest.RenameSource(query, "src", "public"))
		}}
	},
	"mysql": func(t *testing.T) caseSource {
		database := deploytest.MySQL(t)
		return caseSource{url: database.URL, exec: func(script string) {
			_, err := database.Run(script)
			require.NoError(t, err)
		}}
	},
}

func TestCases(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cases/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	lake := laketest.Serve(t, "--partitions", "2")
	for _, path := range paths {
		c, stem := readCase(t, path), strings.TrimSuffix(filepath.Base(path), ".sql")
		for _, mode := range c.modes {
			t.Run(stem+"/"+mode, func(t *testing.T) {
				t.Parallel()
				runCase(t, lake.For(t), c, strings.ReplaceAll(stem, "-", "_")+"_"+mode, mode)
			})
		}
	}
}

// runCase gives the case's source and its view the same name.
func runCase(t *testing.T, lake *laketest.Lake, c caseFile, name, mode string) {
	require.Contains(t, engines, c.engine)
	source := engines[c.engine](t)
	source.exec(c.setup)
	// With so long an interval, every look at the source is one that wait forces.
	added := laketest.JSON[connectors.Status](lake, slices.Concat([]string{"source", "add", name, source.url, "--mode", mode, "--interval", "1h"}, c.flags)...)
	var modes []string
	for _, table := range added.Tables {
		modes = append(modes, table.Mode)
	}
	require.Contains(t, modes, mode, "every table fell back to another mode")
	lake.OK("view", "create", name, "--sql", laketest.RenameSource(c.view, "src", name))

	for i, step := range append([]step{{}}, c.steps...) {
		t.Logf("after %d changes", i)
		view := "TABLE views." + name
		if step.held != "" {
			last := lake.Warehouse.Rows(view)
			source.exec(step.change)
			require.Contains(t, lake.Fails("wait", name, "--timeout", laketest.Patience.String()), step.held)
			laketest.SameRows(t, last, lake.Warehouse.Rows(view), "the held view")
			continue
		}
		if step.change != "" {
			source.exec(step.change)
		}
		lake.Wait(name)
		if step.expect != nil {
			laketest.SameRows(t, step.expect, lake.Warehouse.Lines(view), "the view")
		} else if source.answer != nil {
			laketest.SameRows(t, source.answer(c.view), lake.Warehouse.Rows(view), "the view")
		} else {
			require.Zero(t, i, "on this engine, each change needs an expect section")
		}
	}
	require.Empty(t, findings(t, lake, name))
	lake.OK("view", "drop", name)
	lake.OK("source", "remove", name, "--purge")
}
