package broker

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// MaxBatchBytes admits a batch of 32 MB with its framing.
const MaxBatchBytes = 33 << 20

// Defaults are the properties of a small broker that stands alone.
var Defaults = map[string]string{
	"auto.create.topics.enable": "false",
	"message.max.bytes":         strconv.Itoa(MaxBatchBytes),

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

// Reserved are the properties that would move a broker off loopback or out of its folder.
var Reserved = slices.AppendSeq([]string{"log.dir", "metadata.log.dir"},
	maps.Keys((&Program{ID: 1}).placement(NewQuorum(""), "")))

// placement says where the broker listens and keeps its data. The quorum
// is static because a dynamic one stores the controller's port in that data.
func (p *Program) placement(quorum *Quorum, data string) map[string]string {
	listeners := fmt.Sprintf("PLAINTEXT://%s,CONTROLLER://%s", p.Addr, quorum.Controllers[p.ID-1])
	advertised := fmt.Sprintf("PLAINTEXT://%s", p.Addr)
	protocols := "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for _, listener := range p.Listeners {
		listeners += fmt.Sprintf(",%s://%s", listener.Name, listener.Addr)
		advertised += fmt.Sprintf(",%s://%s", listener.Name, listener.Advertised)
		protocols += fmt.Sprintf(",%s:%s", listener.Name, listener.Protocol)
	}
	var voters []string
	for i, controller := range quorum.Controllers {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, controller))
	}
	return map[string]string{
		"process.roles":                  "broker,controller",
		"node.id":                        strconv.Itoa(p.ID),
		"listeners":                      listeners,
		"advertised.listeners":           advertised,
		"listener.security.protocol.map": protocols,
		"controller.listener.names":      "CONTROLLER",
		"controller.quorum.voters":       strings.Join(voters, ","),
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
