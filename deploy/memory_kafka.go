package deploy

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/data-sponge/datasponge/deploy/internal/broker"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
)

// MemoryKafka is a broker inside this process. It needs no Java, keeps nothing
// after Stop, and until then frees nothing: it never compacts or expires a record.
type MemoryKafka struct {
	cluster *kfake.Cluster
	addr    string
}

// StartMemoryKafka listens on a loopback host:port. Empty means a free port.
func StartMemoryKafka(listen string) (*MemoryKafka, error) {
	addr, err := loopback.Resolve(listen, 0)
	if err != nil {
		return nil, fmt.Errorf("start the in-memory Kafka: %w", err)
	}
	// kfake's compaction loses committed values, and its retention deletes from
	// compacted topics too. Both run on the cleaner's timer.
	const century = 100 * 365 * 24 * time.Hour
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return loopback.Listen(addr) }),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(500*time.Millisecond),
		kfake.BrokerConfigs(map[string]string{
			"log.cleaner.backoff.ms": strconv.FormatInt(century.Milliseconds(), 10),
			"log.retention.ms":       "-1",
			"message.max.bytes":      strconv.Itoa(broker.MaxBatchBytes),
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("start the in-memory Kafka: %w", err)
	}
	return &MemoryKafka{cluster: cluster, addr: addr.String()}, nil
}

// Addr is the host:port for clients.
func (m *MemoryKafka) Addr() string { return m.addr }

// Stop ends the broker, and its records are gone.
func (m *MemoryKafka) Stop() error {
	m.cluster.Close()
	return nil
}
