package lakefile

import (
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/data-sponge/datasponge/connectors"
)

var (
	// reference matches the escape, a reference, or the start of a malformed one.
	reference     = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)
	soleReference = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$`)
	urlPassword   = regexp.MustCompile(`://[^/@:]*:([^/]*)@|[?&]password=([^&]*)`)
)

// escape undoes expand.
func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// expand fills in a scalar's variables. fit is given each value, with the result so far and the text that is left.
func (d *Document) expand(s *spot, fit func(before, value, after string) string) string {
	if s == nil || s.faulty {
		return ""
	}
	var out strings.Builder
	text, done := s.value.Value, 0
	matches := reference.FindAllStringSubmatchIndex(text, maxReferences+1)
	if len(matches) > maxReferences {
		d.report(s.value, "this value has more than the limit of %d references; join some of them in one variable", maxReferences)
		return ""
	}
	for _, match := range matches {
		out.WriteString(text[done:match[0]])
		done = match[1]
		if text[match[0]:done] == "$${" {
			out.WriteString("${")
			continue
		}
		if match[2] < 0 {
			d.report(s.value, "a reference must be like ${NAME}, with letters, digits and underscores; write $${ for a literal ${")
			break
		}
		name := text[match[2]:match[3]]
		value, isSet := d.around.Variable(name)
		if !isSet {
			d.report(s.value, "${%s} is not set; set it in the environment", name)
			continue
		}
		if !d.spend(s.value, len(value)) {
			break
		}
		d.variables[name] = value
		out.WriteString(fit(out.String(), value, text[done:]))
	}
	return out.String() + text[done:]
}

func asIs(_, value, _ string) string { return value }

// inURL percent-encodes a value that stands in a URL's user, password or parameter.
func inURL(before, value, after string) string {
	encode := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	_, authority, hasScheme := strings.Cut(before, "://")
	next := strings.IndexAny(after, "@/?")
	switch {
	case !hasScheme:
	case strings.Contains(authority, "?"):
		if strings.Contains(authority[strings.LastIndexAny(authority, "?&"):], "=") {
			return encode(value)
		}
	case strings.Contains(authority, "/") || next < 0 || after[next] != '@':
	case strings.Contains(authority, ":"):
		return encode(value)
	default:
		// The value may be "user:password", and its password must not become part of the user's name.
		return strings.Replace(encode(value), "%3A", ":", 1)
	}
	return value
}

func (d *Document) expandAll(value reflect.Value, s *spot) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(d.expand(s, asIs))
	case reflect.Slice:
		for i := range value.Len() {
			d.expandAll(value.Index(i), s.part(strconv.Itoa(i)))
		}
	}
}

// readAddress takes a name such as "source shop".
func (d *Document) readAddress(name string, source Server, s *spot, declared *connectors.Declaration) {
	declared.URL, declared.PasswordEnv = d.expand(s.part("url"), inURL), source.PasswordEnv
	declared.PasswordFile = d.expand(s.part("password_file"), asIs)
	if strings.Contains(source.PasswordEnv, "$") {
		d.report(s.part("password_env").value, "password_env takes the bare name of a variable of the server; for one of this command, write `password: ${NAME}`")
	}
	var ways []*spot
	if urlPassword.MatchString(declared.URL) {
		ways = append(ways, s.part("url"))
	}
	for _, key := range []string{"password", "password_env", "password_file"} {
		if part := s.part(key); part != nil {
			ways = append(ways, part)
		}
	}
	if len(ways) > 1 {
		d.report(ways[1].key, "%s has its password in more than one way; keep one of url, password, password_env and password_file", name)
	}
	written, place := "", s.part("url")
	if match := urlPassword.FindStringSubmatch(source.URL); match != nil {
		written = match[1] + match[2]
	}
	if source.Password != nil {
		written, place = *source.Password, s.part("password")
	}
	if match := soleReference.FindStringSubmatch(written); match != nil {
		declared.Variable = match[1]
	} else if written != "" && !strings.Contains(strings.ReplaceAll(written, "$${", ""), "${") {
		d.Warnings = append(d.Warnings, d.at(place.value, name+" has its password in the file; write `password: ${NAME}`, and set that variable"))
	}
	// Whether a stored password can stand in for an unset variable is for the lake to say.
	if source.Password != nil && (declared.Variable == "" || d.isSet(declared.Variable)) {
		declared.Password = new(d.expand(place, asIs))
	}
}

func (d *Document) isSet(name string) bool {
	_, isSet := d.around.Variable(name)
	return isSet
}
