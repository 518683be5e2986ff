package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
)

// longestCookie is the most that browsers grant.
const longestCookie = 400 * 24 * time.Hour

// cookieName has the port, since browsers share a host's cookies among its ports, and each may be another lake.
func cookieName(r *http.Request) string { return "datasponge" + (&url.URL{Host: r.Host}).Port() }

// keepToken stores a token where no script can read it. Only the console takes it from there, and never the API.
func keepToken(w http.ResponseWriter, r *http.Request, token string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: url.QueryEscape(token), Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: isSecure(r),
	})
}

// isSecure takes a proxy's word, which can only make the cookie stricter.
func isSecure(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

// tokenOf also takes a header, which a proxy that signs people in may set.
func tokenOf(r *http.Request) string {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		token, _ := url.QueryUnescape(cookie.Value)
		return token
	}
	return access.SecretOf(r)
}

func (c *console) identify(w http.ResponseWriter, r *http.Request, token string) (v *visit, err error) {
	v = &visit{w: w, r: r, api: client.Within(c.api, r, token)}
	v.caller, err = get[api.Identity](v, "/caller")
	return v, err
}

type signInForm struct{ Next, Refusal string }

func (c *console) signedIn(handle func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := c.identify(w, r, tokenOf(r))
		switch unknown := statusOf(err) == http.StatusUnauthorized; {
		case unknown && v.wantsPart():
			w.Header().Set(reloadHeader, "true")
			return
		case unknown && r.Method != http.MethodPost:
			form := signInForm{Next: r.URL.RequestURI()}
			if v.api.Token != "" {
				form.Refusal = refusalOf(err)
			}
			err = v.render(http.StatusOK, "sign-in", "page", "Sign in", form)
		case err != nil:
		case r.Method == http.MethodPost && !v.wantsPart():
			// It is the script that asks before anything is destroyed.
			err = refuse("the console needs JavaScript; allow it for this address, and try again")
		default:
			if err = readForm(w, r); err == nil {
				err = handle(v)
			}
		}
		if err != nil {
			v.fail(err)
		}
	}
}

// readForm leaves an upload unread.
func readForm(w http.ResponseWriter, r *http.Request) error {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	}
	if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return refuse("the form is over the limit of %d MiB; send less at once", maxFormBytes>>20)
	} else if err != nil {
		return refuse("the form or the address cannot be read; open the page again from the menu")
	}
	return nil
}

// refusalOf spares a visitor the API's advice on variables and headers.
func refusalOf(err error) string {
	if strings.Contains(err.Error(), "Authorization") {
		return "this lake has no such token; check it, or ask an admin for one"
	}
	return err.Error()
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
	token, next := strings.TrimSpace(r.PostFormValue("token")), ownPath(r.PostFormValue("next"))
	if v, err := c.identify(w, r, token); err != nil {
		// Whoever meant to become someone else must not stay who they were.
		keepToken(w, r, "", -time.Second)
		_ = v.render(http.StatusOK, "sign-in", "page", "Sign in", signInForm{next, refusalOf(err)})
		return
	}
	var life time.Duration
	if r.PostFormValue("remember") != "" {
		life = longestCookie
	}
	keepToken(w, r, token, life)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func signOut(w http.ResponseWriter, r *http.Request) {
	keepToken(w, r, "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// ownPath returns the front page for an address that a browser could take for another site's.
func ownPath(address string) string {
	_, err := url.Parse(address)
	if path, _, _ := strings.Cut(address, "?"); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return address
}
