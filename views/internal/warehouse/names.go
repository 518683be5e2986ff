package warehouse

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

const (
	publicSchema  = "views"
	privateSchema = "datasponge"
	// reserved starts the name of every bookkeeping column that sits beside a user's columns.
	reserved     = "datasponge_"
	maxNameBytes = 63
)

// A Spec defines one version of a view.
type Spec struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	// ID is unique to each creation, so that state left by a dropped version of the same name and number is not reused.
	ID  string `json:"id"`
	SQL string `json:"sql"`
	// TimeZone is UTC if empty.
	TimeZone string     `json:"time_zone,omitempty"`
	Indexes  [][]string `json:"indexes,omitempty"`
	Grants   []string   `json:"grants,omitempty"`
}

// objects names what one version has in the warehouse.
type objects struct {
	name    string
	version int
	// schema holds the private objects. Planning tries them out in a scratch one.
	schema string
}

func (s Spec) objects() objects {
	return objects{name: s.Name, version: s.Version, schema: privateSchema}
}

func (s Spec) timeZone() string {
	if s.TimeZone == "" {
		return "UTC"
	}
	return s.TimeZone
}

func (o objects) versionedName() string { return fmt.Sprintf("%s_v%d", o.name, o.version) }
func (o objects) versioned() string     { return publicSchema + "." + quote(o.versionedName()) }
func (o objects) promoted() string      { return publicSchema + "." + quote(o.name) }
func (o objects) String() string        { return publicSchema + "." + plan.Spell(o.versionedName()) }

// lockSubject is locked shared by staging and applying, and exclusively by what removes their tables.
func (o objects) lockSubject() string { return "version " + o.versionedName() }

// prefix starts the name of each private object, and of no other version's.
func (o objects) prefix() string {
	return fmt.Sprintf("%s_v%d_%s_", slug(o.name), o.version, digest(o.versionedName())[:10])
}

func (o objects) private(suffix string) string { return o.schema + "." + o.prefix() + suffix }
func (o objects) result() string               { return o.private("result") }
func (o objects) groups() string               { return o.private("groups") }

var (
	notInSlug     = regexp.MustCompile(`[^a-z0-9]+`)
	versionSuffix = regexp.MustCompile(`_v[0-9]+$`)
	systemColumns = []string{"ctid", "tableoid", "xmin", "xmax", "cmin", "cmax"}
)

// slug is a short reminder of a name that needs no quotes.
func slug(name string) string {
	short := strings.TrimLeft(notInSlug.ReplaceAllString(strings.ToLower(name), "_"), "0123456789")
	return short[:min(len(short), 20)]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// storedName is a column's name in a table. Views may use any name, but tables may not.
func storedName(column string) string {
	if slices.Contains(systemColumns, column) || strings.HasPrefix(column, reserved) {
		return reserved + digest(column)
	}
	return column
}

// sqlNames gives the names by which SQL reaches columns: cut to Postgres's limit, and told apart if that makes two alike.
func sqlNames(columns []string) []string {
	var names []string
	for i, column := range columns {
		name := cut(column, maxNameBytes)
		if name == "" || slices.Contains(names, name) || name != column && slices.Contains(columns, name) {
			name = fmt.Sprintf("%s_%d", cut(column, maxNameBytes-6), i+1)
		}
		names = append(names, name)
	}
	return names
}

func cut(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// scratchName is for an object that lives in a transaction which never commits.
func scratchName() string {
	return reserved + strings.ToLower(rand.Text())
}

func checkName(spec Spec) error {
	switch {
	case spec.Name == "" || strings.ContainsRune(spec.Name, 0):
		return &plan.Refusal{Cause: fmt.Sprintf("%q cannot name a view", spec.Name), Cure: "choose a name such as daily_sales"}
	case versionSuffix.MatchString(spec.Name):
		return &plan.Refusal{Cause: fmt.Sprintf("the name %s ends like a version's", spec.Name), Cure: "leave the ending out; versions are numbered for you"}
	case len(spec.objects().versionedName()) > maxNameBytes:
		return &plan.Refusal{Cause: fmt.Sprintf("%s is longer than the %d bytes that Postgres allows", spec.objects(), maxNameBytes), Cure: "choose a shorter name"}
	}
	return nil
}
