package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/roster"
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
	tenure, err := l.awaitTenure(ctx)
	if err != nil {
		return err
	}
	// A claim counts only while its node stays a member: the others pass over it once they have seen the node gone.
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	defer context.AfterFunc(tenure, func() { lose(errTurnLost) })()
	life, stop := l.control.during(context.Background())
	defer stop()
	defer context.AfterFunc(life, func() { lose(errTurnLost) })()
	if err = l.awaitTurn(ctx, prefix); err == nil {
		if err = tenure.Err(); err != nil {
			return errTurnLost
		}
		err = work(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), errTurnLost) {
		return errTurnLost
	}
	return err
}

func (l *Lake) awaitTenure(ctx context.Context) (tenure context.Context, fault error) {
	l.enlist()
	joining, cancel := context.WithTimeout(ctx, 2*roster.SessionTimeout)
	defer cancel()
	if l.Await(joining, func() (bool, error) { tenure, fault = l.roster.Tenure(); return fault == nil, nil }) != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("node %s cannot take a turn, so ask another: %w", l.Node(), fault))
	}
	return tenure, nil
}

// awaitTurn asks Kafka for the members, since one that has just joined may have claimed before this node heard of it.
func (l *Lake) awaitTurn(ctx context.Context, prefix string) error {
	claimed, err := l.control.put(ctx, struct{}{}, prefix+l.Node())
	if err == nil {
		err = l.control.follower.Sync(ctx)
	}
	for pause := 10 * time.Millisecond; err == nil; pause = min(2*pause, 500*time.Millisecond) {
		claims := l.control.under(prefix)
		var nodes []Node
		nodes, err = l.Nodes(ctx)
		isAhead := func(node Node) bool { return claims[node.Name].revision > 0 && claims[node.Name].revision < claimed }
		if slices.ContainsFunc(nodes, func(node Node) bool { return node.Name == l.Node() }) && !slices.ContainsFunc(nodes, isAhead) {
			return nil
		}
		if !clock.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
	return err
}

// withdraw goes on trying, because a claim that stays holds up every other node.
func (l *Lake) withdraw(key string) {
	for {
		if _, err := l.control.put(l.background, nil, key); err == nil || !clock.Sleep(l.background, time.Second) {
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
