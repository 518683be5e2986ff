package node

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/streams"
)

func topicGauge(lake *streams.Lake) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "datasponge_topic_warnings", Help: "Warnings of topics with too few replicas, or with settings that someone changed.",
	}, func() float64 { return float64(len(lake.TopicWarnings(context.Background()))) })
}
