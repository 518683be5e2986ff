package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// A snapshot is the catalog at one time. It does not change.
type snapshot struct {
	state
	// entries are in the order of their names.
	entries []*Entry
	byName  map[string]*Entry
	// retired are the tables that are no longer captured. They are no entries, but their topics are still there.
	retired []*Entry
	// versions has every version of every view, promoted or not.
	versions []version
	subjects []schemas.SubjectVersion
	// gaps say, by an entry's name, what could not be found out about it.
	gaps map[string]string
	// reported has each source, and each table that its capture has told of, even if that is held from the start.
	reported map[Ref]bool

	changes int64
	begun   time.Time
	took    time.Duration
}

const retired = "retired"

type version struct {
	views.Status
	views.Lineage
	// unknown is true if its lineage cannot be worked out.
	unknown bool
}

// survey does without what a server that is away would have told, and notes the gap. last may be nil.
func (c *Catalog) survey(ctx context.Context, last *snapshot) *snapshot {
	s := &snapshot{changes: c.changes.Load(), begun: time.Now(), byName: map[string]*Entry{}, gaps: map[string]string{}, reported: map[Ref]bool{}}
	syncing, cancel := context.WithTimeout(ctx, lookTimeout/5)
	defer cancel()
	// Without Kafka, this node's own copies are the newest that there are.
	s.state, _ = c.latest(syncing)
	sources := c.config.Sources.List()
	for _, source := range sources {
		_ = c.config.Lake.History(source.Name).Sync(syncing)
		c.surveySource(ctx, s, source)
	}
	c.surveySubjects(ctx, s, sources, last)
	for _, status := range c.config.Versions() {
		lineage, err := c.config.Views.Lineage(ctx, status.Name, status.Version)
		s.versions = append(s.versions, version{status, lineage, err != nil && len(lineage.Columns) == 0})
		if status.Promoted {
			entry := s.add(viewEntry(status, lineage, s))
			c.addTopic(ctx, entry, status)
			if err != nil {
				s.gaps[entry.Name] = "its columns may be missing or out of date, since it cannot be planned now; `datasponge status` says why"
			}
		}
	}
	slices.SortFunc(s.entries, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
	s.took = time.Since(s.begun)
	return s
}

func (s *snapshot) entry(ref Ref) *Entry { return s.byName[ref.entry().String()] }

// add puts in an entry, with what users have said of it.
func (s *snapshot) add(entry *Entry) *Entry {
	said := s.describes(entry.ref)
	entry.Summary = Summary{
		Name: entry.ref.String(), Kind: entry.ref.Kind(), Description: cmp.Or(said.Description, entry.Comment), Owner: s.ownerOf(entry.ref),
		Tags: sortedSet(said.Tags, s.descriptions[entry.ref.Source].Tags), Entity: s.entityOf(entry.ref).Name,
	}
	for i := range entry.Columns {
		column := &entry.Columns[i]
		own := said.column(column.Name)
		column.Description, column.Tags = cmp.Or(own.Description, column.Description, column.Comment), sortedSet(own.Tags, column.Tags)
	}
	s.entries, s.byName[entry.Name] = append(s.entries, entry), entry
	return entry
}

func (c *Catalog) surveySource(ctx context.Context, s *snapshot, source connectors.Status) {
	reports := map[string]int{}
	for i, report := range source.Tables {
		reports[report.Name], s.reported[Ref{Source: source.Name}], s.reported[Ref{Source: source.Name, Table: report.Name}] = i, true, true
	}
	remarks, names := c.config.Sources.Remarks(source.Name), map[[2]string]string{}
	var entries []*Entry
	for name, table := range c.config.Lake.History(source.Name).Newest().Tables {
		entry := &Entry{ref: Ref{Source: source.Name, Table: name}, Topic: table.Topic, Subject: table.Topic + "-value", State: source.State}
		if table.ValueSchema == 0 {
			continue
		} else if table.Dropped {
			entry.Name, entry.State, s.retired = entry.ref.String(), retired, append(s.retired, entry)
			continue
		}
		if codec, err := c.config.Lake.Registry().Codec(ctx, table.KeySchema, table.ValueSchema); err == nil {
			entry.shape = codec.Table()
		} else {
			s.gaps[entry.ref.String()] = "its columns are missing, since the registry does not give its schema; `datasponge status` says why"
		}
		if i, reported := reports[name]; reported {
			report := source.Tables[i]
			if entry.Rows, entry.CurrentAt = &report.Rows, report.CurrentAt; source.State == "running" || source.State == "loading" {
				entry.State = report.State
			}
		}
		own, all := remarks[name], source.Options.About
		entry.Licence, entry.Author, entry.Origin = cmp.Or(own.Licence, all.Licence), cmp.Or(own.Author, all.Author), cmp.Or(own.Origin, all.Origin)
		entry.Key, entry.Comment, entry.Columns = entry.shape.Key, cmp.Or(own.Comment, all.Description), make([]Column, len(entry.shape.Columns))
		for i, column := range entry.shape.Columns {
			entry.Columns[i] = Column{Name: column.Name, Type: typeName(column.Type), Comment: remarks[name].Columns[column.Name], Protection: column.Type.Protection}
		}
		entries, names[[2]string{entry.shape.Schema, entry.shape.Name}] = append(entries, s.add(entry)), entry.ref.String()
	}
	for _, entry := range entries {
		for _, key := range remarks[entry.ref.Table].ForeignKeys {
			if target, captured := names[[2]string{key.Schema, key.Table}]; captured {
				entry.ForeignKeys = append(entry.ForeignKeys, ForeignKey{key.Columns, target, key.References})
			}
		}
	}
}

func (c *Catalog) surveySubjects(ctx context.Context, s *snapshot, sources []connectors.Status, last *snapshot) {
	ledger := map[string]bool{}
	for _, entry := range s.entries {
		ledger[entry.Topic] = true
	}
	owners := []string{streams.HistorySource, streams.EventsSource, viewsSource}
	for _, source := range sources {
		owners = append(owners, source.Name)
	}
	var err error
	s.subjects, err = c.config.Lake.Registry().Latest(ctx, func(subject string) bool {
		topic := TopicOf(subject)
		isOurs := func(owner string) bool { return c.config.Lake.IsTopicOf(owner, topic) }
		if topic == "" || ledger[topic] {
			return topic == ""
		}
		// Only the few that look like the lake's are worth a question to Kafka.
		if !strings.Contains(topic, "_datasponge.") && !slices.ContainsFunc(owners, isOurs) {
			return true
		}
		owned, err := c.config.Lake.OwnsSubject(ctx, subject)
		return err == nil && !owned
	})
	if err != nil {
		c.config.Lake.Logger().Warn("the catalog's outside subjects may be missing or out of date", "error", err)
		if last != nil {
			s.subjects = last.subjects
		}
	}
	for _, subject := range s.subjects {
		if entry := s.add(subjectEntry(subject)); err != nil {
			s.gaps[entry.Name] = "it may be out of date, since the registry does not answer; `datasponge status` says why"
		}
	}
}

// TopicOf returns the topic that a subject is named for, or "".
func TopicOf(subject string) string {
	for _, suffix := range []string{"-value", "-key"} {
		if topic, found := strings.CutSuffix(subject, suffix); found {
			return topic
		}
	}
	return ""
}

func subjectEntry(subject schemas.SubjectVersion) *Entry {
	entry := &Entry{
		ref: subjectRef(subject.Subject), schema: subject.Schema,
		Subject: subject.Subject, Topic: TopicOf(subject.Subject), Comment: subject.Doc, Columns: make([]Column, len(subject.Fields)),
	}
	for i, field := range subject.Fields {
		entry.Columns[i] = Column{Name: field.Name, Type: field.Type, Comment: field.Doc, Tags: lowerSet(field.Tags)}
	}
	return entry
}

func originRef(origin views.Origin) Ref { return Ref{origin.Source, origin.Table, origin.Column} }

// viewEntry needs the snapshot to have the tables.
func viewEntry(status views.Status, lineage views.Lineage, s *snapshot) *Entry {
	entry := &Entry{ref: viewRef(status.Name), shape: shapeOf(status.Name, lineage), State: status.State, Columns: make([]Column, len(lineage.Columns))}
	for i, made := range lineage.Columns {
		column := Column{Name: made.Name, Type: made.Type}
		var protections []string
		for _, origin := range made.From {
			ref := originRef(origin)
			column.from, column.Tags = append(column.from, ref), sortedSet(column.Tags, s.describes(ref).column(ref.Column).Tags)
			protections = append(protections, cmp.Or(s.entry(ref).column(ref.Column), &Column{}).Protection)
		}
		if protections = sortedSet(protections); len(protections) == 1 {
			column.Protection = protections[0]
		}
		entry.Columns[i] = column
	}
	if status.State != "running" {
		return entry
	}
	// A view is no fresher than its stalest table.
	entry.CurrentAt = s.begun.Add(-time.Duration(status.LagSeconds * float64(time.Second))).UTC().Truncate(time.Second)
	for _, ref := range inputsOf(status) {
		if input := s.entry(ref); input != nil && input.CurrentAt.Before(entry.CurrentAt) {
			entry.CurrentAt = input.CurrentAt
		}
	}
	return entry
}

// addTopic completes the entry of a published view.
func (c *Catalog) addTopic(ctx context.Context, entry *Entry, status views.Status) {
	if status.Publishing == nil {
		return
	}
	if status.Events != nil {
		entry.EventTopic = status.Events.Topic
	}
	source, _ := streams.PublishedAs(status.Name)
	table, found := c.config.Lake.History(source).Newest().Tables[status.Name]
	if !found {
		return
	}
	entry.Topic, entry.Subject = table.Topic, table.Topic+"-value"
	if codec, err := c.config.Lake.Registry().Codec(ctx, table.KeySchema, table.ValueSchema); err == nil {
		entry.Key = codec.Table().Key
		entry.schema, _ = c.config.Lake.Registry().Schema(ctx, table.ValueSchema)
	}
}

// inputsOf returns the captured tables that a version reads, itself or by their history.
func inputsOf(status views.Status) (refs []Ref) {
	for source, tables := range status.Inputs {
		for _, table := range tables {
			ref := Ref{Source: source, Table: table}
			if source == streams.HistorySource {
				ref.Source, ref.Table, _ = strings.Cut(table, ".")
			}
			refs = append(refs, ref)
		}
	}
	return refs
}

func shapeOf(view string, lineage views.Lineage) schemas.Table {
	shape := schemas.Table{Source: viewsSource, Schema: viewsSource, Name: view}
	for _, column := range lineage.Columns {
		element, isArray := strings.CutSuffix(column.Type, "[]")
		shape.Columns = append(shape.Columns, schemas.Column{Name: column.Name, Type: schemas.Type{SQL: element, Array: isArray}})
	}
	return shape
}

// find returns the entry that a name is of or in, and the name made exact. A table's name needs no quotes, nor its default schema left out.
func (s *snapshot) find(scope Scope, name string) (*Entry, Ref, error) {
	ref, err := ParseRef(name)
	if err != nil {
		return nil, ref, err
	}
	second, rest, _ := strings.Cut(ref.Column, ".")
	readings := []Ref{ref, {ref.Source, ref.Table + "." + second, rest}}
	if covers(scope, ref) {
		for _, reading := range readings {
			if entry := s.entry(reading); entry != nil {
				return entry, reading, nil
			}
			for _, entry := range s.entries {
				if entry.ref.Source == reading.Source && entry.Kind == Table && entry.shape.Schema+"."+entry.shape.Name == reading.Table {
					return entry, entry.ref.column(reading.Column), nil
				}
			}
		}
	}
	var names []string
	for _, entry := range s.entries {
		if covers(scope, entry.ref) {
			names = append(names, entry.Name)
		}
	}
	return nil, ref, streams.Unknown("table, view or subject", ref.entry().String(), names, "`datasponge catalog search` finds them by meaning")
}

func unknownColumn(entry *Entry, name string) error {
	return streams.Unknown(fmt.Sprintf("column in %s named", entry.Name), name, entry.columnNames(), "`datasponge catalog show` lists them")
}
