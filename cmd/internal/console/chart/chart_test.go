package chart

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyValuesGiveAChartThatAPageMayHold(t *testing.T) {
	values := []*string{nil, new("0"), new("1"), new("-1"), new("0.00000001"), new("123456789012345678901234567890"), new("-9e99"), new("1e308"), new("NaN"), new("Infinity"), new("5e-324")}
	labels := []string{"", "<script>", "a\x00b", strings.Repeat("長", 50)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		chart := Chart{Line: random.IntN(2) == 0, Width: 160 + random.IntN(1000), Height: 100, FontSize: 13, Series: make([]Series, 1+random.IntN(MaxSeries))}
		// Few kinds of value in one chart make those likely in which all are equal, or all are missing.
		some := values[random.IntN(len(values)):]
		some = some[:1+random.IntN(len(some))]
		for range 1 + random.IntN(1+random.IntN(30)) {
			chart.Labels = append(chart.Labels, labels[random.IntN(len(labels))])
			for i := range chart.Series {
				chart.Series[i].Values = append(chart.Series[i].Values, some[random.IntN(len(some))])
			}
		}
		drawn, err := chart.SVG()
		require.NoError(t, err)
		require.Regexp(t, `^<svg viewBox="0 0 \d+ 100">`, drawn)
		require.NotRegexp(t, `style=|<script|NaN`, drawn)
	}
}
