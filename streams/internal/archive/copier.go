package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

const lakeFolder = "lake"

// A Lake is what the archive needs of the lake.
type Lake interface {
	ID() string
	Registry() *schemas.Registry
	Undecodable(epoch string, record consumer.Record, cause error) error
}

// Config ties an archive to a lake.
type Config struct {
	// Sources lists all that has checkpoints to copy.
	Sources func() []string
	Lake    Lake
	Cluster *kafka.Cluster
	Names   names.Namer
	// Keep is how long the ledger keeps changes and tombstones.
	Keep kafka.Compaction
	// Origin returns zero unless the lake was restored.
	Origin func() Origin
}

// An Origin says which archive a lake was restored from, so that it can go on writing there.
type Origin struct {
	// Checksum is that of the archive's last manifest.
	Checksum string `json:"checksum"`
	// Time is when the restore ended. Sequences has each source's last number then, and Reached the time that it came back to.
	Time      time.Time            `json:"time,omitzero"`
	Sequences map[string]int64     `json:"sequences,omitempty"`
	Reached   map[string]time.Time `json:"reached,omitempty"`
	// Tables says, by source and table, what the restore put in each topic.
	Tables map[string]map[string]Restored `json:"tables,omitempty"`
}

// Restored says that a topic, up to Ends, holds what the archive has up to From.
type Restored struct {
	Epoch string  `json:"epoch"`
	Ends  []int64 `json:"ends"`
	From  Link    `json:"from"`
}

// A Copier is the one writer of an archive. After an error, make another.
type Copier struct {
	Config
	State   State
	bucket  *Bucket
	deflate *flate.Writer
	// swept is true once the files of unfinished rounds have been looked for.
	swept bool
}

// NewCopier finds out how far an archive goes. It refuses another lake's.
func NewCopier(ctx context.Context, bucket *Bucket, config Config) (*Copier, error) {
	state, err := bucket.State(ctx)
	if err != nil {
		return nil, err
	}
	if state.Number > 0 && state.Lake != config.Lake.ID() && state.Checksum != config.Origin().Checksum {
		return nil, fmt.Errorf("the archive at %s belongs to lake %s, and this is lake %s; bring that lake back here with `datasponge restore --from %[1]s`, or give this one another --archive",
			bucket.Address, state.Lake, config.Lake.ID())
	}
	deflate, err := flate.NewWriter(nil, flate.BestSpeed)
	return &Copier{Config: config, State: state, bucket: bucket, deflate: deflate}, err
}

// State returns how far the archive goes. Its Number is 0 for an empty one.
func (b *Bucket) State(ctx context.Context) (state State, err error) {
	if _, err := b.getSealed(ctx, latestKey, &state); errors.Is(err, ErrDamaged) {
		state = State{}
	} else if err != nil {
		return state, err
	}
	for {
		var next Manifest
		sum, err := b.getSealed(ctx, manifestKey(state.Number+1), &next)
		if err != nil || sum == "" {
			return state, err
		}
		if err := b.checkLink(state, next); err != nil {
			return state, err
		}
		state.apply(next, sum)
	}
}

// A round is the work for one manifest.
type round struct {
	*Copier
	manifest Manifest
	origin   Origin
	named    int
	stored   []string
	marked   bool
}

