package definition

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams"
)

// An Address is how a user says where a source is.
type Address struct {
	URL          string `json:"url,omitempty" doc:"Such as postgres://user:password@host/database"`
	PasswordEnv  string `json:"password_env,omitempty" doc:"A variable of the server's environment that holds the password"`
	PasswordFile string `json:"password_file,omitempty" doc:"A file on the server that holds the password"`
}

// SetAddress stores an address, with the password taken out of the URL and sealed.
func (s *Source) SetAddress(address Address, seal func(string) streams.Secret) error {
	parsed, err := url.Parse(address.URL)
	// The parser's error would quote the password. A "/", "?" or "#" in a password cuts the
	// URL at the wrong place, and leaves the rest of the password where it would be shown.
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Fragment != "" || strayAt(parsed) {
		return streams.Refuse("the source's URL cannot be read; write it like postgres://user:password@host:5432/database, with any of / ? # @ %% in the password percent-encoded")
	}
	password, hasPassword := parsed.User.Password()
	if hasPassword {
		parsed.User = url.User(parsed.User.Username())
	}
	// A pair that cannot be read might be the password, and a driver may trim the spaces from a name.
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(name string) bool { return name != strings.TrimSpace(name) }) {
		return streams.Refuse("the parameters of the source's URL cannot be read; write them like ?name=value&name=value, with any of ; & %% in a value percent-encoded")
	}
	if query.Has("servicefile") {
		return streams.Refuse("servicefile would let errors show what a file on the server holds; set PGSERVICEFILE in the server's environment")
	}
	if query.Has("sslpassword") {
		return streams.Refuse("sslpassword would be stored in the clear; set PGSSLPASSWORD in the server's environment")
	}
	if query.Has("password") {
		password, hasPassword = query.Get("password"), true
		query.Del("password")
		parsed.RawQuery = query.Encode()
	}
	s.URL, s.Password = parsed.String(), nil
	var given []streams.Secret
	if hasPassword {
		given = append(given, seal(password))
	}
	if address.PasswordEnv != "" {
		given = append(given, streams.Secret{Env: address.PasswordEnv})
	}
	if address.PasswordFile != "" {
		given = append(given, streams.Secret{File: address.PasswordFile})
	}
	if len(given) > 1 {
		return streams.Refuse("the password is given in more than one way; keep one of the URL, --password-env and --password-file")
	}
	if len(given) == 1 {
		s.Password = &given[0]
	}
	return nil
}

func strayAt(parsed *url.URL) bool {
	return parsed.User == nil && parsed.Port() != "" && strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") && !strings.Contains(parsed.RawQuery, "=")
}

// Target returns the URL to connect to, with the password put back.
func (s Source) Target(reveal func(streams.Secret) (string, error)) (*url.URL, error) {
	target, err := url.Parse(s.URL)
	if err != nil || s.Password == nil {
		return target, err
	}
	password, err := reveal(*s.Password)
	if err != nil {
		return nil, err
	}
	target.User = url.UserPassword(target.User.Username(), password)
	return target, nil
}

// SameDatabase reports whether two definitions reach the same database, whoever they log in as.
func (s Source) SameDatabase(other Source) bool {
	place := func(source Source) url.URL {
		parsed, err := url.Parse(source.URL)
		if err != nil {
			return url.URL{Opaque: source.URL}
		}
		query := parsed.Query()
		return url.URL{Host: parsed.Host, Path: parsed.Path, RawQuery: strings.Join([]string{query.Get("host"), query.Get("port"), query.Get("dbname")}, "&")}
	}
	return place(s) == place(other)
}
