// Package loopback picks and checks the addresses of servers that have no authentication.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
)

// Free ports come from below the range that the system gives to outgoing
// connections, or one of those could take the port while a server restarts.
const firstPort, lastPort = 15000, 32767

// Resolve turns host:port into a loopback address. With port 0 it picks a free
// port, the preferred one if it can. The empty string stands for 127.0.0.1:0.
func Resolve(listen string, preferred uint16) (netip.AddrPort, error) {
	addr, err := parse(listen)
	if err != nil || addr.Port() != 0 {
		return addr, err
	}
	if addr = netip.AddrPortFrom(addr.Addr(), preferred); preferred != 0 && CheckFree(addr) == nil {
		return addr, nil
	}
	for range 100 {
		addr = netip.AddrPortFrom(addr.Addr(), uint16(firstPort+rand.IntN(lastPort-firstPort+1)))
		if err = CheckFree(addr); err == nil {
			return addr, nil
		}
	}
	return netip.AddrPort{}, err
}

// CheckFree reports why a server could not listen on addr.
func CheckFree(addr netip.AddrPort) error {
	listener, err := Listen(addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Listen listens on addr.
func Listen(addr netip.AddrPort) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return nil, fmt.Errorf("%w; stop the program that holds the port, or choose another address", err)
	}
	return listener, nil
}

func parse(listen string) (netip.AddrPort, error) {
	if listen == "" {
		listen = "127.0.0.1:0"
	}
	host, digits, splitErr := net.SplitHostPort(listen)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || portErr != nil {
		return netip.AddrPort{}, fmt.Errorf("%q is not an address to listen on; write host and port, such as 127.0.0.1:9092", listen)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf(
			"%q is not a loopback address, and a local server lets in anyone who can reach it; use 127.0.0.1:%d", listen, port)
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
}
