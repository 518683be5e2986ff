package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams/internal/archive"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

// concurrentRefills bounds a restore's memory.
const concurrentRefills = 2

// A RestoreRequest says what to restore.
type RestoreRequest struct {
	From   string    `json:"from" doc:"The archive's URL, as the server sees it"`
	Until  time.Time `json:"until,omitzero" doc:"Stop at the last consistent point up to this time, and leave the sources paused"`
	DryRun bool      `json:"dry_run,omitempty" doc:"Check every file of the archive, and change nothing"`
}

// A Restored says what a restore brought back.
type Restored struct {
	Sources     []RestoredSource `json:"sources"`
	Definitions int              `json:"definitions"`
	Records     int64            `json:"records"`
	Notes       []string         `json:"notes,omitempty"`
}

// A RestoredSource is a source at the checkpoint that it came back to.
type RestoredSource struct {
	Name   string    `json:"name"`
	Tables int       `json:"tables"`
	Time   time.Time `json:"time,omitzero"`
}

// The stages of a restore. Each can be run again.
const (
	restoreFilling  = "filling"
	restoreDefining = "defining"
	restoreDone     = "done"
)

// A restoration is what a lake stores of the restore that made it.
type restoration struct {
	Stage string    `json:"stage"`
	From  string    `json:"from"`
	Until time.Time `json:"until,omitzero"`
	// Archive is the id of the first lake that wrote it.
	Archive string `json:"archive"`
	// Manifest is the last one that it reads, however the archive grows meanwhile.
	Manifest int64          `json:"manifest"`
	Origin   archive.Origin `json:"origin"`
	// Topics are those that the restore may have written to.
	Topics []string `json:"topics,omitempty"`
	// A lake that goes on with the same archive takes the place of those that wrote it: their warehouse, and their slots' names.
	Predecessors []string `json:"predecessors,omitempty"`
	Slots        string   `json:"slots,omitempty"`
}

const restorationKind, restorationName = "restore", "last"

func (l *Lake) restoration() restoration {
	stored, _ := NewStore[restoration](l, restorationKind).Get(restorationName)
	return stored
}

// origin is zero until a restore has filled the ledger.
func (l *Lake) origin() archive.Origin {
	if restored := l.restoration(); restored.Stage != restoreFilling {
		return restored.Origin
	}
	return archive.Origin{}
}

// Predecessors returns the ids of the lakes whose place this one took in a restore.
func (l *Lake) Predecessors() []string { return l.restoration().Predecessors }

// Restoring reports whether a restore has begun and not finished, so that definitions may still be missing.
func (l *Lake) Restoring() bool {
	stage := l.restoration().Stage
	return stage != "" && stage != restoreDone
}

// A restore is one run of Restore.
type restore struct {
	*Lake
	RestoreRequest
	catalog     *archive.Catalog
	definitions map[string][]byte
	schemas     []archive.Entry
	points      map[string][]archive.Point
	refills     []*archive.Refill
	stored      restoration
	result      Restored
}

// Restore refills an empty lake from an archive, or goes on with a restore that was interrupted.
// hasViews says whether the user has made any. progress is told the share that is done.
func (a *Archive) Restore(ctx context.Context, request RestoreRequest, hasViews bool, progress func(share float64)) (Restored, error) {
	if !a.restoring.TryLock() {
		return Restored{}, Refuse("a restore is running; wait for it to end")
	}
	defer a.restoring.Unlock()
	address, err := archive.ParseAddress(request.From)
	if err != nil {
		return Restored{}, Refuse("%w", err)
	}
	r := &restore{Lake: a.lake, RestoreRequest: request, points: map[string][]archive.Point{}, result: Restored{Sources: []RestoredSource{}}}
	r.From = address.String()
	if r.stored, _, err = NewStore[restoration](r.Lake, restorationKind).Latest(ctx, restorationName); err != nil {
		return Restored{}, err
	}
	if err := r.checkEmpty(ctx, hasViews); err != nil {
		return Restored{}, err
	}
	bucket, err := address.Open(ctx, false)
	if err != nil {
		return Restored{}, Refuse("%w", err)
	}
	defer bucket.Close()
	if err = r.plan(ctx, bucket, progress); err == nil && r.DryRun {
		err = r.checkFiles(ctx, progress)
	} else if err == nil {
		err = r.run(ctx)
	}
	if errors.Is(err, archive.ErrDamaged) {
		return Restored{}, Refuse("%w, and run the command again; a table's file can also be left out, with an --until before it was written", err)
	}
	if err == nil && !r.DryRun && a.address != nil {
		// The archive's job has been held since it found another lake's archive.
		err = a.board.Ask(ctx, []string{archiveJob}, func(string, archiveReport) error { return nil })
	}
	return r.result, err
}

