// Package access decides who is calling a node and what they may do, and records what they change.
//
// A token's secret is never stored. No change starts before its entry is in the audit log.
package access

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A Role is what a token may do, or what an operation needs.
type Role string

// The roles of tokens. Anyone is only ever needed: it stands for any valid token.
const (
	Admin  Role = "admin"
	Editor Role = "editor"
	Reader Role = "reader"
	Writer Role = "writer"
	Anyone Role = "any"
)

var includes = map[Role][]Role{
	Admin:  {Admin, Editor, Reader, Writer, Anyone},
	Editor: {Editor, Reader, Writer, Anyone},
	Reader: {Reader, Anyone},
	Writer: {Writer, Anyone},
}

// Includes reports whether the role may do all that another may.
func (r Role) Includes(other Role) bool { return slices.Contains(includes[r], other) }

// A Scope limits a token to some names. The zero value has no limit; any other covers only what it lists.
type Scope struct {
	Sources []string `json:"sources,omitempty" minItems:"1" maxItems:"1000" doc:"With sources or views, the token covers only the names in the two"`
	Views   []string `json:"views,omitempty" minItems:"1" maxItems:"1000"`
}

// Limited reports whether anything lies outside the scope.
func (s Scope) Limited() bool { return len(s.Sources)+len(s.Views) > 0 }

func (s Scope) HasSource(name string) bool { return !s.Limited() || slices.Contains(s.Sources, name) }

func (s Scope) HasView(name string) bool { return !s.Limited() || slices.Contains(s.Views, name) }

// A Caller is who sent a request.
type Caller struct {
	// Name and ID are the token's. The callers that have no stored token have a name in parentheses.
	Name, ID string
	Role     Role
	Scope
	// Address is the other end of the connection, which may be a proxy.
	Address string

	gate *Gate
}

const (
	serverCaller = "(server token)"
	openCaller   = "(no token)"
	demoCaller   = "(demo)"
)

// IsOpen reports whether a caller's name is that of all callers to a lake with no token.
func IsOpen(name string) bool { return name == openCaller }

// nobody is the caller of a context that has lost its own. It has no role, and its scope no valid name.
var nobody = Caller{Name: "(unknown)", Scope: Scope{Sources: []string{"(none)"}}}

type callerKey struct{}

// CallerOf returns who sent the request that the Gate admitted.
func CallerOf(ctx context.Context) Caller {
	if caller, admitted := ctx.Value(callerKey{}).(Caller); admitted {
		return caller
	}
	return nobody
}

// Need refuses a caller whose role does not include that one.
func (c Caller) Need(role Role) error {
	if c.Role.Includes(role) {
		return nil
	}
	return c.Forbid("this needs the role %s, and token %s has the role %s", role, c.Name, c.Role)
}

// NeedSource refuses a source outside the scope, in the same way whether it exists or not.
func (c Caller) NeedSource(name string) error {
	if c.HasSource(name) {
		return nil
	}
	return c.Forbid("token %s does not cover source %.200q", c.Name, name)
}

// NeedView is NeedSource for a view.
func (c Caller) NeedView(name string) error {
	if c.HasView(name) {
		return nil
	}
	return c.Forbid("token %s does not cover view %.200q", c.Name, name)
}

// Forbid returns the denial of something that the caller's token may not do.
func (c Caller) Forbid(format string, args ...any) error {
	c.Count(ReasonForbidden)
	return &Denial{Status: http.StatusForbidden, Message: fmt.Sprintf(format, args...) + "; ask an admin to do it, or for another token"}
}

// A Denial is why a request is not let in, or not let go on.
type Denial struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (d *Denial) Error() string { return d.Message }
