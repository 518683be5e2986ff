// Package redact is the last guard against a password in a message. Errors should not have
// one to begin with, but a URL typed in the wrong place is quoted as any other word would be.
package redact

import (
	"log/slog"
	"regexp"
	"strings"
)

const (
	// A user's name ends at its colon. One slash is a common slip.
	user = `:/+[^\s:/@"]*:`
	// Words that are less telling than "password" count only as a URL's parameters.
	setting = `(?i)(password=|[?&;][\w.-]*(?:passwd|pwd|pass|secret|token|_key)=)`
)

var (
	inUserInfo = regexp.MustCompile(`(` + user + `)\S*@`)
	inSetting  = regexp.MustCompile(setting + `(?:'(?:\\.|[^'\\])*'|[^\s&"]+)`)

	// Quotes show where a value ends, so within them a password may have spaces, and its URL may lack a scheme.
	quoted           = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"`)
	inQuotedUserInfo = regexp.MustCompile(`^("[\w+.-]*` + user + `|"[\w%.-]+:)(.*)@`)
	inQuotedSetting  = regexp.MustCompile(`^("[^"]*?)` + setting + `.*?(&\w+=|"$)`)
	withoutPassword  = regexp.MustCompile(`^"[\w+.-]*://[^:]*@`)
)

// Passwords returns text with the password of each URL hidden. The word "password" is left, as in an example.
func Passwords(text string) string {
	if !strings.ContainsAny(text, "@=") {
		return text
	}
	text = quoted.ReplaceAllStringFunc(text, func(value string) string {
		if match := inQuotedUserInfo.FindStringSubmatch(value); match != nil && match[2] != "password" && !withoutPassword.MatchString(match[0]) {
			value = match[1] + "***@" + value[len(match[0]):]
		}
		return value
	})
	text = inUserInfo.ReplaceAllStringFunc(text, func(match string) string {
		if match == "://user:password@" {
			return match
		}
		return inUserInfo.ReplaceAllString(match, "${1}***@")
	})
	text = quoted.ReplaceAllStringFunc(text, func(value string) string { return inQuotedSetting.ReplaceAllString(value, "${1}${2}***${3}") })
	return inSetting.ReplaceAllString(text, "${1}***")
}

// Attribute is Passwords for a log's messages, texts and errors, as a slog handler's ReplaceAttr.
func Attribute(_ []string, attribute slog.Attr) slog.Attr {
	switch value := attribute.Value.Any().(type) {
	case error:
		attribute.Value = slog.StringValue(Passwords(value.Error()))
	case string:
		attribute.Value = slog.StringValue(Passwords(value))
	}
	return attribute
}
