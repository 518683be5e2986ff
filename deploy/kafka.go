package deploy

import (
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/data-sponge/datasponge/deploy/internal/broker"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/kafkadist"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
)

// KafkaOptions configure StartKafka. Only Dir is required.
type KafkaOptions struct {
	// Dir holds the broker's data and log. It is made if it is missing.
	Dir string
	// Listen is a loopback host:port. Empty means a free port.
	// It may differ from one StartKafka to the next.
	Listen string
	// Settings are broker properties, which override ours.
	Settings map[string]string
	// Progress gets a line before each slow step.
	Progress io.Writer
}

// Kafka is one Apache Kafka broker that is its own KRaft controller.
type Kafka struct {
	program *broker.Program
	server  *child.Server
}

// StartKafka returns once transactional producers and consumer groups can work.
//
// It needs Java 17 or newer. It runs the Kafka 4 in KAFKA_HOME if that is set,
// and otherwise has Maven fetch one into the user's cache, once.
func StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	program, err := newKafkaProgram(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("start Kafka: %w", err)
	}
	k := &Kafka{program: program, server: program.Server()}
	if err := k.Start(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

func newKafkaProgram(ctx context.Context, options KafkaOptions) (*broker.Program, error) {
	p := &broker.Program{ID: 1, JavaFlags: []string{"-Xms256m", "-Xmx768m"}, Progress: orDiscard(options.Progress)}
	var err error
	if p.Dir, err = absoluteDir(options.Dir); err != nil {
		return nil, err
	}
	if p.Addr, err = loopback.Resolve(options.Listen, 0); err != nil {
		return nil, err
	}
	if p.Settings, err = mergeSettings(broker.Defaults, options.Settings, broker.Reserved); err != nil {
		return nil, err
	}
	if p.Dist, err = kafkadist.Find(ctx, p.Progress); err != nil {
		return nil, err
	}
	return p, nil
}

// Addr is the host:port for clients.
func (k *Kafka) Addr() string { return k.program.Addr.String() }

// Start starts a broker that was stopped or has died, with the same address and data.
// It does nothing to one that is running.
func (k *Kafka) Start(ctx context.Context) error { return k.server.Start(ctx) }

// Stop ends the broker within about five seconds. It may have ended already.
func (k *Kafka) Stop() error { return k.server.Stop() }

// Done is closed when the present process exits, by Stop or otherwise.
// After Start, ask for it again.
func (k *Kafka) Done() <-chan struct{} { return k.server.Done() }

// Tool returns a command that runs one of Kafka's own tools, such as
// org.apache.kafka.tools.consumer.group.ConsumerGroupCommand.
// It adds no arguments, so pass "--bootstrap-server" and Addr.
func (k *Kafka) Tool(ctx context.Context, class string, args ...string) *exec.Cmd {
	return k.program.Tool(ctx, class, args...)
}
