package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/connectors"
)

// An importer is one run of the import command.
type importer struct {
	command                *cobra.Command
	given                  connectors.ImportSettings
	request                api.ImportRequest
	dryRun, remove, asJSON bool
	limit                  int64
	source, table          string
}

func importCommand() *cobra.Command {
	i := &importer{}
	i.command = command("import NAME.TABLE [FILE]", "Load a CSV, JSON or XML file as a table, or emit how it differs from the last one",
		"datasponge import files.students students.csv --key id\ndatasponge import files.students students.csv --dry-run --limit 5", i.run)
	i.command.Long = i.command.Short + ".\n\nFILE may be gzipped, and - is standard input. With no FILE, the last one is read again under the flags given.\n" +
		"A table remembers its flags, but for --allow-mass-delete and --new-columns."
	flags := i.command.Flags()
	addImportFlags(flags, &i.given)
	addPermitFlags(flags, &i.request.Permit)
	flags.StringVar(&i.request.Owner, "owner", "", "whom to ask about the source's tables")
	flags.Var((*columnList)(&i.request.Personal), "personal", "the columns to tag as personal before a row is stored")
	flags.BoolVar(&i.dryRun, "dry-run", false, "print the rows as JSON lines, with no server and by the flags given alone")
	flags.Int64Var(&i.limit, "limit", 0, "with --dry-run, print only so many rows")
	flags.BoolVar(&i.remove, "remove", false, "forget the table and its file; its topic stays")
	flags.BoolVar(&i.asJSON, "json", false, "print the result as JSON")
	return i.command
}

func addImportFlags(flags *pflag.FlagSet, s *connectors.ImportSettings) {
	addReadingFlags(flags, &s.Reading)
	flags.Var((*columnList)(&s.ExcludeColumns), "exclude-columns", "columns that never reach the ledger")
	addAboutFlags(flags, &s.About)
}

func (i *importer) path() string { return sourcePath(i.source) + "/imports/" + url.PathEscape(i.table) }

func (i *importer) run(ctx context.Context, args []string) error {
	// As in SQL, case does not count.
	i.source, i.table, _ = strings.Cut(strings.ToLower(args[0]), ".")
	hasFile := len(args) > 1
	switch {
	case i.source == "" || i.table == "" || strings.ContainsAny(i.source+i.table, "./"):
		return usage("the first argument names the table, as NAME.TABLE, and the file comes after it")
	case i.remove && (hasFile || i.dryRun):
		return usage("--remove takes no FILE and no --dry-run")
	case i.dryRun && !hasFile, !hasFile && i.command.Flags().NFlag() == 0:
		return usage("FILE is missing")
	case i.limit < 0 || i.limit > 0 && !i.dryRun:
		return usage("--limit takes a count of rows, and goes with --dry-run")
	case i.remove:
		done, err := call[api.Done](ctx, http.MethodDelete, i.path(), nil)
		return i.report(done, err, func() { say("The table is removed. Its topic stays, and importing it again goes on from that.") })
	case !hasFile:
		return i.send(ctx, "", nil, 0)
	}
	file, size, err := openInput(args[1])
	if err != nil {
		return err
	}
	defer file.Close()
	if i.dryRun {
		return i.preview(ctx, filepath.Base(file.Name()), file)
	}
	return i.send(ctx, filepath.Base(file.Name()), file, size)
}

// openInput returns a size of 0 where that is not known.
func openInput(path string) (file *os.File, size int64, err error) {
	switch file = os.Stdin; {
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		return nil, 0, usage("import reads a file on this machine; for a URL, use `datasponge source add NAME URL --schedule once`")
	case path != "-":
		if file, err = os.Open(path); err != nil {
			return nil, 0, fmt.Errorf("%w; check the file's name", err)
		}
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; import its files one at a time", path)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (i *importer) preview(ctx context.Context, name string, file io.Reader) error {
	rows := bufio.NewWriterSize(os.Stdout, 64<<10)
	preview, err := connectors.PreviewImport(ctx, connectors.Import{Settings: i.given, Name: name, File: file}, i.limit, rows)
	if err == nil {
		err = rows.Flush()
	}
	describePreview(preview, err == nil)
	return err
}

// describePreview writes to standard error what goes with a preview's rows.
func describePreview(preview connectors.Preview, passed bool) {
	for _, line := range preview.Log {
		fmt.Fprintln(os.Stderr, "log:", printable(line, "\t"))
	}
	if passed {
		var columns []string
		for _, column := range preview.Columns {
			columns = append(columns, column.Name+" "+column.Type.SQL)
		}
		fmt.Fprintf(os.Stderr, "%s, with the columns %s. Nothing was stored.\n", count(preview.Rows, "row"), printable(listed(columns), ""))
	}
}

func (i *importer) send(ctx context.Context, name string, file io.Reader, size int64) error {
	settings, err := call[connectors.ImportSettings](ctx, http.MethodGet, i.path(), nil)
	if err != nil {
		return err
	}
	i.request.Settings = new(withChanges(i.command, settings, addImportFlags))
	var sent countingReader
	if file != nil {
		sent.Reader, file = file, &sent
	}
	stop := showProgress(ctx, func(ctx context.Context) (string, float64, error) {
		if done := sent.bytes.Load(); done < size {
			return "Sending " + name, float64(done) / float64(size), nil
		}
		source, _ := call[connectors.Status](ctx, http.MethodGet, sourcePath(i.source), nil)
		for _, table := range source.Tables {
			if table.Name == i.table && table.Estimate > 0 {
				return "Loading " + name, float64(table.Scanned) / float64(table.Estimate), nil
			}
		}
		return "Checking " + name, 0, nil
	})
	imported, err := client.Upload[api.Imported](ctx, client.FromEnvironment(), http.MethodPut, i.path(), i.request, name, file)
	stop()
	return i.report(imported, err, func() {
		say("%s.%s: %s.", i.source, i.table, describeRun(imported.Run))
		showNotes(api.Status{Warnings: imported.Warnings})
		suggestPersonal(imported.LikelyPersonal, "tag each that is with `datasponge catalog describe "+i.source+".TABLE.COLUMN --tag personal`")
	})
}

func (i *importer) report(result any, err error, show func()) error {
	switch {
	case err != nil:
		return err
	case i.asJSON:
		return printJSON(result)
	}
	show()
	return nil
}

type countingReader struct {
	io.Reader
	bytes atomic.Int64
}

func (r *countingReader) Read(into []byte) (int, error) {
	size, err := r.Reader.Read(into)
	r.bytes.Add(int64(size))
	return size, err
}
