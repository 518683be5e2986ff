package deploy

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
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy/internal/atomicdir"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/kafkadist"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
)

// kafkaProgram is the child.Program of a broker.
type kafkaProgram struct {
	dir      string
	addr     netip.AddrPort
	settings map[string]string
	dist     kafkadist.Dist
	progress io.Writer
}

func (p *kafkaProgram) Command(ctx context.Context, marker string) (*exec.Cmd, error) {
	if err := loopback.CheckFree(p.addr); err != nil {
		return nil, err
	}
	controller := p.addr
	for controller.Port() == p.addr.Port() {
		var err error
		if controller, err = loopback.Resolve("", 0); err != nil {
			return nil, err
		}
	}
	// Paths are relative to the folder, because Kafka would split its name at a comma.
	const properties = "server.properties"
	configure := func(data string) error {
		return writeProperties(filepath.Join(p.dir, properties), p.settings, kafkaPlacement(p.addr, controller, data))
	}

	fmt.Fprintf(p.progress, "Starting Kafka on %s\n", p.addr)
	err := atomicdir.Ensure(filepath.Join(p.dir, "data"), func(draft string) error {
		if err := configure(filepath.Base(draft)); err != nil {
			return err
		}
		format := p.tool(ctx, "kafka.tools.StorageTool", "format", "--config", properties, "--cluster-id="+newClusterID())
		format.Dir = p.dir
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
	ignoringInterrupts := []string{"-c", `trap "" INT; exec "$0" "$@"`, p.dist.Java}
	broker := exec.Command("/bin/sh", slices.Concat(ignoringInterrupts, p.dist.Flags(), []string{"-Xms256m", "-Xmx768m", "-D" + marker, "kafka.Kafka", properties})...)
	broker.Dir = p.dir
	return broker, nil
}

// Ready uses both coordinators. Kafka makes and loads their topics on first
// use, and the caller's first transaction or group should not wait for that.
func (p *kafkaProgram) Ready(ctx context.Context, _ string) error {
	const probe = "datasponge-ready"
	client, err := kgo.NewClient(
		kgo.SeedBrokers(p.addr.String()),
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
	identity, err := os.ReadFile(filepath.Join(p.dir, "data", "meta.properties"))
	if err != nil {
		return err
	}
	if !strings.Contains(string(identity), "cluster.id="+cluster.Cluster+"\n") {
		return fmt.Errorf("another Kafka answers on %s", p.addr)
	}

	if _, err := admin.FetchOffsets(ctx, probe); err != nil {
		return err
	}
	_, _, err = client.ProducerID(ctx)
	return err
}

func (p *kafkaProgram) tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	// A tool ends before the optimizing compiler pays for itself.
	flags := append(p.dist.Flags(), "-Xmx256m", "-XX:TieredStopAtLevel=1", class)
	return exec.CommandContext(ctx, p.dist.Java, slices.Concat(flags, args)...)
}

func newClusterID() string {
	id := make([]byte, 16)
	rand.Read(id)
	return base64.RawURLEncoding.EncodeToString(id)
}