func (r *restore) checkEmpty(ctx context.Context, hasViews bool) error {
	if r.DryRun || r.stored.Stage == restoreDefining {
		return nil
	}
	ends, err := r.cluster.Ends(ctx, r.names.Schemas())
	if err != nil {
		return err
	}
	if r.stored.Stage == restoreDone || len(r.Sources()) > 0 || hasViews || r.stored.Stage == "" && ends[0] > 0 {
		return Refuse("this lake is not empty: it has sources, views or schemas; restore into a new one, on another Kafka or under another --prefix")
	}
	return nil
}

// plan works out from the archive what there is to restore.
func (r *restore) plan(ctx context.Context, bucket *archive.Bucket, progress func(float64)) (err error) {
	var last int64
	if !r.DryRun && r.From == r.stored.From && (r.stored.Stage == restoreDefining || r.stored.Stage == restoreFilling && r.Until.Equal(r.stored.Until)) {
		last, r.Until = r.stored.Manifest, r.stored.Until
	}
	if r.catalog, err = bucket.Catalog(ctx, "", last); err != nil {
		return err
	}
	if r.catalog.Number == 0 {
		return Refuse("there is no archive at %s; give the URL that the lake had as --archive", r.From)
	}
	until := r.Until
	if until.IsZero() {
		until = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if r.definitions, err = r.catalog.ReadDefinitions(ctx, until); err != nil {
		return err
	}
	if len(r.definitions) == 0 {
		return Refuse("the archive has nothing from before %s; give a later --until", until.UTC().Format(time.RFC3339))
	}
	for key, value := range r.definitions {
		if err := keyedFormats.Read(key, value, new(entry)); err != nil {
			return Refuse("the archive's definitions cannot be read: %w", err)
		}
	}
	if r.schemas, err = r.catalog.ReadSchemas(ctx); err != nil {
		return err
	}
	var total int64
	var done atomic.Int64
	for _, key := range slices.Sorted(maps.Keys(r.definitions)) {
		source, isSource := strings.CutPrefix(key, "source/")
		if !isSource {
			continue
		}
		points, err := r.catalog.RestorePoints(ctx, source, until, !r.Until.IsZero())
		if err != nil {
			return err
		}
		restored := RestoredSource{Name: source}
		if len(points) > 0 {
			last := points[len(points)-1]
			r.points[source], restored.Tables, restored.Time = points, len(last.Tables), last.Time
			if unsettled := points[0].Unsettled(); len(unsettled) > 0 {
				r.result.Notes = append(r.result.Notes, fmt.Sprintf("the archive has only part of %s in source %s, so their views load once that has been reconciled", strings.Join(unsettled, ", "), source))
			}
			for _, table := range slices.Sorted(maps.Keys(last.Tables)) {
				refill := &archive.Refill{Catalog: r.catalog, Cluster: r.cluster, Source: source, Table: table, Points: points, Progress: func(records int64) {
					progress(float64(done.Add(records)) / float64(max(total, 1)))
				}}
				r.refills = append(r.refills, refill)
				for _, file := range refill.Files() {
					total += file.Records
				}
			}
		}
		r.result.Sources = append(r.result.Sources, restored)
		for _, gap := range r.catalog.Gaps(source) {
			r.result.Notes = append(r.result.Notes, gap.String())
		}
	}
	r.result.Records, r.result.Definitions = total, len(r.userDefinitions())
	return nil
}

func (r *restore) checkFiles(ctx context.Context, progress func(float64)) error {
	files := r.catalog.Files()
	for i, file := range files {
		if err := r.catalog.Check(ctx, file); err != nil {
			return err
		}
		progress(float64(i+1) / float64(len(files)))
	}
	return nil
}

func (r *restore) run(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return err
	}
	if r.stored.Stage == restoreFilling {
		if err := r.restoreSchemas(ctx); err != nil {
			return err
		}
		if err := r.refill(ctx); err != nil {
			return err
		}
	}
	if err := r.restoreDefinitions(ctx); err != nil {
		return err
	}
	r.stored.Stage, r.stored.Topics = restoreDone, nil
	for _, source := range r.result.Sources {
		if r.stored.Slots == "" {
			r.result.Notes = append(r.result.Notes, fmt.Sprintf("if source %s is Postgres and the old lake is gone for good, drop its replication slot and publication %s, which keep log for ever",
				source.Name, names.Slot(r.oldSlots(), source.Name)))
		}
		if !r.Until.IsZero() {
			r.result.Notes = append(r.result.Notes, fmt.Sprintf("source %s is paused; `datasponge source resume %[1]s` brings it up to date", source.Name))
		}
	}
	return r.save(ctx)
}

