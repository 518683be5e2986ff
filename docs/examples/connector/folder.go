package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
)

const pageBytes = 1 << 20

var folderConnector = connectors.Connector{
	Name:    "folder",
	Schemes: []string{"folder"},
	Open: func(_ context.Context, config connectors.Config) (connectors.Source, error) {
		if _, err := os.ReadDir(config.URL.Path); err != nil {
			return nil, fmt.Errorf("%w; give the folder's whole path, as in folder:///home/ada/notes", err)
		}
		return folder(config.URL.Path), nil
	},
}

// A folder is a source with one table, which has a row for each file.
type folder string

func (folder) Tables(context.Context) ([]connectors.Table, error) {
	text := schemas.Type{SQL: "text"}
	return []connectors.Table{{InDefaultSchema: true, Table: schemas.Table{
		Schema: "main", Name: "files", Key: []string{"name"},
		Columns: []schemas.Column{{Name: "name", Type: text}, {Name: "content", Type: text}},
	}}}, nil
}

func (f folder) Scan(_ context.Context, request connectors.ScanRequest) (connectors.Scan, error) {
	// The entries come sorted by name, so a scan can resume after one.
	entries, err := os.ReadDir(string(f))
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.Type().IsRegular() || entry.Name() <= request.After })
	return &scan{folder: f, columns: request.Table.Columns, entries: entries}, err
}

func (folder) Close() error { return nil }

type scan struct {
	folder folder
	// columns are those that the user has not excluded.
	columns []schemas.Column
	entries []fs.DirEntry
}

func (s *scan) Next(context.Context) (page connectors.Page, err error) {
	for size := 0; size < pageBytes && len(s.entries) > 0; s.entries = s.entries[1:] {
		name := s.entries[0].Name()
		content, err := os.ReadFile(filepath.Join(string(s.folder), name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			// Passing over the file would delete its row.
			return page, fmt.Errorf("%w; let the server read the file, or move it out of the folder", err)
		}
		values, row := map[string][]byte{"name": []byte(name), "content": content}, schemas.Row{}
		for _, column := range s.columns {
			row = append(row, values[column.Name])
		}
		page.Rows, page.Resume, size = append(page.Rows, row), name, size+len(name)+len(content)
	}
	page.Done = len(s.entries) == 0
	return page, nil
}

func (*scan) Close() error { return nil }
