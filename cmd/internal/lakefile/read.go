package lakefile

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

// Surroundings give a file what it refers to.
type Surroundings interface {
	Variable(name string) (value string, isSet bool)
	// Text reads a query or a transform. It takes a path as the file spells it.
	Text(path string) (string, error)
}

// A Document is what a file declares, as far as that could be read.
type Document struct {
	Sources    map[string]connectors.Declaration
	Warehouses map[string]views.WarehouseDeclaration
	Versions   []views.Declaration
	Events
	Screens map[string]screen.Screen
	// Catalog is empty if any of its parts has an error.
	Catalog catalog.Definitions
	// These name those that are left out above for their errors.
	FaultySources, FaultyWarehouses, FaultyViews []string
	// Unreadable is true if it is not even known which sources and views the file has.
	Unreadable bool
	Warnings   []Problem

	name, text string
	around     Surroundings
	root       *spot
	// origins has one for each of Versions, and variables those that were filled in.
	origins       []origin
	variables     map[string]string
	problems      []Problem
	values, bytes int
}

// An origin is where a version is declared, and the file that has its query if it is not inline.
type origin struct {
	*spot
	view *spot
	file string
}

// Read reads a file as far as it can, and finds every error that needs no lake. name is for messages.
func Read(name, text string, around Surroundings) *Document {
	d := &Document{Sources: map[string]connectors.Declaration{}, Unreadable: true, name: name, around: around, variables: map[string]string{}}
	if len(text) > MaxBytes {
		d.report(&yaml.Node{}, "the file is over the limit of %d MiB; move its queries to files of their own", MaxBytes>>20)
		return d
	}
	d.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	top := d.parse()
	if top == nil || !d.checkFormat(top) {
		return d
	}
	var definitions Definitions
	d.root, d.Unreadable = d.decode(top, reflect.ValueOf(&definitions).Elem(), "the file"), false
	for _, name := range slices.Sorted(maps.Keys(definitions.Sources)) {
		d.readSource(name, definitions.Sources[name], d.root.part("sources").part(name))
	}
	d.readWarehouses(definitions.Warehouses, d.root.part("warehouses"))
	for _, name := range slices.Sorted(maps.Keys(definitions.Views)) {
		d.readView(name, definitions.Views[name], d.root.part("views").part(name))
	}
	for _, name := range slices.Sorted(maps.Keys(definitions.Objects)) {
		d.readObject(name, definitions.Objects[name], d.root.part("objects").part(name))
	}
	d.readEvents(definitions)
	d.Screens = readSection(d, "screen", definitions.Screens, d.readScreen)
	d.readCatalog(definitions.Definitions)
	// What reads something with a bad name is not at fault itself.
	for section, faulty := range map[string]*[]string{"sources": &d.FaultySources, "warehouses": &d.FaultyWarehouses, "views": &d.FaultyViews, "objects": &d.FaultyViews} {
		if s := d.root.part(section); s != nil {
			for name, part := range s.parts {
				if part.faulty {
					*faulty = append(*faulty, name)
				}
			}
		}
	}
	return d
}

// checkFormat comes first, since the keys of a newer format would be a long list of errors.
func (d *Document) checkFormat(top *yaml.Node) bool {
	for pair := range slices.Chunk(top.Content, 2) {
		if pair[0].Value != "format" {
			continue
		}
		if format, err := strconv.Atoi(unalias(pair[1]).Value); err == nil && format > Format {
			d.report(pair[1], "the file has format %d, and this build reads up to %d; upgrade datasponge", format, Format)
			return false
		} else if err == nil && format < 1 {
			d.report(pair[1], "there is no format %d; write `format: %d`", format, Format)
		}
	}
	return true
}

// readObject reads a view that is published, and that follows the file unless it lists its versions.
func (d *Document) readObject(name string, object View, s *spot) {
	problems := len(d.problems)
	if d.root.part("views").part(name) != nil {
		d.report(s.key, "%s is the name of a view too, and an object is one; rename either", name)
	}
	if s.part("versions") == nil && s.part("shape") == nil {
		d.report(s.key, "object %s has no shape; give it one, or move it to views", name)
	}
	if s.part("publish") == nil {
		object.Publish = true
	}
	if s.part("promoted") == nil {
		object.Promoted = true
	}
	s.faulty = s.faulty || len(d.problems) > problems
	d.readView(name, object, s)
}

