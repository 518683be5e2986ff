package connectors_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestClaimEndsTheLastOwnersSessionsAndNoOthers(t *testing.T) {
	onEachDatabase(t, func(d database) {
		cutOff, otherLake := d, d
		var proxy *deploytest.Proxy
		proxy, cutOff.url = deploytest.ProxyURL(d, d.url)
		otherLake.slot += "_other"
		old := cutOff.claim()
		position := cutOff.openLog(old, "").Start()
		cutOff.beginScan(old)
		proxy.Hang()
		require.Error(d, d.try(d.lock))
		finishVerify, finishOther := d.beginScan(d.open()), otherLake.beginScan(otherLake.claim())

		log := d.openLog(d.claim(), position)
		require.Equal(d, position, log.Start(), "the log goes on where it was")
		require.NoError(d, finishVerify())
		require.NoError(d, finishOther())
		require.Eventually(d, func() bool { return d.try(d.lock) == nil }, 30*time.Second, 10*time.Millisecond)
		d.requireCarries(log)
	})
}

func TestNodeThatFrozeWhileClaimingEndsNothingOfTheNextOwners(t *testing.T) {
	onEachDatabase(t, func(d database) {
		var log connectors.Log
		var finish func() error
		// This one freezes once Kafka has confirmed it, and the next owner starts meanwhile.
		_ = d.open().(connectors.Claimer).Claim(d.Context(), func(context.Context) error {
			owner := d.claim()
			log, finish = d.openLog(owner, ""), d.beginScan(owner)
			return nil
		})
		// This one froze before that.
		fenced := errors.New("fenced")
		require.ErrorIs(d, d.open().(connectors.Claimer).Claim(d.Context(), func(context.Context) error { return fenced }), fenced)
		require.NoError(d, finish())
		d.requireCarries(log)
	})
}

func TestOldOwnerCannotChangeTheSlotOrThePublication(t *testing.T) {
	t.Parallel()
	d := newPostgres(t)
	old, guard := d.claim(), d.open()
	oldLog := d.openLog(old, "")
	log := d.openLog(d.claim(), oldLog.Start())

	// The pool mends itself, so only the claim stands in the way.
	require.Eventually(t, func() bool { _, err := old.Tables(t.Context()); return err == nil }, 30*time.Second, 10*time.Millisecond)
	_, err := oldLog.Follow(t.Context(), nil)
	require.Error(t, err)
	_, err = old.(connectors.Logger).OpenLog(t.Context(), "")
	require.Error(t, err)
	require.Error(t, old.(connectors.Keeper).Release(t.Context()))
	require.NoError(t, guard.(connectors.Shedder).Shed(t.Context()), "a slot within its limit is left alone")
	d.requireCarries(log)
}