func (r *restore) save(ctx context.Context) error {
	return NewStore[restoration](r.Lake, restorationKind).Update(ctx, restorationName, func(*restoration) (*restoration, error) { return &r.stored, nil })
}

// archived decodes one of the archive's definitions.
func (r *restore) archived(key string, into any) {
	var stored entry
	if keyedFormats.Read(key, r.definitions[key], &stored) == nil {
		_ = json.Unmarshal(stored.Value, into)
	}
}

// oldSlots returns the id in the names of the old lake's replication slots.
func (r *restore) oldSlots() string {
	before := restoration{Slots: r.catalog.Lake}
	r.archived(restorationKind+"/"+restorationName, &before)
	return before.Slots
}

// begin notes the restore. What an interrupted one wrote is kept if this one would write the same.
func (r *restore) begin(ctx context.Context) error {
	var old identity
	r.archived("lake/identity", &old)
	switch same := r.stored.Origin.Checksum == r.catalog.Checksum && r.stored.Until.Equal(r.Until); {
	case old.Partitions != r.identity.Partitions:
		return Refuse("the archive's lake had %d partitions, and this one has %d; restore into a new one that is started with --partitions %[1]d", old.Partitions, r.identity.Partitions)
	case old.OutsideRegistry && !r.identity.OutsideRegistry:
		return Refuse("the archive's lake had its schemas in an outside registry; restore into a new one that is started with that --schema-registry")
	case !old.OutsideRegistry && r.identity.OutsideRegistry:
		return Refuse("the archive's lake had the built-in registry; restore into a new one that is started without --schema-registry")
	case same:
		return nil
	case r.stored.Stage == restoreDefining || r.stored.Stage != "" && r.stored.Archive != r.catalog.Lakes[0]:
		return Refuse("this lake has an unfinished restore from %s; finish it with the same command, or restore into a new lake", r.stored.From)
	}
	if err := r.clear(ctx); err != nil {
		return err
	}
	r.stored = restoration{Stage: restoreFilling, From: r.From, Until: r.Until, Archive: r.catalog.Lakes[0], Manifest: r.catalog.Number, Origin: archive.Origin{Checksum: r.catalog.Checksum}}
	if own, err := r.archive.lastChecksum(ctx); err != nil {
		return err
	} else if own == r.catalog.Checksum {
		r.stored.Predecessors, r.stored.Slots = r.catalog.Lakes, r.oldSlots()
	}
	return r.save(ctx)
}

