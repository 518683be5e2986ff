package streams

import (
	"context"
	"fmt"
	"maps"
	"sync"
)

// A nodeReport is what a node tells the others of itself.
type nodeReport struct {
	Version string `json:"version,omitempty"`
	Archive string `json:"archive,omitempty"`
	// Keys has the ids of its keys, the present one first.
	Keys []string `json:"keys,omitempty"`
	// Troubles says, by job, why the node cannot help with it.
	Troubles map[string]string `json:"troubles,omitempty"`
}

// A selfReport publishes this node's report.
type selfReport struct {
	start    sync.Once
	reporter *Reporter[nodeReport]
	stop     func()

	mu     sync.Mutex
	report nodeReport
}

func (l *Lake) nodeBoard() Board[nodeReport] { return NewBoard[nodeReport](l, "node") }

// enlist makes this node one of those that share the work.
func (l *Lake) enlist() {
	l.self.start.Do(func() {
		ctx, cancel := context.WithCancel(l.background)
		var publishing sync.WaitGroup
		l.self.reporter, l.self.stop = l.nodeBoard().newReporter(l.Node()), func() { cancel(); publishing.Wait() }
		publishing.Go(func() { l.self.reporter.publish(ctx) })
		l.self.report.Version, l.self.report.Keys = l.config.Version, l.keyring.IDs()
		if l.archive.address != nil {
			l.self.report.Archive = l.archive.address.String()
		}
		l.self.reporter.Report(l.self.report)
		l.roster.Join()
	})
}

// noteTrouble takes nil for a trouble that is over.
func (l *Lake) noteTrouble(job string, trouble error) {
	l.self.mu.Lock()
	defer l.self.mu.Unlock()
	if trouble == nil && l.self.report.Troubles[job] == "" {
		return
	}
	troubles := map[string]string{}
	maps.Copy(troubles, l.self.report.Troubles)
	if delete(troubles, job); trouble != nil {
		troubles[job] = trouble.Error()
	}
	l.self.report.Troubles = troubles
	l.self.reporter.Report(l.self.report)
}

// describeNode adds what a node has said of itself.
func (l *Lake) describeNode(node *Node) {
	report, found := l.nodeBoard().Report(node.Name)
	own, known := l.nodeBoard().Report(l.Node())
	node.Version = report.Version
	if found && known && report.Archive != own.Archive {
		node.Warnings = append(node.Warnings, fmt.Sprintf("its --archive is %q and that of node %s is %q, so the archive is written only while its job is on the right node; give all nodes the same",
			report.Archive, l.Node(), own.Archive))
	}
	if len(report.Troubles) > 0 {
		node.Troubles = report.Troubles
	}
}
