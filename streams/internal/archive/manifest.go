package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
)

// format is the version of the archive's layout, manifests and record schemas.
const format = 1

const (
	manifestsFolder = "manifests"
	// latestKey has the State, so that copying can resume without reading every manifest.
	latestKey = "latest.json"
)

func manifestKey(number int64) string { return fmt.Sprintf("%s/%010d.json", manifestsFolder, number) }

// A Manifest adds one round of copying to the archive.
type Manifest struct {
	Number int64 `json:"number"`
	// Previous is the checksum of the manifest before.
	Previous string    `json:"previous,omitempty"`
	Time     time.Time `json:"time"`
	Lake     string    `json:"lake"`
	// Round is random, and in the name of each file.
	Round       string            `json:"round,omitempty"`
	Definitions Log               `json:"definitions,omitzero"`
	Schemas     Log               `json:"schemas,omitzero"`
	Sources     map[string]*Batch `json:"sources,omitempty"`
}

// A Log is a stretch of one of the lake's own topics, up to End.
type Log struct {
	Epoch string `json:"epoch"`
	End   int64  `json:"end"`
	// Fresh is true if the stretch starts a topic, and so replaces all before it.
	Fresh bool  `json:"fresh,omitempty"`
	File  *File `json:"file,omitempty"`
}

// A Batch takes a source to one of its checkpoints.
type Batch struct {
	Checkpoints Log       `json:"checkpoints"`
	Time        time.Time `json:"time"`
	Sequence    int64     `json:"sequence"`
	// Tables has those that changed, or all if Checkpoints is fresh.
	Tables map[string]Table `json:"tables"`
	Gap    *Gap             `json:"gap,omitempty"`
}

// A Table is a table's state at the end of a batch.
type Table struct {
	checkpoint.Table
	// Life is the number of the manifest from which on these offsets count. A new topic starts a new life.
	Life int64 `json:"life"`
	// From is set where a life starts, if one went before it.
	From  *Link  `json:"from,omitempty"`
	Files []File `json:"files,omitempty"`
}

// A Link points into an earlier life.
type Link struct {
	Life int64 `json:"life"`
	// Ends is set if a restore carried that life's records up to there into this one. Otherwise this one starts empty.
	Ends []int64 `json:"ends,omitempty"`
}

// A Gap stands for changes that Kafka no longer had when they were to be copied.
type Gap struct {
	Source  string    `json:"source"`
	Changes int64     `json:"changes"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to"`
	// Restored is true if the lake was restored at To. What was lost with the old one cannot be counted.
	Restored bool `json:"restored,omitempty"`
}

func (g Gap) String() string {
	when := "before " + g.To.Format(time.RFC3339)
	if !g.From.IsZero() {
		when = fmt.Sprintf("between %s and %s", g.From.Format(time.RFC3339), g.To.Format(time.RFC3339))
	}
	if g.Restored {
		return fmt.Sprintf("the lake was restored, so of any changes that source %s had %s the archive has only their sum", g.Source, when)
	}
	return fmt.Sprintf("the archive lacks %d of the changes that source %s had %s, as Kafka no longer had them", g.Changes, g.Source, when)
}

// A State is the sum of an archive's manifests, without their files.
type State struct {
	Manifest
	Checksum string `json:"checksum"`
	// Inherited is the checksum that the archive had when its present lake began to write it.
	Inherited string `json:"inherited,omitempty"`
	// Lakes has the id of each lake that has written it.
	Lakes []string `json:"lakes"`
	// Gaps has the latest ones.
	Gaps []Gap `json:"gaps,omitempty"`
}

const keptGaps = 20

func (s *State) apply(m Manifest, sum string) {
	if m.Lake != s.Lake {
		s.Inherited, s.Lakes = s.Checksum, append(s.Lakes, m.Lake)
	}
	s.Number, s.Time, s.Lake, s.Checksum = m.Number, m.Time, m.Lake, sum
	s.Definitions.follow(m.Definitions)
	s.Schemas.follow(m.Schemas)
	if s.Sources == nil {
		s.Sources = map[string]*Batch{}
	}
	for source, batch := range m.Sources {
		total := &Batch{Time: batch.Time, Sequence: batch.Sequence, Tables: map[string]Table{}}
		total.Checkpoints.follow(batch.Checkpoints)
		if before := s.Sources[source]; before != nil && !batch.Checkpoints.Fresh {
			maps.Copy(total.Tables, before.Tables)
		}
		for name, table := range batch.Tables {
			total.Tables[name] = Table{Table: table.Table, Life: table.Life}
		}
		if s.Sources[source] = total; batch.Gap != nil {
			s.Gaps = append(s.Gaps[max(0, len(s.Gaps)+1-keptGaps):], *batch.Gap)
		}
	}
}

func (l *Log) follow(next Log) {
	if next.Epoch != "" {
		l.Epoch, l.End = next.Epoch, next.End
	}
}

// sealed is a JSON file that carries the checksum of its own content.
type sealed struct {
	Format  int             `json:"format"`
	SHA256  string          `json:"sha256"`
	Content json.RawMessage `json:"content"`
}

func (b *Bucket) putSealed(ctx context.Context, key string, value any, once bool) (sum string, err error) {
	content, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	sum = checksum(content)
	return sum, b.put(ctx, key, fmt.Appendf(nil, "{\"format\":%d,\"sha256\":%q,\"content\":%s}\n", format, sum, content), once)
}

// getSealed returns no checksum for a key that is not there.
func (b *Bucket) getSealed(ctx context.Context, key string, into any) (sum string, err error) {
	content, err := b.get(ctx, key)
	if err != nil || content == nil {
		return "", err
	}
	var file sealed
	switch err := json.Unmarshal(content, &file); {
	case file.Format > format:
		return "", fmt.Errorf("file %s in the archive at %s has format %d, and this build reads up to %d; upgrade Data Sponge", key, b.Address, file.Format, format)
	case err != nil || checksum(file.Content) != file.SHA256 || json.Unmarshal(file.Content, into) != nil:
		return "", b.damaged(key, "does not match its checksum")
	}
	return file.SHA256, nil
}

// checkLink makes sure that a manifest follows the state.
func (b *Bucket) checkLink(state State, next Manifest) error {
	if next.Number != state.Number+1 || next.Previous != state.Checksum {
		return b.damaged(manifestKey(state.Number+1), "does not follow the manifest before it")
	}
	for _, batch := range next.Sources {
		if batch == nil {
			return b.damaged(manifestKey(next.Number), "is no manifest that Data Sponge wrote")
		}
	}
	return nil
}
