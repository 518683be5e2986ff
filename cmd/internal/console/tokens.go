package console

import (
	"net/http"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
)

func listTokens(v *visit) error {
	all, err := get[[]access.Token](v, "/tokens")
	if err != nil {
		return err
	}
	return v.page("tokens", "Tokens", struct {
		Tokens []access.Token
		// Views is filled in by the link from a screen.
		Views string
	}{all, v.field("views")})
}

func createToken(v *visit) error {
	grant := access.Grant{Name: v.field("name"), Role: access.Role(v.field("role")), Scope: access.Scope{Sources: v.list("sources", ","), Views: v.list("views", ",")}}
	if err := v.needNumbers("days"); err != nil {
		return err
	} else if v.field("days") != "" {
		grant.Expires = time.Now().AddDate(0, 0, v.number("days"))
	}
	token, err := post[api.NewToken](v, "/tokens", grant)
	if err != nil {
		return err
	}
	// The first token closes the lake, and the next page would be the sign-in, with the secret gone for good.
	if access.IsOpen(v.caller.Name) {
		keepToken(v.w, v.r, token.Secret, 0)
	}
	return v.part("tokens", "created", token)
}

func revokeToken(v *visit) error {
	_, err := send[access.Token](v, http.MethodDelete, pathOf("token", v.name()), nil)
	return v.done(err, "Token %s is revoked.", v.name())
}
