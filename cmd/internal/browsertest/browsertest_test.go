package browsertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDialogsStopNothingAndAnAlertIsAnError(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><main><h1>%s</h1><button onclick="alert('planted'); onbeforeunload = e => e.preventDefault()">Act</button></main>`, r.URL.Path)
	}))
	defer site.Close()
	tab := Open(t)
	tab.Go(site.URL + "/first")
	tab.Press("Act")
	tab.Go(site.URL + "/second")
	tab.See("h1", "/second")

	tab.log.Lock()
	defer tab.log.Unlock()
	require.Equal(t, []string{"a dialog says planted at " + site.URL + "/first"}, tab.log.errors)
	tab.log.errors = nil
}
