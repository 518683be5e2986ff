package deploytest

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"
)

const wireToxicName = "wire"

func init() { toxics.Register(wireToxicName, new(wireToxic)) }

// A wire is the condition of all the connections through one proxy.
type wire struct {
	latency atomic.Int64

	mu  sync.Mutex
	now generation
}

// A generation is the connections that become half-open together.
type generation struct {
	abandoned *atomic.Bool
	released  chan struct{} // closed once the proxy has closed them
}

func newWire() *wire { return &wire{now: generation{new(atomic.Bool), make(chan struct{})}} }

func (w *wire) abandon(newOnesToo bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wasHanging := w.now.abandoned.Swap(true); !wasHanging && !newOnesToo {
		w.now.abandoned = new(atomic.Bool)
	}
}

func (w *wire) admit() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.now.abandoned.Load() {
		w.now.abandoned = new(atomic.Bool)
	}
}

func (w *wire) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.now.released)
	w.now.released = make(chan struct{})
}

// wireToxic carries one direction of each connection. Toxiproxy's own "timeout" would not do:
// it passes a close on, takes new connections too, and closes them all when it is removed.
type wireToxic struct{ wire *wire }

func (*wireToxic) GetBufferSize() int { return 256 }

func (x *wireToxic) NewState() any {
	x.wire.mu.Lock()
	defer x.wire.mu.Unlock()
	return x.wire.now
}

// Pipe needs no way to be interrupted, for the toxic is never changed or removed.
func (x *wireToxic) Pipe(stub *toxics.ToxicStub) {
	born := stub.State.(generation)
	defer stub.Close()
	for chunk := range stub.Input {
		time.Sleep(time.Until(chunk.Timestamp.Add(time.Duration(x.wire.latency.Load()))))
		if born.abandoned.Load() {
			continue
		}
		select {
		case stub.Output <- chunk:
		case <-born.released:
		}
	}
	if born.abandoned.Load() {
		<-born.released
	}
}
