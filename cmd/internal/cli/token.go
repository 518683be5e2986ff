package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
)

func tokenCommand() *cobra.Command {
	list := listing("token", "List the tokens, without their secrets", showTokens)
	revoke := reporting("revoke NAME", "End a token on every node, with the requests that it has open", "datasponge token revoke dashboard",
		func(ctx context.Context, args []string) (access.Token, error) {
			return call[access.Token](ctx, http.MethodDelete, pathOf("token", args[0]), nil)
		}, func(token access.Token) { say("Token %s is revoked.", token.Name) })
	return group("token", "Say who may use the lake", tokenCreateCommand(), list, revoke)
}

func tokenCreateCommand() *cobra.Command {
	var grant access.Grant
	var c *cobra.Command
	c = reporting("create NAME", "Make a token, and print its secret once",
		"datasponge token create ci --role editor\ndatasponge token create dashboard --role reader --views sales,stock --expires 90d",
		func(ctx context.Context, args []string) (api.NewToken, error) {
			switch {
			case grant.Role == "":
				return api.NewToken{}, usage("give --role: admin, editor, reader or writer")
			// A shell variable that is not set must not give a token for everything.
			case c.Flags().Changed("sources") && len(grant.Sources) == 0, c.Flags().Changed("views") && len(grant.Views) == 0:
				return api.NewToken{}, usage("a list of names is empty; name at least one, or leave the flag out")
			}
			grant.Name = args[0]
			return call[api.NewToken](ctx, http.MethodPost, "/tokens", grant)
		}, func(token api.NewToken) {
			fmt.Fprintf(os.Stderr, "This is the secret of token %s, for DATASPONGE_TOKEN. It cannot be shown again.\n", token.Name)
			say("%s", token.Secret)
		})
	c.Long = c.Short + ".\n\nA reader reads, an editor also changes sources and views, an admin does everything, and a writer only sends events.\n" +
		"With --sources or --views, the token covers only the names in the two."
	c.Flags().StringVar((*string)(&grant.Role), "role", "", "admin, editor, reader or writer")
	c.Flags().StringSliceVar(&grant.Sources, "sources", nil, "limit it to these sources")
	c.Flags().StringSliceVar(&grant.Views, "views", nil, "limit it to these views")
	c.Flags().Var(expiry{moment{&grant.Expires}}, "expires", "a time, or how long from now, such as 12h or 90d (default never)")
	return c
}

// An expiry is a flag that takes a time, or how long from now it is.
type expiry struct{ moment }

func (e expiry) Set(text string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		*e.at = time.Now().AddDate(0, 0, int(days))
	} else if span, err := time.ParseDuration(text); err == nil {
		*e.at = time.Now().Add(span)
	} else if e.moment.Set(text) != nil {
		return errors.New("write how long it lasts, such as 12h or 90d, or a time such as 2030-03-01T09:30:00Z")
	}
	return nil
}

func showTokens(tokens []access.Token) {
	rows := [][]string{{"NAME", "ROLE", "STATE", "SOURCES", "VIEWS", "EXPIRES", "CREATED", "BY"}}
	for _, token := range tokens {
		unnamed, expires := "all", "never"
		if token.Limited() {
			unnamed = "none"
		}
		if !token.Expires.IsZero() {
			expires = token.Expires.Format(time.RFC3339)
		}
		rows = append(rows, []string{
			token.Name, string(token.Role), token.State, cmp.Or(strings.Join(token.Sources, ","), unnamed), cmp.Or(strings.Join(token.Views, ","), unnamed),
			expires, token.Created.Format(time.RFC3339), token.CreatedBy,
		})
	}
	printTable(rows)
}
