package streams

import (
	"log/slog"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// KafkaSecurity sets TLS and SASL for every connection to Kafka.
type KafkaSecurity = kafka.Security

// Config says how to reach a lake, and how to make it if it is new.
type Config struct {
	Brokers  []string
	Security KafkaSecurity
	// Prefix goes before every Kafka name, so that lakes can share a cluster.
	Prefix string
	// Node is this node's name, which should stay the same across restarts.
	Node string
	// Version names this build to the other nodes.
	Version string
	// Key encrypts stored passwords. It is random text of 32 characters or more.
	Key string
	// OldKeys open what was stored under them, until RotateKey.
	OldKeys []string
	// RenewKey, if set, makes and keeps a new Key for RotateKey, and keeps the one that it replaces.
	RenewKey func() (string, error)
	// RegistryURL names an outside schema registry. Empty means the built-in one.
	RegistryURL string
	// RegistryCAFile has the authorities that sign its certificate, as PEM, in place of the system's.
	RegistryCAFile string
	// ArchiveURL names the archive, if there is to be one. It is written every ArchiveInterval, a minute by default.
	ArchiveURL      string
	ArchiveInterval time.Duration
	Logger          *slog.Logger
	// OneBroker is true where a single broker is the point, so that nothing warns of too few replicas.
	OneBroker bool
	// Settings apply to a new lake. Zero values take the defaults.
	Settings Settings
}

// Settings are fixed when a lake is made.
type Settings struct {
	// Partitions is every ledger topic's partition count.
	Partitions int `json:"partitions"`
	// CompactionLag is how long every change stays readable.
	CompactionLag time.Duration `json:"compaction_lag_ns"`
	// TombstoneRetention is how long a delete stays readable after that.
	TombstoneRetention time.Duration `json:"tombstone_retention_ns"`
}
