package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/redact"
)

// The headers that the scripts and the server share.
const (
	// partHeader marks a request from a script, which wants a part of a page.
	partHeader = "Console-Part"
	// failedHeader marks a part that tells of an error. Its status is 200, as browsers log any other as a fault of the page.
	failedHeader   = "Console-Failed"
	locationHeader = "Console-Location"
	reloadHeader   = "Console-Reload"
)

// The values of partHeader. A region that asks for a page's own address gets that page's template "live".
const (
	livePart  = "live"
	retryPart = "retry"
)

// maxFormBytes has room for the largest definitions file, with every byte percent-encoded.
const maxFormBytes = 8 << 20

// A visit is one request of someone who has signed in.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	api    client.Client
	caller api.Identity
}

func get[Reply any](v *visit, path string) (Reply, error) {
	return send[Reply](v, http.MethodGet, path, nil)
}

func post[Reply any](v *visit, path string, body any) (Reply, error) {
	return send[Reply](v, http.MethodPost, path, body)
}

func send[Reply any](v *visit, method, path string, body any) (Reply, error) {
	return client.Call[Reply](v.r.Context(), v.api, method, path, body)
}

// pathOf is where both the API and the console have one of a kind.
func pathOf(kind, name string) string { return "/" + kind + "s/" + url.PathEscape(name) }

func (v *visit) name() string { return v.r.PathValue("name") }

// text returns a field of the form as it was typed. A browser may send its line breaks as CRLF.
func (v *visit) text(name string) string { return strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n") }

func (v *visit) field(name string) string { return strings.TrimSpace(v.text(name)) }

// number is 0 for a field that holds none.
func (v *visit) number(name string) int {
	number, _ := strconv.ParseInt(v.field(name), 10, 32)
	return int(max(number, 0))
}

// needNumbers refuses what number would take for 0, where that is not what was meant.
func (v *visit) needNumbers(names ...string) error {
	for _, name := range names {
		if _, err := strconv.ParseUint(v.field(name), 10, 31); err != nil && v.field(name) != "" {
			return refuse("%.20q is no whole number; write it with digits alone, like 30", v.field(name))
		}
	}
	return nil
}

// list splits a field, and leaves out what is blank.
func (v *visit) list(name, separator string) (items []string) {
	for item := range strings.SplitSeq(v.text(name), separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (v *visit) wantsPart() bool { return v.r.Header.Get(partHeader) != "" }

// done answers an action with a passing notice, unless it failed.
func (v *visit) done(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return v.part("layout", "done", fmt.Sprintf(format, args...))
}

// A saved is the answer to a form that stays, with what there is to say, and where the result can be seen.
type saved struct {
	Address  string
	Warnings []string
}

// goTo answers an action with another page, unless it failed.
func (v *visit) goTo(err error, address string) error {
	if err == nil {
		v.w.Header().Set(locationHeader, address)
	}
	return err
}

func refuse(format string, args ...any) error {
	return &client.Error{Status: http.StatusUnprocessableEntity, Detail: fmt.Sprintf(format, args...)}
}

var errNoSuchPage = &client.Error{Status: http.StatusNotFound, Detail: "there is no such page; choose one from the menu"}

func statusOf(err error) int {
	if answer, answered := errors.AsType[*client.Error](err); answered {
		return answer.Status
	}
	return http.StatusServiceUnavailable
}

// A failure is an error as a page shows it.
type failure struct {
	Message string
	// Passing is true where asking again may help.
	Passing bool
}

func (v *visit) fail(err error) {
	status := statusOf(err)
	shown := failure{redact.Passwords(err.Error()), status >= http.StatusInternalServerError || status == http.StatusTooManyRequests}
	if v.wantsPart() {
		v.w.Header().Set(failedHeader, "true")
		_ = v.part("layout", "failure", shown)
		return
	}
	// Probes may ask for the front page.
	if v.r.URL.Path == "/" {
		status = http.StatusOK
	}
	title := map[int]string{http.StatusForbidden: "Not for this token", http.StatusNotFound: "Not found"}[status]
	if title == "" {
		title = "This page cannot be shown"
	}
	_ = v.render(status, "failure", "page", title, shown)
}