// Copy adds what the lake has and the archive lacks. It returns the fault of each source that had
// to be left out, and a time up to which it has all of the others.
func (c *Copier) Copy(ctx context.Context) (faults map[string]string, reached time.Time, err error) {
	r := &round{Copier: c, manifest: Manifest{
		Number: c.State.Number + 1, Previous: c.State.Checksum, Time: time.Now().UTC(), Lake: c.Lake.ID(), Round: strings.ToLower(rand.Text()[:8]), Sources: map[string]*Batch{},
	}}
	if err := r.prepare(ctx); err != nil {
		return nil, reached, err
	}
	faults, reached = map[string]string{}, r.manifest.Time
	// A removed source may have had last changes.
	sources := slices.Sorted(slices.Values(slices.AppendSeq(c.Sources(), maps.Keys(c.State.Sources))))
	// A restore notes this before it defines any source.
	r.origin = c.Origin()
	for _, source := range slices.Compact(sources) {
		kept := len(r.stored)
		partial, err := r.copySource(ctx, source)
		if err != nil {
			if err := errors.Join(ctx.Err(), r.discard(ctx, kept)); err != nil {
				return nil, reached, err
			}
			faults[source] = err.Error()
		}
		if batch := r.manifest.Sources[source]; partial && batch != nil && batch.Time.Before(reached) {
			reached = batch.Time
		}
	}
	// These come last, so that they have every schema that the records use.
	if r.manifest.Definitions, err = r.copyLog(ctx, c.Names.Definitions(), "definitions", c.State.Definitions); err != nil {
		return nil, reached, err
	}
	if r.manifest.Schemas, err = r.copyLog(ctx, c.Names.Schemas(), "schemas", c.State.Schemas); err != nil {
		return nil, reached, err
	}
	return faults, reached, r.commit(ctx)
}

// prepare makes sure that the archive is as we left it.
func (r *round) prepare(ctx context.Context) error {
	if last := r.State.Number; last > 0 {
		sum, err := r.bucket.getSealed(ctx, manifestKey(last), new(Manifest))
		if err == nil && sum != r.State.Checksum {
			err = r.bucket.damaged(manifestKey(last), "is missing, or was replaced")
		}
		if err != nil {
			return err
		}
	}
	if next, err := r.bucket.get(ctx, manifestKey(r.manifest.Number)); err != nil || next != nil {
		return cmp.Or(err, errOvertaken)
	}
	return nil
}

var errOvertaken = errors.New("another server has written to the archive meanwhile; let only one have it as --archive")

func (r *round) commit(ctx context.Context) error {
	if len(r.stored) > 0 {
		sum, err := r.bucket.putSealed(ctx, manifestKey(r.manifest.Number), r.manifest, true)
		if err != nil {
			return err
		}
		r.State.apply(r.manifest, sum)
		if _, err := r.bucket.putSealed(ctx, latestKey, r.State, false); err != nil {
			return err
		}
	}
	if r.swept && !r.marked {
		return nil
	}
	return r.sweep(ctx)
}

// A stretch is a log being copied.
type stretch struct {
	Log
	file *container
}

var errEnough = errors.New("this is enough for one round")

// readStretch copies a topic from where the archive has it. visit may end it, after a record, with errEnough.
func (r *round) readStretch(ctx context.Context, name, folder string, have Log, visit func(fresh bool, record *kgo.Record) error) (*stretch, error) {
	topic, err := r.Cluster.Topic(ctx, name, "")
	if err != nil {
		return nil, err
	}
	ends, err := r.Cluster.StableEnds(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &stretch{Log: Log{Epoch: topic.Epoch, End: have.End, Fresh: topic.Epoch != have.Epoch || ends[0] < have.End}}
	if s.Fresh {
		s.End = 0
	}
	s.file = newContainer(File{Path: r.newPath(fmt.Sprintf("%s/%s/%s", lakeFolder, folder, r.manifest.Time.Format(time.DateOnly)))}, logSchema, r.deflate)
	from := s.End
	return s, r.Cluster.Read(ctx, topic, 0, from, ends[0], func(record *kgo.Record) error {
		s.file.addEntry(record)
		s.End = record.Offset + 1
		return visit(s.Fresh, record)
	})
}

// keep stores a stretch. One with no record leaves the zero Log.
func (r *round) keep(ctx context.Context, s *stretch) (Log, error) {
	if s.file.flush(); s.file.Records == 0 {
		return Log{}, nil
	}
	file, err := r.store(ctx, s.file)
	s.File = &file
	return s.Log, err
}

func (r *round) copyLog(ctx context.Context, topic, folder string, have Log) (Log, error) {
	s, err := r.readStretch(ctx, topic, folder, have, func(bool, *kgo.Record) error { return nil })
	if err != nil {
		return Log{}, err
	}
	return r.keep(ctx, s)
}
