package connectors_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

func openLake(t *testing.T) *streams.Lake {
	lake, err := streams.Open(t.Context(), streams.Config{
		Brokers: []string{deploytest.Kafka(t).Addr()}, Prefix: "lake" + streams.NewID(), Node: "one", Key: strings.Repeat("k", 32),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	t.Cleanup(lake.Close)
	return lake
}

func runManager(t *testing.T, lake *streams.Lake, dir string) (_ *connectors.Manager, stop func()) {
	manager, err := connectors.NewManager(lake, dir, prometheus.NewRegistry())
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { manager.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		require.NoError(t, manager.Close())
	})
	t.Cleanup(stop)
	return manager, stop
}

func TestHungOrLockedSourceHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	direct := deploytest.Database(t)
	run := postgresRunner(t, direct)
	require.NoError(t, run("CREATE TABLE orders (id serial PRIMARY KEY); CREATE TABLE busy (id int)"))
	proxy, proxied := deploytest.ProxyURL(t, direct)
	manager, _ := runManager(t, openLake(t), t.TempDir())
	add := func(name, url, table string) error {
		_, err := manager.Add(ctx, name, connectors.Address{URL: url}, connectors.Options{Mode: "diff", Interval: "200ms", Tables: []string{table}})
		return err
	}
	require.NoError(t, add("sound", direct, "orders"))
	require.NoError(t, add("hung", proxied, "orders"))
	require.NoError(t, add("locked", direct, "busy"))

	lock, err := pgx.Connect(ctx, direct)
	require.NoError(t, err)
	_, err = lock.Exec(ctx, "BEGIN; LOCK busy")
	require.NoError(t, err)
	proxy.Hang()
	late := make(chan error, 1)
	go func() { late <- add("late", proxied+"&connect_timeout=600", "orders") }()
	require.NoError(t, add("fresh", direct, "orders"))
	require.NoError(t, manager.Remove(ctx, "fresh", false, false))

	// The sound source follows from before the others' faults are noticed until after.
	for rows, noticed := int64(1), false; !noticed; rows++ {
		hung, _ := manager.Status("hung")
		noticed = strings.Contains(hung.Fault, "no connection") && manager.Obstacle(map[string][]string{"locked": nil}) != nil
		require.NoError(t, run("INSERT INTO orders DEFAULT VALUES"))
		require.NoError(t, manager.Wait(ctx, map[string][]string{"sound": nil}))
		sound, _ := manager.Status("sound")
		require.Equal(t, rows, sound.Tables[0].Rows)
		time.Sleep(200 * time.Millisecond)
	}
	require.Empty(t, late, "that call was to hang throughout")

	proxy.Cut()
	require.Error(t, <-late)
	proxy.Heal()
	require.NoError(t, lock.Close(ctx))
	require.Eventually(t, func() bool { return manager.Wait(ctx, map[string][]string{"hung": nil, "locked": nil}) == nil }, time.Minute, 100*time.Millisecond)
}
