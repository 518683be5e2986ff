package deploy

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxBatchBytes admits a batch of 32 MB with its framing.
const maxBatchBytes = 33 << 20

var kafkaDefaults = map[string]string{
	"auto.create.topics.enable": "false",
	"message.max.bytes":         strconv.Itoa(maxBatchBytes),

	// One broker gains nothing from spreading its own topics, and would load 50 partitions of each.
	"offsets.topic.num.partitions":                     "1",
	"offsets.topic.replication.factor":                 "1",
	"transaction.state.log.num.partitions":             "1",
	"transaction.state.log.replication.factor":         "1",
	"transaction.state.log.min.isr":                    "1",
	"share.coordinator.state.topic.num.partitions":     "1",
	"share.coordinator.state.topic.replication.factor": "1",
	"share.coordinator.state.topic.min.isr":            "1",

	"group.initial.rebalance.delay.ms":   "0",
	"group.min.session.timeout.ms":       "500",
	"group.coordinator.append.linger.ms": "0",
	// An abandoned transaction holds up every read-committed consumer until it is aborted.
	"transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",

	// The broker starts and stops on a heartbeat. After a kill it must first wait out its old session.
	"broker.heartbeat.interval.ms": "500",
	"broker.session.timeout.ms":    "4000",

	// The default would take 128 MB of the heap. This holds 1.2 million keys a pass.
	"log.cleaner.dedupe.buffer.size": strconv.Itoa(32 << 20),
	"num.network.threads":            "2",
	"num.io.threads":                 "4",
	"background.threads":             "2",
}

var kafkaReserved = slices.AppendSeq([]string{"log.dir", "metadata.log.dir"},
	maps.Keys(kafkaPlacement(netip.AddrPort{}, netip.AddrPort{}, "")))

// kafkaPlacement says where the broker listens and keeps its data. The quorum
// is static because a dynamic one stores the controller's port in that data.
func kafkaPlacement(broker, controller netip.AddrPort, data string) map[string]string {
	return map[string]string{
		"process.roles":                  "broker,controller",
		"node.id":                        "1",
		"listeners":                      fmt.Sprintf("PLAINTEXT://%s,CONTROLLER://%s", broker, controller),
		"advertised.listeners":           fmt.Sprintf("PLAINTEXT://%s", broker),
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"controller.listener.names":      "CONTROLLER",
		"controller.quorum.voters":       fmt.Sprintf("1@%s", controller),
		"log.dirs":                       data,
	}
}

// writeProperties writes a Java properties file. Later layers win.
func writeProperties(path string, layers ...map[string]string) error {
	var text strings.Builder
	text.WriteString("# Written anew at every start.\n")
	for _, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			fmt.Fprintf(&text, "%s=%s\n", escapeProperty(name), escapeProperty(layer[name]))
		}
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

func escapeProperty(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= ' ' || unit > '~' || unit == '\\' || unit == '=' {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		} else {
			escaped.WriteByte(byte(unit))
		}
	}
	return escaped.String()
}
