package stage

import "sync/atomic"

const (
	// batchBytes bounds a view's memory: one batch fills while another is copied, and then readers block.
	batchBytes = 2 << 20
	// Once a node's batches hold nodeBytes between them, a batch is full at smallBatchBytes.
	// So no view ever waits for memory that another one holds.
	nodeBytes       = 32 << 20
	smallBatchBytes = 64 << 10
)

// A Budget counts the bytes in the batches of a node's stagers. The zero value is ready.
type Budget struct{ held atomic.Int64 }

func (b *Budget) add(bytes int) { b.held.Add(int64(bytes)) }

func (b *Budget) isFull(batch int) bool {
	return batch >= batchBytes || batch >= smallBatchBytes && b.held.Load() >= nodeBytes
}
