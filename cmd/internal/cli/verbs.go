package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// These are the verbs that every kind of definition has, so that they read and behave alike.

func pathOf(kind, name string) string { return "/" + plural(kind) + "/" + url.PathEscape(name) }

func plural(kind string) string { return english.PluralWord(2, kind, "") }

// listing returns the command that lists all of a kind.
func listing[T any](kind, short string, show func([]T)) *cobra.Command {
	return reporting("list", short, "datasponge "+kind+" list", func(ctx context.Context, _ []string) ([]T, error) {
		return call[[]T](ctx, http.MethodGet, "/"+plural(kind), nil)
	}, func(all []T) {
		if len(all) == 0 {
			fmt.Fprintf(os.Stderr, "There are no %s; see `datasponge %s --help`.\n", plural(kind), kind)
			return
		}
		show(all)
	})
}

// showing returns the command that shows one of a kind.
func showing[T any](kind, short, example string, show func(T)) *cobra.Command {
	return reporting("show NAME", short, "datasponge "+kind+" show "+example, func(ctx context.Context, args []string) (T, error) {
		return call[T](ctx, http.MethodGet, pathOf(kind, args[0]), nil)
	}, show)
}

// acting returns a command such as pause.
func acting(kind, verb, short, example, done string) *cobra.Command {
	return reporting(verb+" NAME", short, "datasponge "+kind+" "+verb+" "+example, func(ctx context.Context, args []string) (api.Done, error) {
		return call[api.Done](ctx, http.MethodPost, pathOf(kind, args[0])+"/"+verb, nil)
	}, func(api.Done) { say("%s", done) })
}

// removing returns the command that removes one of a kind.
func removing(kind, short, example, done string) *cobra.Command {
	return reporting("remove NAME", short, "datasponge "+kind+" remove "+example, func(ctx context.Context, args []string) (api.Done, error) {
		return call[api.Done](ctx, http.MethodDelete, pathOf(kind, args[0]), nil)
	}, func(api.Done) { say("%s", done) })
}
