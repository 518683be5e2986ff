package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var crossOrigin = http.NewCrossOriginProtection()

// CheckOrigin keeps a web page from using the server through its visitor's browser.
//
// Without a token nothing else stands in its way, not even for reading: a page can have its own name
// resolve to 127.0.0.1. So Host must then be a loopback name, or ownHost, the one that the server was given.
func (g *Gate) CheckOrigin(r *http.Request, ownHost string) error {
	refuse := func(message string) error {
		return g.deny(reasonOrigin, &Denial{Status: http.StatusForbidden, Message: message})
	}
	const foreignPage = "the request comes from a web page of another site; send it from this server's own pages, or with no Origin header"
	if crossOrigin.Check(r) != nil {
		return refuse(foreignPage)
	}
	if !g.isOpen() {
		return nil
	}
	if host := (&url.URL{Host: r.Host}).Hostname(); !IsLoopback(host) && !strings.EqualFold(host, ownHost) {
		return refuse("this server has no token, so it answers only to the host names localhost, 127.0.0.1 and [::1]; use one of them, or start it with DATASPONGE_TOKEN")
	}
	for _, origin := range r.Header.Values("Origin") {
		if parsed, err := url.Parse(origin); err != nil || !strings.EqualFold(parsed.Host, r.Host) {
			return refuse(foreignPage)
		}
	}
	return nil
}

// IsLoopback reports whether a host, given without a port, can only be this machine. It asks no resolver.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
