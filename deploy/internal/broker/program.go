// Package broker runs one Apache Kafka process, which is both a broker and a KRaft controller.
package broker

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy/internal/atomicdir"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/kafkadist"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
)

// A Program is the child.Program of a broker.
type Program struct {
	Dir  string
	Addr netip.AddrPort // of the listener PLAINTEXT
	// Listeners are those beside PLAINTEXT.
	Listeners []Listener
	// Quorum is the cluster that the broker is member ID of. Without one it stands alone.
	Quorum *Quorum
	ID     int

	Settings   map[string]string
	FormatArgs []string
	JavaFlags  []string
	Dist       kafkadist.Dist
	Progress   io.Writer
}

// A Listener is a port of a broker, and the address under which its clients are sent to it.
type Listener struct{ Name, Protocol, Addr, Advertised string }

// A Quorum names a cluster and its controllers, whose ids count from 1.
type Quorum struct {
	ClusterID   string
	Controllers []string
}

// NewQuorum gives the controllers a new cluster id.
func NewQuorum(controllers ...string) *Quorum {
	id := make([]byte, 16)
	rand.Read(id)
	return &Quorum{base64.RawURLEncoding.EncodeToString(id), controllers}
}

// Server returns the server that runs the program, not yet started.
func (p *Program) Server() *child.Server {
	return &child.Server{Name: "Kafka", Dir: p.Dir, Program: p, Shutdown: []child.Step{{Signal: syscall.SIGTERM, Grace: 4 * time.Second}}}
}

// quorum picks a lone broker's controller port anew at each start, for nobody else needs to know it.
func (p *Program) quorum() (*Quorum, error) {
	if p.Quorum != nil {
		return p.Quorum, nil
	}
	for {
		controller, err := loopback.Resolve("", 0)
		if err != nil || controller.Port() != p.Addr.Port() {
			return NewQuorum(controller.String()), err
		}
	}
}

// Command formats the storage if it is new.
func (p *Program) Command(ctx context.Context, marker string) (*exec.Cmd, error) {
	if err := loopback.CheckFree(p.Addr); err != nil {
		return nil, err
	}
	quorum, err := p.quorum()
	if err != nil {
		return nil, err
	}
	// Paths are relative to the folder, because Kafka would split its name at a comma.
	const properties = "server.properties"
	configure := func(data string) error {
		return writeProperties(filepath.Join(p.Dir, properties), p.Settings, p.placement(quorum, data))
	}

	fmt.Fprintf(p.Progress, "Starting Kafka on %s\n", p.Addr)
	err = atomicdir.Ensure(filepath.Join(p.Dir, "data"), func(draft string) error {
		if err := configure(filepath.Base(draft)); err != nil {
			return err
		}
		args := append([]string{"format", "--config", properties, "--cluster-id=" + quorum.ClusterID}, p.FormatArgs...)
		format := p.Tool(ctx, "kafka.tools.StorageTool", args...)
		format.Dir = p.Dir
		return child.Run(ctx, format)
	})
	if err != nil {
		return nil, fmt.Errorf("format its storage: %w", err)
	}
	if err := configure("data"); err != nil {
		return nil, err
	}
	// Ctrl-C reaches the whole process group, and the broker must outlive its user's last writes.
	// Java leaves a signal alone that was ignored when it started.
	ignoringInterrupts := []string{"-c", `trap "" INT; exec "$0" "$@"`, p.Dist.Java}
	broker := exec.Command("/bin/sh", slices.Concat(ignoringInterrupts, p.Dist.Flags(), p.JavaFlags, []string{"-D" + marker, "kafka.Kafka", properties})...)
	broker.Dir = p.Dir
	return broker, nil
}

// Ready uses both coordinators. Kafka makes and loads their topics on first
// use, and the caller's first transaction or group should not wait for that.
func (p *Program) Ready(ctx context.Context, _ string) error {
	probe := "datasponge-ready"
	if p.ID > 1 {
		probe += fmt.Sprint("-", p.ID) // or the members would fence each other's probes
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(p.Addr.String()),
		kgo.TransactionalID(probe),
		kgo.RetryBackoffFn(func(int) time.Duration { return 25 * time.Millisecond }),
		kgo.DisableClientMetrics(),
		kgo.WithContext(ctx),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)

	// Another broker may have taken the port while ours was starting.
	cluster, err := admin.BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	identity, err := os.ReadFile(filepath.Join(p.Dir, "data", "meta.properties"))
	if err != nil {
		return err
	}
	if !strings.Contains(string(identity), "cluster.id="+cluster.Cluster+"\n") {
		return fmt.Errorf("another Kafka answers on %s", p.Addr)
	}

	if !slices.Contains(cluster.Brokers.NodeIDs(), int32(p.ID)) {
		return fmt.Errorf("broker %d has not joined its cluster", p.ID)
	}

	if _, err := admin.FetchOffsets(ctx, probe); err != nil {
		return err
	}
	_, _, err = client.ProducerID(ctx)
	return err
}

// Tool returns a command that runs one of Kafka's own tools.
func (p *Program) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	// A tool ends before the optimizing compiler pays for itself.
	flags := append(p.Dist.Flags(), "-Xmx256m", "-XX:TieredStopAtLevel=1", class)
	return exec.CommandContext(ctx, p.Dist.Java, slices.Concat(flags, args)...)
}
