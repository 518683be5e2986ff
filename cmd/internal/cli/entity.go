package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
)

// maxSchemaFile is more than the server takes, so that the refusal is the server's.
const maxSchemaFile = 512 << 10

func entityCommand() *cobra.Command {
	return group("entity", "Group tables, views and subjects under business terms", entitySetCommand(),
		listing("entity", "List the entities", showEntities),
		showing("entity", "Show an entity and its members", "Student", showEntity),
		reporting("remove NAME", "Remove an entity that has no members", "datasponge entity remove Student", func(ctx context.Context, args []string) (catalog.Outcome, error) {
			return call[catalog.Outcome](ctx, http.MethodDelete, pathOf("entity", args[0]), nil)
		}, showChange("Removed entity")))
}

func listEntities(ctx context.Context, _ []string) ([]catalog.EntityStatus, error) {
	return call[[]catalog.EntityStatus](ctx, http.MethodGet, "/entities", nil)
}

func entitySetCommand() *cobra.Command {
	var given catalog.Entity
	var schemaFile string
	var c *cobra.Command
	c = reporting("set NAME", "Make an entity, or change the parts of it that are given",
		"datasponge entity set Student --synonyms pupil,learner --broader Person --schema student.avsc",
		func(ctx context.Context, args []string) (outcome catalog.Outcome, err error) {
			if schemaFile != "" {
				if given.Schema, err = readText(schemaFile, maxSchemaFile); err != nil {
					return outcome, fmt.Errorf("%w; check the path after --schema", err)
				}
			}
			all, err := listEntities(ctx, nil)
			if err != nil {
				return outcome, err
			}
			var present catalog.Entity
			if i := slices.IndexFunc(all, func(e catalog.EntityStatus) bool { return strings.EqualFold(e.Name, args[0]) }); i >= 0 {
				present = all[i].Entity
			}
			changed := c.Flags().Changed
			return call[catalog.Outcome](ctx, http.MethodPost, "/entities", catalog.Entity{
				Name: cmp.Or(present.Name, args[0]), Description: either(changed("description"), given.Description, present.Description),
				Owner: either(changed("owner"), given.Owner, present.Owner), Schema: either(changed("schema"), given.Schema, present.Schema),
				Synonyms: either(changed("synonyms"), given.Synonyms, present.Synonyms),
				Broader:  either(changed("broader"), given.Broader, present.Broader), Narrower: either(changed("narrower"), given.Narrower, present.Narrower),
			})
		}, showChange("Stored entity"))
	c.Flags().StringVar(&given.Description, "description", "", "what it means")
	c.Flags().StringVar(&given.Owner, "owner", "", "whom to ask about it")
	c.Flags().StringSliceVar(&given.Synonyms, "synonyms", nil, "other words for it, which search uses")
	c.Flags().StringSliceVar(&given.Broader, "broader", nil, "more general entities or words")
	c.Flags().StringSliceVar(&given.Narrower, "narrower", nil, "more special entities or words")
	c.Flags().StringVar(&schemaFile, "schema", "", "a file with the Avro record that its members agree on, or - for standard input; '' removes it")
	return c
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func showEntities(entities []catalog.EntityStatus) {
	rows := [][]string{{"ENTITY", "OWNER", "MEMBERS", "SYNONYMS"}}
	for _, entity := range entities {
		rows = append(rows, []string{entity.Name, cmp.Or(entity.Owner, "-"), strconv.Itoa(len(entity.Members)), listed(entity.Synonyms)})
	}
	printTable(rows)
}

func showEntity(e catalog.EntityStatus) {
	printFacts([][]string{
		{"Entity", e.Name}, {"Owner", e.Owner}, {"Synonyms", listed(e.Synonyms)}, {"Broader", listed(e.Broader)}, {"Narrower", listed(e.Narrower)}, {"Members", listed(e.Members)},
	})
	for _, text := range []string{e.Description, e.Schema} {
		if text != "" {
			say("\n%s", strings.TrimSpace(text))
		}
	}
}
