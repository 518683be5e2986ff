package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgressBar starts a bar on standard error.
func newProgressBar() (show func(doing string, share float64), erase func()) {
	const steps = 1000
	bar := progressbar.NewOptions(steps+1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(30), progressbar.OptionSetPredictTime(false))
	return func(doing string, share float64) {
		bar.Describe(printable(doing, ""))
		_ = bar.Set(max(1, int(min(share, 1)*steps)))
	}, func() { _ = bar.Clear() }
}

// showProgress keeps a bar with ask's answers on standard error, if that is a terminal, until stop is called.
func showProgress(ctx context.Context, ask func(context.Context) (doing string, share float64, err error)) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		show, erase := newProgressBar()
		defer erase()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(300 * time.Millisecond):
			}
			if doing, share, err := ask(ctx); err == nil {
				show(doing, share)
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}
