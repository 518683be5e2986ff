package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	chance "math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/client"
)

var pages = []string{"course", "course", "course", "video", "video", "quiz", "forum", "grades", "help"}

// click sends the clicks of the university's web site as CloudEvents, until stop is closed.
func (t tour) click(ctx context.Context, stop <-chan struct{}) {
	for ticks := time.Tick(2 * trafficPace); ; {
		var batch []map[string]any
		for range 1 + chance.IntN(5) {
			batch = append(batch, map[string]any{
				"specversion": "1.0", "id": rand.Text(), "source": "/web", "type": "edu.fernhollow.click", "time": time.Now(),
				"data": map[string]any{"page": pages[chance.IntN(len(pages))], "student_id": 1 + chance.IntN(600)},
			})
		}
		encoded, _ := json.Marshal(batch) // plain data always encodes
		// Whatever keeps them out shows on the board as a fault.
		_ = client.SendEvents(ctx, t.api, "clicks", encoded)
		select {
		case <-stop:
			return
		case <-ticks:
		}
	}
}

// A helpDesk is the webhook that a route calls when a student opens the help page.
type helpDesk struct {
	url    string
	server *http.Server
	calls  atomic.Int64
}

func openHelpDesk() (*helpDesk, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, err
	}
	desk := &helpDesk{url: "http://" + listener.Addr().String() + "/help-desk"}
	desk.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { desk.calls.Add(1) })}
	go func() { _ = desk.server.Serve(listener) }()
	return desk, nil
}
