package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
)

// A NewToken is the only reply that has a token's secret.
type NewToken struct {
	access.Token
	Secret string `json:"secret" doc:"What to send as the Bearer token or the Basic password. It is not stored."`
}

// An Identity is what the caller's own token is.
type Identity struct {
	Name string      `json:"name" doc:"In parentheses for the server's own token, or where none is needed"`
	Role access.Role `json:"role"`
	access.Scope
}

type tokenName struct {
	Name string `path:"name"`
}

func (s *Service) tokenRoutes(routes huma.API) {
	route(routes, anyToken, "show-caller", "GET /caller", "Show the name, role and limits of the request's token", func(ctx context.Context, _ *struct{}) (Identity, error) {
		caller := access.CallerOf(ctx)
		return Identity{caller.Name, caller.Role, caller.Scope}, nil
	})
	route(routes, adminLooks, "list-tokens", "GET /tokens", "List the tokens, without their secrets", func(context.Context, *struct{}) ([]access.Token, error) {
		return access.TokensOf(s.Lake).List(), nil
	})
	route(routes, adminEdits, "create-token", "POST /tokens", "Make a token", func(ctx context.Context, in *struct{ Body access.Grant }) (NewToken, error) {
		token, secret, err := access.TokensOf(s.Lake).Create(ctx, in.Body)
		return NewToken{token, secret}, err
	})
	route(routes, adminEdits, "revoke-token", "DELETE /tokens/{name}", "Revoke a token on every node", func(ctx context.Context, in *tokenName) (access.Token, error) {
		return access.TokensOf(s.Lake).Revoke(ctx, in.Name)
	})
}
