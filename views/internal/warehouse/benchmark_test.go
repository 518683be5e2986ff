package warehouse

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var benchmarkRows = flag.Int("rows", 1_000_000, "orders in BenchmarkOrders")

const (
	benchmarkCustomers  = 100_000
	benchmarkPartitions = 8
)

// A feed stages generated rows, whose first column is their key.
type feed struct {
	*labView
	batch *Batch
	to    Offsets
}

func (f *feed) add(input, id int, values ...string) {
	row := textRow(append([]string{strconv.Itoa(id)}, values...)...)
	partition := Partition{input, int32(id % benchmarkPartitions)}
	f.batch.Add(input, Record{Partition: partition.Number, Offset: f.to[partition], Key: row[:1], Row: row, Sequence: int64(id)})
	f.to[partition]++
	if f.batch.Bytes() > 4<<20 {
		f.flush()
	}
}

func (f *feed) addOrder(id, salt int) {
	f.add(0, id, strconv.Itoa(1+(id+salt)*7919%benchmarkCustomers), strconv.Itoa((id+salt)%1000)+".50")
}

func (f *feed) flush() {
	require.NoError(f.t, f.w.Stage(f.t.Context(), f.plan, f.state.Generation, f.batch, f.state.Staged, f.to))
	f.state.Staged = maps.Clone(f.to)
	f.batch.Reset()
}

// BenchmarkOrders loads a join, and then times the Apply of batches of random updates.
func BenchmarkOrders(b *testing.B) {
	const join = " FROM src.orders o JOIN src.customers c ON c.id = o.customer"
	for _, c := range []struct{ name, sql string }{
		{"grouped", "SELECT region, count(*), sum(amount)" + join + " GROUP BY region"},
		{"rows", "SELECT o.id, region, amount" + join},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := newLab(b, `CREATE TABLE customers (id integer PRIMARY KEY, region integer);
				CREATE TABLE orders (id integer PRIMARY KEY, customer integer, amount numeric(12, 2))`)
			v := l.view(c.name, c.sql)
			f := &feed{labView: v, batch: NewBatch(v.plan), to: Offsets{}}
			started := time.Now()
			for id := 1; id <= *benchmarkRows; id++ {
				f.addOrder(id, 0)
			}
			for id := 1; id <= benchmarkCustomers; id++ {
				f.add(1, id, strconv.Itoa(id%50))
			}
			f.flush()
			staging := time.Since(started)
			_, err := v.tryApply(v.state.Staged)
			require.NoError(b, err)
			loading := time.Since(started) - staging
			for _, size := range []int{10, 1000} {
				b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
					f.applyBatches(b, size)
					b.ReportMetric(staging.Seconds(), "s/staging")
					b.ReportMetric(loading.Seconds(), "s/load")
				})
			}
		})
	}
}

func (f *feed) applyBatches(b *testing.B, size int) {
	for b.Loop() {
		b.StopTimer()
		for range size {
			f.addOrder(1+rand.IntN(*benchmarkRows), rand.IntN(1000))
		}
		f.flush()
		b.StartTimer()
		result, err := f.tryApply(f.state.Staged)
		require.NoError(b, err)
		require.Equal(b, Delta, result.Strategy)
	}
}
