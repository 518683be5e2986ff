package console

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
)

// wording has what templates use to spell a value.
var wording = template.FuncMap{
	"comma":     humanize.Comma,
	"count":     count[int],
	"count64":   count[int64],
	"bytes":     func(size int64) string { return humanize.IBytes(uint64(size)) },
	"seconds":   seconds,
	"ago":       ago,
	"moment":    func(at time.Time) string { return at.UTC().Format(time.DateTime) + " UTC" },
	"percent":   func(share float64) int { return int(100 * share) },
	"join":      strings.Join,
	"lower":     strings.ToLower,
	"tone":      tone,
	"prose":     prose,
	"figure":    figure,
	"highlight": highlight,
	"sqlName":   sqlName,
	"entry":     entryAddress,
	"indented":  indented,
	"gist":      gist,
	"editor":    func(name, language, label, text string) editor { return editor{name, language, label, text} },
}

// An editor is a text area that highlights.
type editor struct{ Name, Language, Label, Text string }

func count[Number int | int64](n Number, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func seconds(s float64) string {
	switch {
	case s < 1:
		return fmt.Sprintf("%.0f ms", max(s, 0)*1000)
	case s < 10:
		return humanize.FtoaWithDigits(s, 1) + " s"
	case s < 120:
		return fmt.Sprintf("%.0f s", s)
	case s < 2*3600:
		return fmt.Sprintf("%.0f min", s/60)
	}
	return fmt.Sprintf("%.0f h", s/3600)
}

func ago(at time.Time) string {
	switch {
	case at.IsZero():
		return "never"
	case time.Since(at).Abs() < 2*time.Second:
		return "now"
	}
	return humanize.Time(at)
}

// tone picks the colour of a state. Its word is always shown too.
func tone(state string) string {
	switch state {
	case "running", "listening", "active", "loaded", "unchanged", "create":
		return "good"
	case "paused", "stale", "expired", "update", "promote":
		return "warn"
	case "held", "revoked", "failed", "remove":
		return "bad"
	}
	return "busy"
}

// prose sets the commands in a message, which stand between backticks, as code.
func prose(message string) template.HTML {
	pieces := strings.Split(template.HTMLEscapeString(message), "`")
	if len(pieces)%2 == 0 {
		return template.HTML(strings.Join(pieces, "`"))
	}
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = "<code>" + pieces[i] + "</code>"
	}
	return template.HTML(strings.Join(pieces, ""))
}

// figure groups the thousands of a decimal number, and keeps every digit.
func figure(number *string) string {
	if number == nil {
		return "–"
	}
	whole, fraction, hasFraction := strings.Cut(*number, ".")
	if value, err := strconv.ParseInt(whole, 10, 64); err == nil && value != 0 {
		whole = humanize.Comma(value)
	}
	if hasFraction {
		return whole + "." + fraction
	}
	return whole
}

func sqlName(source, table string) string { return catalog.Ref{Source: source, Table: table}.String() }

func entryAddress(name string) string { return "/catalog/entry?name=" + url.QueryEscape(name) }

func perSecond(rate float64, known bool) string {
	switch {
	case !known:
		return ""
	case rate >= 100:
		return humanize.Comma(int64(rate)) + "/s"
	}
	return cmp.Or(humanize.FtoaWithDigits(rate, 1), "0") + "/s"
}