func (d *Document) readView(name string, view View, s *spot) {
	problems := len(d.problems)
	versions, spots := []Version{view.Version}, []*spot{s}
	if list := s.part("versions"); list != nil {
		versions, spots = view.Versions, nil
		for i := range versions {
			spots = append(spots, list.part(strconv.Itoa(i)))
		}
		for key, part := range s.parts {
			if !slices.Contains([]string{"versions", "publish", "per_transaction", "events"}, key) {
				d.report(part.key, "view %s has a list of versions, so %s belongs in each of those", name, key)
			}
		}
		if len(versions) == 0 && !list.faulty {
			d.report(list.key, "view %s has no versions; list at least one, or leave the view out", name)
		}
	}
	var declarations []views.Declaration
	var origins []origin
	for i, version := range versions {
		if number := spots[i].part("version"); number != nil && !number.faulty {
			if version.Number < 1 || version.Number > maxVersion {
				d.report(number.value, "versions are numbered from 1 to %d", maxVersion)
			} else if slices.ContainsFunc(versions[:i], func(other Version) bool { return other.Number == version.Number }) {
				d.report(number.value, "view %s has version %d twice; give one another number", name, version.Number)
			}
		}
		if version.Promoted && slices.ContainsFunc(versions[:i], func(other Version) bool { return other.Promoted }) {
			d.report(spots[i].part("promoted").key, "view %s has two promoted versions; keep `promoted: true` on one", name)
		}
		sql, file := d.readQuery(name, version, spots[i])
		origins = append(origins, origin{spots[i], s, file})
		declarations = append(declarations, views.Declaration{
			Request: views.Request{
				Name: name, SQL: sql, TimeZone: version.TimeZone, Indexes: version.Indexes, Grants: version.Grants, Warehouse: version.Warehouse,
				Key: version.Key, Shape: version.Shape, DeletedWhen: version.DeletedWhen, Publication: view.Publication,
			},
			Version: version.Number, Promoted: version.Promoted, Paused: version.Paused, Reads: version.Reads,
		})
	}
	if s.faulty = s.faulty || len(d.problems) > problems || d.bytes > MaxTotalBytes; !s.faulty {
		d.Versions, d.origins = append(d.Versions, declarations...), append(d.origins, origins...)
	}
}

// readQuery returns a version's SQL, and the name of its file as a message should spell it.
func (d *Document) readQuery(name string, version Version, s *spot) (sql, file string) {
	inline, path := s.part("sql"), s.part("file")
	switch {
	case inline != nil && path != nil:
		d.report(path.key, "view %s has both sql and file; keep one", name)
	case inline == nil && path == nil && !s.faulty:
		d.report(s.start(), "view %s has no query; give it sql or file", name)
	case path != nil && !path.faulty && d.bytes <= MaxTotalBytes:
		sql, err := d.around.Text(version.File)
		if err != nil {
			d.report(path.value, "the query of view %s cannot be read: %s; give a path relative to this file", name, err)
		}
		d.spend(path.value, len(sql))
		return sql, Beside(d.name, version.File)
	}
	return version.SQL, ""
}

// Beside resolves a path that the named file gives.
func Beside(name, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(name), path)
}

func (d *Document) readSource(name string, source Source, s *spot) {
	problems := len(d.problems)
	declared := connectors.Declaration{Options: source.Options, Paused: source.Paused}
	d.readAddress("source "+name, source.Server, s, &declared)
	options := reflect.ValueOf(&declared.Options).Elem()
	for _, f := range fieldsOf(options.Type()) {
		part, before := s.part(f.key), len(d.problems)
		if part == nil || part.faulty {
			continue
		}
		value := options.FieldByIndex(f.index)
		// In JavaScript, ${...} has a meaning of its own.
		if f.key != "transform" {
			d.expandAll(value, part)
		}
		// Each option is checked alone, to find all that are wrong and where they are.
		var alone connectors.Options
		reflect.ValueOf(&alone).Elem().FieldByIndex(f.index).Set(value)
		if _, err := alone.Timing(); err != nil && len(d.problems) == before {
			d.report(part.value, "%s", d.Conceal(fmt.Sprintf("source %s: %s", name, err)))
		}
	}
	if path := s.part("transform_file"); path != nil && !path.faulty && d.bytes <= MaxTotalBytes {
		declared.Transform = d.readTransform(name, source, path)
	}
	if s.faulty = s.faulty || len(d.problems) > problems || d.bytes > MaxTotalBytes; !s.faulty {
		d.Sources[name] = declared
	}
}

func (d *Document) readTransform(name string, source Source, path *spot) string {
	script, err := d.around.Text(source.TransformFile)
	var alone connectors.Options
	if alone.Transform = script; source.Transform != "" {
		d.report(path.key, "source %s has both transform and transform_file; keep one", name)
	} else if err != nil {
		d.report(path.value, "the transform of source %s cannot be read: %s; give a path relative to this file", name, err)
	} else if _, err := alone.Timing(); err != nil {
		d.report(path.value, "source %s: %s", name, err)
	}
	d.spend(path.value, len(script))
	return script
}