// lastChecksum returns that of the last manifest in the lake's own archive, or "".
func (a *Archive) lastChecksum(ctx context.Context) (string, error) {
	if a.address == nil {
		return "", nil
	}
	bucket, err := a.address.Open(ctx, true)
	if err != nil {
		return "", err
	}
	defer bucket.Close()
	state, err := bucket.State(ctx)
	return state.Checksum, err
}

// clear removes what an unfinished restore wrote to the ledger.
func (r *restore) clear(ctx context.Context) error {
	for source := range r.catalog.Sources {
		if r.stored.Stage != "" {
			if err := r.Purge(ctx, source); err != nil {
				return err
			}
		}
	}
	for _, topic := range r.stored.Topics {
		if err := r.cluster.Delete(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

// refill fills each table's topic, and then writes each source's checkpoints with the new offsets.
func (r *restore) refill(ctx context.Context) error {
	if err := r.makeTopics(ctx); err != nil {
		return err
	}
	ends := make([][][]int64, len(r.refills))
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(concurrentRefills)
	for i, refill := range r.refills {
		workers.Go(func() (err error) {
			if ends[i], err = refill.Run(working); errors.Is(err, archive.ErrOtherWriter) {
				err = errors.Join(fmt.Errorf("%w; keep other producers off it, and run the command again", err), r.cluster.Delete(ctx, refill.Into.Topic))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	origin := &r.stored.Origin
	origin.Time, origin.Tables = time.Now().UTC(), map[string]map[string]archive.Restored{}
	origin.Sequences, origin.Reached = map[string]int64{}, map[string]time.Time{}
	for source, points := range r.points {
		// Changes past --until keep their numbers for ever.
		origin.Sequences[source], origin.Reached[source] = r.catalog.Sources[source].Sequence, points[len(points)-1].Time
		if err := r.writeCheckpoints(ctx, source, ends); err != nil {
			return err
		}
	}
	r.stored.Stage = restoreDefining
	return r.save(ctx)
}

func (r *restore) makeTopics(ctx context.Context) error {
	for _, refill := range r.refills {
		last := refill.Last()
		codec, err := r.registry.Codec(ctx, last.KeySchema, last.ValueSchema)
		if err == nil && codec.Table().Source != refill.Source {
			err = errors.New("that id stands for another schema")
		}
		if err != nil {
			return fmt.Errorf("the registry lacks schema %d of %s.%s: %w; bring the registry back first, with the same ids", last.ValueSchema, refill.Source, refill.Table, err)
		}
		if refill.Into, err = r.EnsureTable(ctx, codec.Table()); err != nil {
			return err
		}
		if !slices.Contains(r.stored.Topics, refill.Into.Topic) {
			if slices.Max(refill.Into.Ends) > 0 {
				return Refuse("topic %s already has records; delete it, or restore under another --prefix", refill.Into.Topic)
			}
			r.stored.Topics = append(r.stored.Topics, refill.Into.Topic)
		}
	}
	return r.save(ctx)
}

// writeCheckpoints leaves out the source's position and the capture's notes. That is what makes it reconcile.
func (r *restore) writeCheckpoints(ctx context.Context, source string, ends [][][]int64) error {
	writer, err := r.NewWriter(ctx, source)
	if err != nil {
		return err
	}
	defer writer.Close()
	r.stored.Origin.Tables[source] = map[string]archive.Restored{}
	for number, point := range r.points[source] {
		next := Checkpoint{Sequence: r.stored.Origin.Sequences[source], Tables: map[string]TableState{}}
		for i, refill := range r.refills {
			old, existed := point.Tables[refill.Table]
			if refill.Source != source || !existed {
				continue
			}
			table := old.Table
			table.Topic, table.Epoch, table.Ends, table.Progress = refill.Into.Topic, refill.Into.Epoch, ends[i][number], nil
			next.Tables[refill.Table] = table
			r.stored.Origin.Tables[source][refill.Table] = archive.Restored{Epoch: table.Epoch, Ends: table.Ends, From: archive.Link{Life: old.Life, Ends: old.Ends}}
		}
		if err := writer.Commit(ctx, next); err != nil {
			return err
		}
	}
	return nil
}
