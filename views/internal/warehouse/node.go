package warehouse

import (
	"context"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lookPace is how often a node looks at its lake's sessions in each warehouse.
	lookPace = 2 * time.Second
	// shownName is how much of a node's name fits into the 63 bytes of application_name.
	shownName = 18
)

var unprintable = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// A Node is one run of one of a lake's servers, as its warehouses see it. It names each of its sessions
// datasponge:<lake>:<node>:<run>:<serial>, so that any node can tell whose a session is.
type Node struct {
	lake, name, run string
	started         time.Time
	members         func(context.Context) ([]string, error)
	pace            time.Duration

	serial atomic.Int64
	// open has the tag of each session with an open socket. Two warehouses may turn out to be one database.
	open sync.Map
}

// NewNode starts a run. members returns the names of the nodes that are in the lake now.
func NewNode(lakeID, name string, members func(context.Context) ([]string, error)) *Node {
	return &Node{
		lake: lakeID, name: nodeTag(name), run: strings.ToLower(rand.Text()[:6]),
		started: time.Now(), members: members, pace: lookPace,
	}
}

// nodeTag ends in a hash, so that names which differ only in what is cut or replaced stay apart.
func nodeTag(name string) string {
	shown := unprintable.ReplaceAllString(name, "_")
	return shown[:min(len(shown), shownName)] + "-" + digest(name)[:8]
}

// lakePrefix begins the tag of every session of the lake.
func lakePrefix(lakeID string) string { return "datasponge:" + digest(lakeID)[:8] + ":" }

func (n *Node) nextTag() string {
	return lakePrefix(n.lake) + n.name + ":" + n.run + ":" + strconv.FormatInt(n.serial.Add(1), 36)
}

// ownerOf reads a tag of this lake.
func (n *Node) ownerOf(tag string) (name, run string, ours bool) {
	rest, ours := strings.CutPrefix(tag, lakePrefix(n.lake))
	parts := strings.Split(rest, ":")
	if !ours || len(parts) != 3 {
		return "", "", false
	}
	return parts[0], parts[1], true
}
