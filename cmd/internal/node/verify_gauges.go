package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

var (
	verifyDiffering = describe("verify_differing_rows", "Rows that the last verify of a table or view found wrong.", "subject")
	verifyFailed    = describe("verify_failed", "1 if the last verify of a table or view could not check all of it.", "subject")
	verifyTime      = describe("verify_last_timestamp_seconds", "When the last verify of a table or view ended.", "subject")
)

// verifyGauges reads the stored checks at each scrape, so that they outlast a restart.
type verifyGauges struct{ service *api.Service }

func (verifyGauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{verifyDiffering, verifyFailed, verifyTime} {
		out <- desc
	}
}

func (g verifyGauges) Collect(out chan<- prometheus.Metric) {
	for _, check := range g.service.Checks() {
		values := map[*prometheus.Desc]float64{verifyDiffering: 0, verifyFailed: 0, verifyTime: float64(check.Time.Unix())}
		for _, difference := range check.Differences {
			values[verifyDiffering] += float64(difference.Count())
		}
		if check.Fault != "" {
			values[verifyFailed] = 1
		}
		for desc, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, check.Subject)
		}
	}
}
