// Package names makes every name that a lake uses in Kafka and in a source server.
//
// These names are stored formats: changing one strands what users have.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	maxTopicLength = 249
	// Postgres cuts identifiers here, slot names included.
	maxSlotLength = 63
	ownTopics     = "_datasponge"
)

// A Namer names things for one lake.
type Namer struct {
	// Prefix lets several lakes share a Kafka cluster. It may be empty.
	Prefix string
}

// Table names a ledger topic.
func (n Namer) Table(source, schema, table string) string {
	return n.join(escape(source, "_"), escape(schema, "_"), escape(table, "_"))
}

// SpareTable names a ledger topic whose first name Kafka refused. Kafka takes "." and "_"
// for the same character, so a_b.c cannot stand beside a.b_c.
func (n Namer) SpareTable(source, schema, table string) string {
	return n.join(escape(source, ""), escape(schema, ""), escape(table, ""))
}

// IsTableOf reports whether a topic has the name of one of a source's tables.
func (n Namer) IsTableOf(source, topic string) bool { return n.isTableUnder(topic, source) }

// IsTableIn is IsTableOf for the tables of one schema.
func (n Namer) IsTableIn(source, schema, topic string) bool {
	return n.isTableUnder(topic, source, schema)
}

func (n Namer) isTableUnder(topic string, parts ...string) bool {
	for _, keep := range []string{"_", ""} {
		escaped := make([]string, len(parts))
		for i, part := range parts {
			escaped[i] = escape(part, keep)
		}
		// A name with more parts is another lake's, whose prefix is this source's name. One with fewer was cut.
		if rest, under := strings.CutPrefix(topic, n.join(escaped...)+"."); under && len(parts)+strings.Count(rest, ".") < 3 {
			return true
		}
	}
	return false
}

// IsCheckpoints reports whether a topic has any source's checkpoints.
func (n Namer) IsCheckpoints(topic string) bool { return strings.HasPrefix(topic, n.Checkpoints("")) }

// Definitions names the topic of sources, views and the lake's own settings.
func (n Namer) Definitions() string { return n.join(ownTopics, "definitions") }

// Schemas names the registry's topic.
func (n Namer) Schemas() string { return n.join(ownTopics, "schemas") }

// Control names the topic on which jobs are asked and report.
func (n Namer) Control() string { return n.join(ownTopics, "control") }

// Nodes names the consumer group whose members are the lake's nodes.
func (n Namer) Nodes() string { return n.join(ownTopics, "nodes") }

// Checkpoints names a source's checkpoint topic. Each source has its own, because one
// open transaction hides all later records of a partition from committed readers.
func (n Namer) Checkpoints(source string) string {
	return n.join(ownTopics, "checkpoints", escape(source, "_"))
}

// Transaction names the transactional id that fences a source's writers.
func (n Namer) Transaction(source string) string {
	return n.join(ownTopics, "capture", escape(source, "_"))
}

// Group names the consumer group of one version of a view.
func (n Namer) Group(view string, version int) string {
	return n.join(fmt.Sprintf("%s-v%d", escape(view, "_"), version))
}

// Folder names a table's folder in the archive.
func Folder(table string) string {
	folder := escape(table, "_.")
	if strings.HasPrefix(folder, ".") || strings.HasSuffix(folder, ".") {
		folder = escape(table, "_")
	}
	return shorten(folder, "--", maxTopicLength)
}

// Slot names a source's replication slot and publication. Slots are server-wide,
// so the name carries the lake's id.
func Slot(lakeID, source string) string {
	return shorten("datasponge_"+lakeID+"_"+source, "_", maxSlotLength)
}

func (n Namer) join(parts ...string) string {
	name := strings.Join(parts, ".")
	if n.Prefix != "" {
		name = escape(n.Prefix, "_") + "." + name
	}
	return shorten(name, "--", maxTopicLength)
}

func shorten(name, separator string, limit int) string {
	if len(name) <= limit {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := separator + hex.EncodeToString(digest[:6])
	return name[:limit-len(suffix)] + suffix
}

// escape writes each byte that is no letter, digit or one of keep as "-" and two hex digits.
func escape(part, keep string) string {
	var out strings.Builder
	for _, b := range []byte(part) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte(keep, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "-%02x", b)
		}
	}
	return out.String()
}
