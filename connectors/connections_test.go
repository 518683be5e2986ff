package connectors_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/connectors/internal/postgres"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

// pastSilence outlasts the time after which a dead connection is cut.
const pastSilence = sockets.Silence + 2*time.Second

// uses each get ready, and return what then waits for the source.
var uses = map[string]func(database, connectors.Source) func() error{
	"scan": func(d database, source connectors.Source) func() error { return d.beginScan(source) },
	"log": func(d database, source connectors.Source) func() error {
		log := d.openLog(source, "")
		return func() (err error) {
			for err == nil {
				_, err = log.Read(d.Context())
			}
			return err
		}
	},
	"catalog": func(d database, source connectors.Source) func() error {
		d.items(source)
		return func() error { _, err := source.Tables(d.Context()); return err }
	},
	"poll": func(d database, source connectors.Source) func() error {
		d.items(source)
		return func() error { _, err := source.(connectors.Poller).Moment(d.Context()); return err }
	},
	"guard": func(d database, source connectors.Source) func() error {
		keeper, keeps := source.(connectors.Keeper)
		if !keeps {
			d.Skip("it keeps nothing in the source")
		}
		return func() error { _, err := keeper.Guard(d.Context()); return err }
	},
}

func (d database) behindProxy(t *testing.T) (proxy *deploytest.Proxy, _ database) {
	d.T, d.slot = t, "slot_"+streams.NewID()
	proxy, d.url = deploytest.ProxyURL(t, d.url)
	return proxy, d
}

func TestDeadConnectionsAreCutAndQuietOnesAreNot(t *testing.T) {
	onEachDatabase(t, func(d database) {
		tests := map[string]func(*testing.T){}
		dies := func(name, use string, fault func(*deploytest.Proxy)) {
			tests[name+"/"+use] = func(t *testing.T) {
				proxy, d := d.behindProxy(t)
				source := d.claim()
				wait := uses[use](d, source)
				fault(proxy)
				started := time.Now()
				err := wait()
				require.ErrorContains(t, err, "no connection to the source")
				require.Less(t, time.Since(started), 2*sockets.Silence, "only a statement's own limit ended it")
				t.Log("noticed after", time.Since(started), err)
				proxy.Heal()
				require.Eventually(t, func() bool { _, err := source.Tables(t.Context()); return err == nil }, time.Minute, 100*time.Millisecond)
			}
		}
		for use := range uses {
			dies("hung", use, (*deploytest.Proxy).Hang)
		}
		for _, use := range []string{"scan", "log"} {
			dies("half-open", use, (*deploytest.Proxy).HalfOpen)
			dies("cut", use, (*deploytest.Proxy).Cut)
		}
		tests["slow and paused"] = func(t *testing.T) {
			proxy, d := d.behindProxy(t)
			source := d.claim()
			log, finish := d.openLog(source, ""), d.beginScan(source)
			proxy.Slow(200 * time.Millisecond)
			d.items(source)
			time.Sleep(pastSilence)
			proxy.Heal()
			require.NoError(t, finish())
			d.requireCarries(log)
		}
		tests["close"] = func(t *testing.T) {
			proxy, d := d.behindProxy(t)
			source := d.claim()
			log := d.openLog(source, "")
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			scan, err := source.Scan(ctx, connectors.ScanRequest{Table: d.items(source)})
			require.NoError(t, err)
			_, err = scan.Next(ctx)
			require.NoError(t, err)
			proxy.Hang()
			asking, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err = source.Tables(asking)
			require.Error(t, err)

			started := time.Now()
			stop()
			require.NoError(t, errors.Join(scan.Close(), log.Close(), source.Close()))
			t.Log("closed after", time.Since(started))
			require.Less(t, time.Since(started), sockets.Silence/2, "closing waited for the connections to be found dead")
		}
		atOnce(d.T, tests)
	})
}

func TestSourceThatWorksInSilenceIsNotCut(t *testing.T) {
	t.Parallel()
	// An open transaction delays every new slot on its server.
	server := deploytest.StartPostgres(t, nil)
	d := database{T: t, connector: postgres.Connector, url: server.URL("postgres"), slot: "patient"}
	writer, err := pgx.Connect(t.Context(), d.url)
	require.NoError(t, err)
	_, err = writer.Exec(t.Context(), "BEGIN; SELECT pg_current_xact_id()")
	require.NoError(t, err)
	source := d.claim()
	time.AfterFunc(pastSilence, func() { _ = writer.Close(t.Context()) })
	log, err := source.(connectors.Logger).OpenLog(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, log.Close())
}
