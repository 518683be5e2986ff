package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/client"
)

// reporting returns a command that fetches a result, and shows it as text or, with --json, as JSON.
// The verdict of a result, if it has one, is the command's error either way.
func reporting[Result any](use, short, example string, fetch func(context.Context, []string) (Result, error), show func(Result), verdict ...func(Result) error) *cobra.Command {
	var asJSON bool
	c := command(use, short, example, func(ctx context.Context, args []string) error {
		result, err := fetch(ctx, args)
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(result)
		} else {
			show(result)
		}
		for _, judge := range verdict {
			err = errors.Join(err, judge(result))
		}
		return err
	})
	c.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return c
}

func printJSON(result any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// call asks the server that the environment names.
func call[Reply any](ctx context.Context, method, path string, body any) (Reply, error) {
	return client.Call[Reply](ctx, client.FromEnvironment(), method, path, body)
}

// printable spells out the control characters in users' text, which would otherwise drive the terminal.
func printable(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func say(format string, args ...any) { fmt.Println(printable(fmt.Sprintf(format, args...), "\n\t")) }

// printTable prints rows in aligned columns. The first row is the heading.
func printTable(rows [][]string) {
	var table strings.Builder
	aligned := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(aligned, printable(cell, ""), "\t")
		}
		fmt.Fprintln(aligned)
	}
	_ = aligned.Flush()
	for line := range strings.Lines(table.String()) {
		fmt.Println(strings.TrimRight(line, " \n"))
	}
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func seconds(s float64) string {
	lag := time.Duration(s * float64(time.Second))
	if lag < 10*time.Second {
		return lag.Round(100 * time.Millisecond).String()
	}
	return lag.Round(time.Second).String()
}
