// Package lakefile reads and writes datasponge.yaml, a lake's definitions as a file.
//
// The types in this file are the format: the reader, the writer and the JSON Schema all follow their tags.
package lakefile

import (
	"reflect"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

// Format is the newest format that this build reads, and the one that it writes.
const Format = 1

// DefaultName is the file that apply reads unless it is told otherwise.
const DefaultName = "datasponge.yaml"

// The limits of a file.
const (
	// MaxBytes is for the YAML, and MaxTotalBytes for all its values once aliases, variables and SQL files are filled in.
	MaxBytes      = 2 << 20
	MaxTotalBytes = 16 << 20
	maxValues     = 100_000
	maxReferences = 32
	maxDepth      = 64
	maxVersion    = 999_999
	maxProblems   = 100
)

// Definitions are all that a file holds.
type Definitions struct {
	Format     int                                  `json:"format" minimum:"1" doc:"The version of this file's format"`
	Sources    map[string]Source                    `json:"sources,omitempty" doc:"The databases and HTTP sources to capture, by name. ${VAR} in their text comes from the environment."`
	Warehouses map[string]Server                    `json:"warehouses,omitempty" doc:"The Postgres databases that keep views beside the default one, by name"`
	Views      map[string]View                      `json:"views,omitempty" doc:"The SQL views to keep current, by name"`
	Objects    map[string]View                      `json:"objects,omitempty" doc:"Published views whose rows are whole documents, by name. Each has a flat query, a key and a shape."`
	Streams    map[string]connectors.StreamSettings `json:"streams,omitempty" doc:"The event streams, by name. One that is left out is never removed."`
	Inlets     map[string]Inlet                     `json:"inlets,omitempty" doc:"The channels that events come from, by name"`
	Routes     map[string]Route                     `json:"routes,omitempty" doc:"Where events and changes are sent, by name"`
	Screens    map[string]screen.Screen             `json:"screens,omitempty" doc:"Live displays of views, by name"`
	catalog.Definitions
}

// A Server is where a source, a warehouse or a channel is.
type Server struct {
	URL          string  `json:"url" doc:"Where it is, such as postgres://user@host/database or https://host/path"`
	Password     *string `json:"password,omitempty" doc:"A reference such as ${SHOP_PASSWORD}. Its value is stored encrypted."`
	PasswordEnv  string  `json:"password_env,omitempty" doc:"The name of a variable of the server's environment that holds the password"`
	PasswordFile string  `json:"password_file,omitempty" doc:"A file on the server that holds the password"`
}

// A Source is a database or an HTTP source to capture.
type Source struct {
	Server
	connectors.Options
	TransformFile string `json:"transform_file,omitempty" doc:"A file that holds the transform, relative to this one"`
	Paused        bool   `json:"paused,omitempty" doc:"Stops capture"`
}

// A View is one version, or a list of them.
type View struct {
	Version
	views.Publication
	Versions []Version `json:"versions,omitempty" minItems:"1" doc:"Several versions side by side, in place of the keys of one"`
}

// A Version is one query of a view.
type Version struct {
	Number      int          `json:"version,omitempty" minimum:"1" maximum:"999999" doc:"The number that it gets when it is made; the next one by default"`
	Promoted    bool         `json:"promoted,omitempty" doc:"Makes views.<name> show this version, once it has caught up"`
	SQL         string       `json:"sql,omitempty" doc:"The query. Another query makes the next version."`
	File        string       `json:"file,omitempty" doc:"A file that holds the query, relative to this one"`
	Key         []string     `json:"key,omitempty" doc:"The columns that identify a row or an object"`
	Shape       *views.Shape `json:"shape,omitempty" doc:"What an object holds. Another shape makes the next version."`
	DeletedWhen string       `json:"deleted_when,omitempty" doc:"A condition on the query's columns under which an object counts as deleted"`
	TimeZone    string       `json:"time_zone,omitempty" doc:"The zone that the query runs in; UTC by default"`
	Warehouse   string       `json:"warehouse,omitempty" doc:"Where it is kept; the default warehouse by default. Another makes the next version."`
	Reads       []string     `json:"reads,omitempty" doc:"Versions such as sales_v1, for views.sales to stand for in place of the promoted one"`
	Indexes     [][]string   `json:"indexes,omitempty" doc:"The columns of each index on the result"`
	Grants      []string     `json:"grants,omitempty" doc:"Warehouse roles that may read the view"`
	Paused      bool         `json:"paused,omitempty" doc:"Stops keeping it current"`
}

// A field is one key of a mapping.
type field struct {
	key      string
	index    []int
	required bool
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		if key, options, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
			fields = append(fields, field{key, f.Index, options == ""})
		}
	}
	return fields
}
