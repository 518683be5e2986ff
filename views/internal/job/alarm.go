package job

import "sync"

// An Alarm has every version on a node check that the warehouse still has it. The zero value is ready.
type Alarm struct {
	mu     sync.Mutex
	raised chan struct{}
}

// Raise wakes the versions.
func (a *Alarm) Raise() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.raised != nil {
		close(a.raised)
		a.raised = nil
	}
}

// next returns a channel that closes at the next Raise.
func (a *Alarm) next() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.raised == nil {
		a.raised = make(chan struct{})
	}
	return a.raised
}
