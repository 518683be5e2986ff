package chaos

import (
	_ "embed"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed testdata/bank.sql
var bankSchema string

const (
	// These follow from bankSchema.
	total         = 700_000
	firstAccounts = 700
	busyAccounts  = 200

	transferPace = 50 * time.Millisecond
	payrollPace  = 25 * time.Second
)

// A bank writes to the source. It needs no record of its own: the source says what was committed.
type bank struct {
	payrolls chan struct{}
	closing  chan struct{}
	tellers  sync.WaitGroup
}

func (s *suite) openBank() *bank {
	b := &bank{payrolls: make(chan struct{}, 1), closing: make(chan struct{})}
	s.t.Cleanup(b.tellers.Wait)
	teller := func(stream uint64, pace time.Duration, orders <-chan struct{}, next func(*rand.Rand) (string, []any)) {
		random := rand.New(rand.NewPCG(s.seed, stream))
		s.spawn(&b.tellers, func() {
			s.repeat(s.source.URL("postgres"), "write to the source", func(conn *pgx.Conn) (bool, error) {
				select {
				case <-time.After(pace):
				case <-orders:
				case <-s.ctx.Done():
				case <-b.closing:
					return false, nil
				}
				statement, args := next(random)
				_, err := conn.Exec(s.ctx, statement, args...)
				return true, err
			})
		})
	}
	teller(1, transferPace, nil, smallTransfer)
	teller(2, payrollPace, b.payrolls, func(random *rand.Rand) (string, []any) {
		shown := s.views[0].transfers.Load()
		for _, v := range s.views {
			shown = min(shown, v.transfers.Load())
		}
		return "CALL payroll($1, $2)", []any{1 + random.IntN(499), shown}
	})
	return b
}

func smallTransfer(random *rand.Rand) (statement string, args []any) {
	payer, amount := random.IntN(busyAccounts), 1+random.IntN(100)
	switch random.IntN(8) {
	case 0:
		return "CALL transfer($1, nextval('new_accounts'), $2, 'opening')", []any{payer, amount}
	case 1:
		return "CALL close_account($1)", []any{payer}
	}
	return "CALL transfer($1, $2, $3, NULL)", []any{payer, (payer + 1 + random.IntN(busyAccounts-1)) % busyAccounts, amount}
}

// orderPayroll asks for a large transaction now.
func (b *bank) orderPayroll() {
	select {
	case b.payrolls <- struct{}{}:
	default:
	}
}

func (b *bank) close() {
	close(b.closing)
	b.tellers.Wait()
}
