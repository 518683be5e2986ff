package api

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/connectors"
)

// Letters says which dead letters are meant.
type Letters struct {
	IDs []string `json:"ids,omitempty" maxItems:"10000" doc:"All by default"`
}

// Discarded says how many letters were removed.
type Discarded struct {
	Letters int `json:"discarded"`
}

type letterPage struct {
	UnscopedName
	Limit int `query:"limit" minimum:"1" maximum:"10000" default:"100"`
}

type letterChoice struct {
	UnscopedName
	Body Letters
}

// maxPageBytes ends a list of letters early.
const maxPageBytes = 32 << 20

var errPageFull = errors.New("the page is full")

func (s *Service) letterRoutes(routes huma.API) {
	type walk func(context.Context, string, []string, func(connectors.Letter) (bool, error)) error
	for kind, letters := range map[string]func() walk{
		"route": func() walk { return s.Events.Routes.EachLetter }, "inlet": func() walk { return s.Events.Inlets.EachLetter },
	} {
		route(routes, readerLooks, "list-"+kind+"-letters", "GET /"+kind+"s/{name}/letters", "List the "+kind+"'s dead letters, oldest first",
			func(ctx context.Context, in *letterPage) ([]connectors.Letter, error) {
				page, size := []connectors.Letter{}, 0
				err := letters()(ctx, in.Name, nil, func(letter connectors.Letter) (bool, error) {
					if page, size = append(page, letter), size+len(letter.Event)+len(letter.Body); len(page) == in.Limit || size > maxPageBytes {
						return false, errPageFull
					}
					return false, nil
				})
				if errors.Is(err, errPageFull) {
					err = nil
				}
				return page, err
			})
		route(routes, editorEdits, "discard-"+kind+"-letters", "POST /"+kind+"s/{name}/letters/discard", "Delete the "+kind+"'s dead letters",
			func(ctx context.Context, in *letterChoice) (done Discarded, err error) {
				err = letters()(ctx, in.Name, in.Body.IDs, func(connectors.Letter) (bool, error) {
					done.Letters++
					return true, nil
				})
				return done, err
			})
	}
	route(routes, editorEdits, "replay-route-letters", "POST /routes/{name}/letters/replay", "Send the route's dead letters to its present target",
		func(ctx context.Context, in *letterChoice) (connectors.Replayed, error) {
			return s.Events.Routes.Replay(ctx, in.Name, in.Body.IDs)
		})
}
