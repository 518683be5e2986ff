package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestUndecodableRecordHoldsItsViewUntilSetAside(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(genuine *kgo.Record) (key, value []byte){
		"garbage key":    func(*kgo.Record) ([]byte, []byte) { return []byte("garbage"), []byte("garbage") },
		"garbage value":  func(r *kgo.Record) ([]byte, []byte) { return r.Key, slices.Concat(r.Value[:5], []byte("garbage")) },
		"unknown schema": func(r *kgo.Record) ([]byte, []byte) { return r.Key, slices.Concat([]byte{0, 0, 0, 9, 9}, r.Value[5:]) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, forgetfulLake(t))
			records := readTopic(t, s.Lake, s.topic())
			genuine, other := records[0], records[1]
			bad := &kgo.Record{Topic: s.topic(), Partition: genuine.Partition}
			bad.Key, bad.Value = spoil(genuine)
			produce(t, s.Lake, bad)

			last := s.Warehouse.Rows("TABLE views.sales")
			place := fmt.Sprintf("topic %s, partition %d, offset %d", bad.Topic, bad.Partition, bad.Offset)
			awaitFault(t, s.Lake, "views.sales_v1", place)
			s.source.Exec("INSERT INTO orders SELECT g, 'later', 1 FROM generate_series(100, 120) AS g")
			refusal := s.Fails("wait", "--timeout", laketest.Patience.String())
			require.Contains(t, refusal, place)
			require.Contains(t, s.Run("verify", "shop").Stdout, place)
			require.Equal(t, last, s.Warehouse.Rows("TABLE views.sales"))
			require.Contains(t, s.Fails("record", "set-aside", bad.Topic, fmt.Sprint(other.Partition), fmt.Sprint(other.Offset)), "can be read")

			_, cure, _ := strings.Cut(refusal, "`datasponge ")
			cure, _, _ = strings.Cut(cure, "`")
			s.OK(strings.Fields(cure)...)
			s.requireCurrent()
			s.OK("status", "--check")
			require.Contains(t, s.OK("record", "list"), bad.Topic)

			// The bad record may now be all that is left of a row, unless the reconcile wrote it again.
			compact(t, s.Lake, s.topic(), func(t require.TestingT, records []*kgo.Record) {
				keys := map[string]bool{}
				for _, record := range records {
					keys[string(record.Key)] = true
				}
				require.Len(t, keys, len(records))
			})
			s.OK("verify")
			s.OK("view", "rebuild", "sales")
			s.requireCurrent()
			s.Stop(syscall.SIGTERM)
			require.NoError(t, os.RemoveAll(s.Data))
			s.Start()
			s.requireFollows()
		})
	}
}
