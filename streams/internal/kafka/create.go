package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// With Replicas copies, of which InSync must have each write, a topic loses nothing and stays writable when a broker is lost.
const (
	Replicas = 3
	InSync   = 2
)

// Compaction says how long a topic keeps what compaction would drop.
type Compaction struct {
	Lag, Tombstones time.Duration
	// Segment is how often a log segment closes. Only closed ones are compacted.
	Segment time.Duration
	// Off keeps every record until Trim removes it.
	Off bool
}

// A Shape is what a topic is made with.
type Shape struct {
	Partitions int
	Keep       Compaction
	// Precious is true if nothing may be able to fill the topic again.
	Precious bool
}

// Ensured returns the shape that Ensure was last given for a topic, on this node.
func (c *Cluster) Ensured(name string) (Shape, bool) {
	stored, _ := c.ensured.Load(name)
	shape, found := stored.(Shape)
	return shape, found
}

// Durability returns the settings that every topic with so many replicas should have.
func Durability(replicas int) map[string]string {
	return map[string]string{
		"retention.ms":      "-1",
		"retention.bytes":   "-1",
		"max.message.bytes": strconv.Itoa(MaxRecordBytes),
		// Two of two would stop all writes whenever one broker restarts.
		"min.insync.replicas": strconv.Itoa(max(min(replicas-1, InSync), 1)),
		// A leader that was behind would give the offsets of committed records to others.
		"unclean.leader.election.enable": "false",
	}
}

// Settings adds to Durability those that say what compaction keeps.
func (keep Compaction) Settings(replicas int) map[string]string {
	settings := Durability(replicas)
	if settings["cleanup.policy"] = "compact"; keep.Off {
		settings["cleanup.policy"] = "delete"
	}
	settings["min.compaction.lag.ms"], settings["delete.retention.ms"] = milliseconds(keep.Lag), milliseconds(keep.Tombstones)
	return settings
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// create asks for all the replicas, and takes fewer only when the cluster refuses. Counting brokers
// would not do: Kafka lists only those that are up, though it places replicas on the others too.
func (c *Cluster) create(ctx context.Context, name string, partitions int32, keep Compaction) error {
	err := c.createWith(ctx, name, partitions, keep, Replicas)
	if !errors.Is(err, kerr.InvalidReplicationFactor) {
		return err
	}
	// Under ZooKeeper a broker that is down does not count. The other topics still tell that it exists.
	others, findErr := c.Find(ctx, func(string) bool { return true })
	if findErr != nil {
		return findErr
	}
	least := 1
	for _, other := range others {
		least = max(least, min(other.Replicas, Replicas))
	}
	for replicas := Replicas - 1; replicas >= least && errors.Is(err, kerr.InvalidReplicationFactor); replicas-- {
		err = c.createWith(ctx, name, partitions, keep, replicas)
	}
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		return fmt.Errorf("%w; other topics have %d replicas, and this one gets no fewer; start the broker that is down, or move all replicas off it", err, least)
	}
	return err
}

func (c *Cluster) createWith(ctx context.Context, name string, partitions int32, keep Compaction, replicas int) error {
	settings := map[string]*string{"segment.ms": new(milliseconds(keep.Segment))}
	for setting, value := range keep.Settings(replicas) {
		settings[setting] = &value
	}
	created, err := c.Admin.CreateTopic(ctx, partitions, int16(replicas), settings, name)
	switch {
	case err == nil || errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case created.ErrMessage != "":
		return fmt.Errorf("%w (%s)", err, created.ErrMessage)
	}
	return err
}
