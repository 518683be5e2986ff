package node

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/streams"
)

var (
	nodeCount    = describe("nodes", "Nodes that share the lake's work, if Kafka can say.")
	nodeJobs     = describe("node_jobs", "Jobs that this node alone runs.")
	nodeJoined   = describe("node_joined", "1 if this node has its share of the work.")
	nodeWarnings = describe("node_warnings", "Jobs that this node cannot help with, and settings in which it differs from another.")
)

// nodeGauges tell of this node's place among the others.
type nodeGauges struct{ lake *streams.Lake }

func (nodeGauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{nodeCount, nodeJobs, nodeJoined, nodeWarnings} {
		out <- desc
	}
}

func (g nodeGauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	values := map[*prometheus.Desc]int{nodeJobs: 0, nodeJoined: 0, nodeWarnings: 0}
	if g.lake.Membership() == nil {
		values[nodeJoined] = 1
	}
	nodes, err := g.lake.Nodes(ctx)
	if err == nil {
		values[nodeCount] = len(nodes)
	}
	for _, node := range nodes {
		if values[nodeWarnings] += len(node.Warnings); node.Name == g.lake.Node() {
			values[nodeJobs] = len(node.Jobs)
			values[nodeWarnings] += len(node.Troubles)
		}
	}
	for desc, value := range values {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
}
