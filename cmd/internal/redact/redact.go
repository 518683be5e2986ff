// Package redact is the last guard against a password in a message. Errors should not have
// one to begin with, but a URL typed in the wrong place is quoted as any other word would be.
package redact

import "regexp"

var (
	inUserInfo = regexp.MustCompile(`(://[^\s:/@]*:)\S*@`)
	inSetting  = regexp.MustCompile(`(?i)(password=)[^\s&"]+`)
)

// Passwords returns text with the password of each URL hidden. The word "password" is left, as in an example.
func Passwords(text string) string {
	text = inUserInfo.ReplaceAllStringFunc(text, func(match string) string {
		if match == "://user:password@" {
			return match
		}
		return inUserInfo.ReplaceAllString(match, "${1}***@")
	})
	return inSetting.ReplaceAllString(text, "${1}***")
}
