package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

// A secret is dsp_<name>_<128 random bits>. The name finds the stored token, and tells whose a leaked one is.
const secretPrefix = "dsp_"

var secretForm = regexp.MustCompile(`(` + secretPrefix + `\w+_)[A-Z2-7]{26,}`)

// The states of a token.
const (
	Active  = "active"
	Expired = "expired"
	Revoked = "revoked"
)

// A Grant is what a new token is to be.
type Grant struct {
	Name string `json:"name"`
	Role Role   `json:"role" doc:"admin, editor, reader, or writer for sending events and nothing else"`
	Scope
	Expires time.Time `json:"expires,omitzero" doc:"Never by default"`
}

// A Token is all that can be shown of one.
type Token struct {
	Grant
	ID        string    `json:"id" doc:"Differs between two tokens that had the same name in turn"`
	State     string    `json:"state,omitempty" doc:"active, expired or revoked"`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"created_by"`
	Revoked   time.Time `json:"revoked,omitzero"`
}

// A revoked token stays stored, so that revoking the last does not open the lake.
type storedToken struct {
	Token
	// Hash needs no salt or stretching, since the secret is random.
	Hash []byte `json:"sha256"`
}

func (t Token) withState() Token {
	switch {
	case !t.Revoked.IsZero():
		t.State = Revoked
	case !t.Expires.IsZero() && !time.Now().Before(t.Expires):
		t.State = Expired
	default:
		t.State = Active
	}
	return t
}

func hashOf(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
}

func matches(secret string, hash []byte) bool {
	return subtle.ConstantTimeCompare(hashOf(secret), hash) == 1
}

// nameIn returns the name in what has the form of a secret.
func nameIn(secret string) (string, bool) {
	rest, found := strings.CutPrefix(secret, secretPrefix)
	if end := strings.LastIndexByte(rest, '_'); found && end > 0 {
		return rest[:end], true
	}
	return "", false
}

// Tokens are a lake's stored tokens.
type Tokens struct{ store streams.Store[storedToken] }

// TokensOf returns those of a lake.
func TokensOf(lake *streams.Lake) Tokens { return Tokens{streams.NewStore[storedToken](lake, "token")} }

// List returns every token, in the order of their names.
func (t Tokens) List() []Token {
	tokens := []Token{}
	for _, stored := range t.store.All() {
		tokens = append(tokens, stored.withState())
	}
	return tokens
}

// find returns the token that a secret belongs to, whatever its state.
func (t Tokens) find(secret string) (Token, bool) {
	name, _ := nameIn(secret)
	stored, exists := t.store.Get(name)
	return stored.withState(), exists && matches(secret, stored.Hash)
}

func (g Grant) check() error {
	if err := streams.CheckName("token", g.Name); err != nil {
		return err
	}
	switch {
	case includes[g.Role] == nil:
		return streams.Refuse("there is no role %.20q; use admin, editor, reader or writer", g.Role)
	case g.Role == Admin && g.Limited():
		return streams.Refuse("an admin can make any token, so it cannot be limited to names; use the role editor")
	case !g.Expires.IsZero() && !g.Expires.After(time.Now()):
		return streams.Refuse("the token would have expired at %s; give a time that is yet to come", g.Expires.UTC().Format(time.RFC3339))
	case slices.Contains(g.Sources, "views") || slices.Contains(g.Sources, streams.HistorySource):
		return streams.Refuse("views and history are no sources; name views with --views, and a source covers its own history")
	}
	for what, names := range map[string][]string{"source": g.Sources, "view": g.Views} {
		for _, name := range names {
			if err := streams.CheckName(what, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Create stores a token, and returns its secret, which cannot be had again.
func (t Tokens) Create(ctx context.Context, grant Grant) (Token, string, error) {
	if err := grant.check(); err != nil {
		return Token{}, "", err
	}
	caller := CallerOf(ctx)
	if caller.Name == openCaller && grant.Role != Admin {
		return Token{}, "", streams.Refuse("once this lake has a token, every request needs one, and this would lock you out; " +
			"first run `datasponge token create admin --role admin`, or start the server with DATASPONGE_TOKEN")
	}
	secret := secretPrefix + grant.Name + "_" + rand.Text()
	grant.Expires = grant.Expires.UTC()
	fresh := storedToken{Token{Grant: grant, ID: streams.NewID(), Created: time.Now().UTC(), CreatedBy: caller.Name}, hashOf(secret)}
	err := t.store.Update(ctx, grant.Name, func(present *storedToken) (*storedToken, error) {
		if present != nil && present.ID != fresh.ID && present.withState().State == Active {
			return nil, streams.Refuse("there is a token named %q; choose another name, or first run `datasponge token revoke %[1]s`", grant.Name)
		}
		return &fresh, nil
	})
	if err != nil {
		return Token{}, "", err
	}
	return fresh.withState(), secret, nil
}

// Revoke ends a token for good. Doing so again changes nothing.
func (t Tokens) Revoke(ctx context.Context, name string) (revoked Token, err error) {
	if streams.CheckName("token", name) != nil {
		// It may be a secret, so it is not quoted.
		return revoked, streams.Refuse("that is no name of a token; give the name that `datasponge token list` shows, not the secret")
	}
	gate := CallerOf(ctx).gate
	// A token that revokes itself has its request ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaPatience)
	defer cancel()
	err = t.store.Update(ctx, name, func(present *storedToken) (*storedToken, error) {
		var names, admins []string
		for _, token := range t.List() {
			if names = append(names, token.Name); token.Role == Admin && token.State == Active {
				admins = append(admins, token.Name)
			}
		}
		switch {
		case present == nil:
			return nil, streams.Unknown("token", name, names, "`datasponge token list` shows them")
		case gate != nil && gate.config.Token == "" && slices.Equal(admins, []string{name}):
			return nil, streams.Refuse("%s is the last admin token, and this server has no DATASPONGE_TOKEN; first make another with `datasponge token create NAME --role admin`", name)
		case present.Revoked.IsZero():
			present.Revoked = time.Now().UTC()
		}
		revoked = present.withState()
		return present, nil
	})
	return revoked, err
}
