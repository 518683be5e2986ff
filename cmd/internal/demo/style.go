package demo

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

func bold(text string) string   { return styled("1", text) }
func dim(text string) string    { return styled("2", text) }
func green(text string) string  { return styled("32", text) }
func yellow(text string) string { return styled("33", text) }
func cyan(text string) string   { return styled("36", text) }

func styled(code, text string) string { return "\x1b[" + code + "m" + text + "\x1b[0m" }

var styles = regexp.MustCompile("\x1b\\[[0-9]+m")

func plain(text string) string { return styles.ReplaceAllString(text, "") }

func width(text string) int { return utf8.RuneCountInString(plain(text)) }

func padRight(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }
func padLeft(text string, to int) string  { return strings.Repeat(" ", max(0, to-width(text))) + text }
