package streams

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A node that wants a turn writes a claim to the control topic. Kafka orders the claims, and the
// earliest of a node that is still a member has the turn.

const claimKeys = "claim/"

var errTurnLost = errors.New("this node lost its place among the lake's nodes meanwhile; run the command again")

// Exclusively runs work once nothing else of that name is running on any node. If this node
// drops out of the lake, the next one's turn comes, and work's context ends.
func (l *Lake) Exclusively(ctx context.Context, name string, work func(context.Context) error) error {
	local, _ := l.localTurns.LoadOrStore(name, make(chan struct{}, 1))
	select {
	case local.(chan struct{}) <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	prefix := claimKeys + name + "/"
	// The next caller on this node uses the same key, and so must wait until it is gone.
	defer func() {
		go func() {
			l.withdraw(prefix + l.Node())
			<-local.(chan struct{})
		}()
	}()
	l.enlist()
	claim, stop := l.control.during(ctx)
	defer stop()
	claimed, err := l.control.put(claim, struct{}{}, prefix+l.Node())
	if err == nil {
		err = l.control.follower.Sync(claim)
	}
	if err == nil {
		err = l.awaitTurn(claim, prefix, claimed)
	}
	if err != nil {
		return err
	}
	// Unlike the claim's, this context keeps the caller's values, which say who is asking.
	caller := ctx
	ctx, lose := context.WithCancelCause(caller)
	context.AfterFunc(claim, func() { lose(context.Cause(caller)) })
	var watching sync.WaitGroup
	defer watching.Wait()
	defer lose(nil)
	watching.Go(func() {
		_ = l.Await(ctx, func() (bool, error) { return l.Membership() != nil, nil })
		lose(errTurnLost)
	})
	if err = work(ctx); err != nil && errors.Is(context.Cause(ctx), errTurnLost) {
		return errTurnLost
	}
	return err
}

// awaitTurn asks Kafka for the members, since one that has just joined may have claimed before this node heard of it.
func (l *Lake) awaitTurn(ctx context.Context, prefix string, claimed int64) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		claims := l.control.under(prefix)
		nodes, err := l.Nodes(ctx)
		if err != nil {
			return err
		}
		if l.Membership() == nil && !slices.ContainsFunc(nodes, func(node Node) bool {
			other := claims[node.Name].revision
			return other > 0 && other < claimed
		}) {
			return nil
		}
		if !kafka.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// withdraw goes on trying, because a claim that stays holds up every other node.
func (l *Lake) withdraw(key string) {
	for {
		if _, err := l.control.put(l.background, nil, key); err == nil || !kafka.Sleep(l.background, time.Second) {
			return
		}
	}
}

// withdrawOldClaims removes those of a node of this name that was killed.
func (l *Lake) withdrawOldClaims(ctx context.Context) error {
	for key := range l.control.under(claimKeys) {
		if path.Base(key) == l.Node() {
			if _, err := l.control.put(ctx, nil, claimKeys+key); err != nil {
				return err
			}
		}
	}
	return nil
}
