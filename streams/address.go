package streams

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An Address is how a user says where a source or a warehouse is.
type Address struct {
	URL          string `json:"url,omitempty" doc:"Such as postgres://user:password@host/database"`
	PasswordEnv  string `json:"password_env,omitempty" doc:"A variable of the server's environment that holds the password"`
	PasswordFile string `json:"password_file,omitempty" doc:"A file on the server that holds the password"`
}

// A Login is an Address as it is stored. Its URL has no password, and may be shown.
type Login struct {
	URL      string  `json:"url"`
	Password *Secret `json:"password,omitempty"`
}

// Login takes the password out of the URL, and seals it. what is the kind of server, for messages.
func (a Address) Login(what string, seal func(string) Secret) (login Login, err error) {
	parsed, err := url.Parse(a.URL)
	// The parser's error would quote the password. A "/", "?" or "#" in a password cuts the
	// URL at the wrong place, and leaves the rest of the password where it would be shown.
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Fragment != "" || strayAt(parsed) {
		return login, Refuse("the %s's URL cannot be read; write it like postgres://user:password@host:5432/database, with any of / ? # @ %% in the password percent-encoded", what)
	}
	password, hasPassword := parsed.User.Password()
	if hasPassword {
		parsed.User = url.User(parsed.User.Username())
	}
	// A pair that cannot be read might be the password, and a driver may trim the spaces from a name.
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(name string) bool { return name != strings.TrimSpace(name) }) {
		return login, Refuse("the parameters of the %s's URL cannot be read; write them like ?name=value&name=value, with any of ; & %% in a value percent-encoded", what)
	}
	if query.Has("servicefile") {
		return login, Refuse("servicefile would let errors show what a file on the server holds; set PGSERVICEFILE in the server's environment")
	}
	if query.Has("sslpassword") {
		return login, Refuse("sslpassword would be stored in the clear; set PGSSLPASSWORD in the server's environment")
	}
	for name := range query {
		if name != "password" && likePassword.MatchString(name) {
			return login, Refuse("a parameter of the %s's URL would store a password in the clear; name it password, in lower case", what)
		}
	}
	if query.Has("password") {
		password, hasPassword = query.Get("password"), true
		query.Del("password")
		parsed.RawQuery = query.Encode()
	}
	login.URL = parsed.String()
	var given []Secret
	if hasPassword {
		given = append(given, seal(password))
	}
	if a.PasswordEnv != "" {
		given = append(given, Secret{Env: a.PasswordEnv})
	}
	if a.PasswordFile != "" {
		given = append(given, Secret{File: a.PasswordFile})
	}
	if len(given) > 1 {
		return login, Refuse("the password is given in more than one way; keep one of the URL, --password-env and --password-file")
	}
	if len(given) == 1 {
		login.Password = &given[0]
	}
	return login, nil
}

var likePassword = regexp.MustCompile(`(?i)(password|passwd|pwd)$`)

// strayAt reports whether an "@" stands in the path or a parameter's name, after a colon that may have begun a password.
func strayAt(parsed *url.URL) bool {
	_, hasPassword := parsed.User.Password()
	firstName, _, _ := strings.Cut(parsed.RawQuery, "=")
	before, _, found := strings.Cut(cmp.Or(parsed.RawPath, parsed.EscapedPath())+firstName, "@")
	return found && (hasPassword || strings.Contains(parsed.Host+before, ":"))
}

// Target returns the URL to connect to, with the password put back.
func (l Login) Target(reveal func(Secret) (string, error)) (*url.URL, error) {
	target, err := url.Parse(l.URL)
	if err != nil || l.Password == nil {
		return target, err
	}
	password, err := reveal(*l.Password)
	if err != nil {
		return nil, err
	}
	target.User = url.UserPassword(target.User.Username(), password)
	return target, nil
}
