package capture

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count the capture work done on this node.
type Metrics struct {
	Errors  *prometheus.CounterVec
	records *prometheus.CounterVec
	scanned *prometheus.CounterVec
	commits *prometheus.HistogramVec
}

// NewMetrics registers the metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	return &Metrics{
		Errors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "datasponge_source_errors_total", Help: "Failed attempts to capture a source or one of its tables.",
		}, []string{"source"}),
		records: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "datasponge_source_records_total", Help: "Changes committed to the ledger.",
		}, []string{"source", "table"}),
		scanned: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "datasponge_source_scanned_rows_total", Help: "Rows read from a source by scans and polls.",
		}, []string{"source", "table"}),
		commits: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "datasponge_source_batch_seconds", Help: "Time to commit one batch to Kafka.",
		}, []string{"source"}),
	}
}

// Forget drops the series of a source that was removed.
func (m *Metrics) Forget(source string) {
	for _, vector := range []*prometheus.MetricVec{m.Errors.MetricVec, m.records.MetricVec, m.scanned.MetricVec, m.commits.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"source": source})
	}
}
