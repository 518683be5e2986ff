package roster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A Job is work that one node does at a time. Jobs of the same name share a node.
type Job struct{ Kind, Name string }

func (j Job) String() string {
	if j.Kind == j.Name {
		return j.Kind
	}
	return j.Kind + "/" + j.Name
}

// Owner returns the one among nodes that a job belongs to, or "" if there are none.
func Owner(nodes []string, job Job) (owner string) {
	var highest [sha256.Size]byte
	for _, node := range nodes {
		if weight := sha256.Sum256([]byte(node + "\x00" + job.Name)); bytes.Compare(weight[:], highest[:]) > 0 {
			owner, highest = node, weight
		}
	}
	return owner
}

// A Role is what this node is to a job.
type Role int

// The roles.
const (
	// Adrift is a node that is no member, and so cannot know who has the job.
	Adrift Role = iota
	Helping
	Owning
)

// ErrMoved is the cause that ends a role when this node takes another in the same job.
var ErrMoved = errors.New("the job has moved to another node")

// Role returns what this node is to a job now.
func (r *Roster) Role(job Job) Role {
	switch Owner(r.Known(), job) {
	case "":
		return Adrift
	case r.Node:
		return Owning
	}
	return Helping
}

// Play calls play with this node's role in a job, until ctx ends. When the role changes, the context
// of that call ends, and the next call begins once it has returned.
func (r *Roster) Play(ctx context.Context, job Job, play func(context.Context, Role)) {
	r.count(job, 1)
	defer r.count(job, -1)
	for ctx.Err() == nil {
		role := r.Role(job)
		during, end := context.WithCancelCause(ctx)
		go func() {
			if next := r.awaitOther(during, job, role); next == Adrift {
				end(nil)
			} else {
				end(ErrMoved)
			}
		}()
		play(during, role)
		<-during.Done()
	}
}

func (r *Roster) awaitOther(ctx context.Context, job Job, role Role) Role {
	for {
		moved := r.moved.Changed()
		if next := r.Role(job); next != role {
			return next
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return role
		}
	}
}

func (r *Roster) count(job Job, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs[job] += change; r.jobs[job] == 0 {
		delete(r.jobs, job)
	}
}

// Jobs returns every job of the lake, since every node plays some role in each.
func (r *Roster) Jobs() []Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Keys(r.jobs), func(a, b Job) int { return strings.Compare(a.String(), b.String()) })
}
