package names

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A Processor names what one version of a Go processor has in Kafka.
type Processor struct {
	// Source is its name among the sources, which no user's source can have.
	Source string
	stem   string
}

// Processor returns the names of one version of a Go processor.
func (n Namer) Processor(view string, version int) Processor {
	source := fmt.Sprintf("%s-v%d", escape(view, "_"), version)
	stem := n.join(ownTopics, "processors", source)
	// What follows the stem must never be cut, or Owns could not tell.
	if len(stem) > maxTopicLength-32 {
		stem = fmt.Sprintf("%s.%x", ownTopics, sha256.Sum256([]byte(stem)))
	}
	return Processor{source, stem + "."}
}

// Topic names one of a generation's topics.
func (p Processor) Topic(generation, role string) string { return p.stem + generation + "." + role }

// Owns reports whether a topic belongs to any of the version's generations.
func (p Processor) Owns(topic string) bool { return strings.HasPrefix(topic, p.stem) }

// Transaction names the transactional id that fences a partition's writers.
func (p Processor) Transaction(partition int) string { return fmt.Sprint(p.stem, partition) }

// Subject stands for the output topic in the registry, through all generations.
func (p Processor) Subject() string { return p.stem + "output" }
