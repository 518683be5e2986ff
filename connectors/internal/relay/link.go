// Package relay has what routes and inlets share: their addresses, their bookmarks and their dead letters.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/netguard"
	"github.com/data-sponge/datasponge/streams"
)

// An Address is how a user says where a channel is.
type Address struct {
	streams.Address
	// These come from a definitions file. With a Variable and no Password, the stored one stays.
	Password *string `json:"-"`
	Variable string  `json:"-"`
}

// A Link is an Address as it is stored.
type Link struct {
	streams.Login
	// Variable is what a definitions file called the password. The server never reads it.
	Variable string `json:"variable,omitempty"`
}

// Declared returns what makes the link again, with no password.
func (l Link) Declared() Address {
	address := Address{Address: streams.Address{URL: l.URL}, Variable: l.Variable}
	if l.Password != nil {
		address.PasswordEnv, address.PasswordFile = l.Password.Env, l.Password.File
	}
	return address
}

// Shown leaves out the parameters, which may hold a token.
func (l Link) Shown() string {
	shown, _, _ := strings.Cut(l.URL, "?")
	return shown
}

// Links opens channels for one node.
type Links struct {
	Lake  *streams.Lake
	Guard netguard.Guard
	// Channels are chosen by their schemes, and Local for a kafka:// URL with no host.
	Channels []channel.Channel
	Local    channel.Channel
	bookmarks
}

func isLocal(address *url.URL) bool { return address.Scheme == "kafka" && address.Host == "" }

// ChannelOf returns the channel that a link's URL names.
func (l *Links) ChannelOf(link Link, inward bool) (channel.Channel, *url.URL, error) {
	address, err := url.Parse(link.URL)
	if err != nil || isLocal(address) {
		return l.Local, address, err
	}
	var schemes []string
	for _, c := range l.Channels {
		if inward && c.Receive == nil {
			continue
		}
		if schemes = append(schemes, c.Schemes...); slices.Contains(c.Schemes, address.Scheme) {
			return c, address, nil
		}
	}
	way := map[bool]string{true: "receives from", false: "sends to"}[inward]
	return channel.Channel{}, nil, streams.Refuse("no channel %s %.20s:// URLs; use one of %s", way, address.Scheme, strings.Join(schemes, ", "))
}

// withSlackSecret turns the URL that Slack gives out, whose last part is a secret, into one with a password.
func withSlackSecret(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil || parsed.Scheme != "slack" && parsed.Host != "hooks.slack.com" || strings.Count(parsed.Path, "/") != 4 {
		return address
	}
	cut := strings.LastIndex(parsed.Path, "/")
	parsed.Scheme, parsed.User, parsed.Path = "slack", url.UserPassword("", parsed.Path[cut+1:]), parsed.Path[:cut]
	return parsed.String()
}

// Resolve checks an address, and returns it as it is stored. That is the stored one itself where nothing differs.
// It makes no connection. mayBorrow lets it name files, variables or the Kafka of the server.
func (l *Links) Resolve(ctx context.Context, address Address, stored Link, inward, mayBorrow bool) (link Link, err error) {
	address.URL, link.Variable = withSlackSecret(address.URL), address.Variable
	if link.Login, err = address.Login("channel", l.Lake.Seal); err != nil {
		return link, err
	}
	if address.Password != nil {
		link.Password = new(l.Lake.Seal(*address.Password))
	} else if link.Password == nil && stored.URL == link.URL && stored.Variable == link.Variable && stored.Password != nil && stored.Password.Sealed != nil {
		// An export leaves the password out.
		link.Password = stored.Password
	} else if link.Password == nil && link.Variable != "" {
		return link, streams.Refuse("${%s} is not set; set it in the environment", link.Variable)
	}
	// Whether a password is the stored one is for an admin alone to learn.
	if link.URL == stored.URL && link.Variable == stored.Variable && (link.Password == stored.Password || l.samePassword(link.Password, stored.Password, mayBorrow)) {
		return stored, nil
	}
	c, parsed, err := l.ChannelOf(link, inward)
	if err != nil {
		return link, err
	}
	if err := c.Check(parsed, inward); err != nil {
		return link, streams.Refuse("%w", err)
	}
	borrows := address.PasswordEnv+address.PasswordFile != "" || isLocal(parsed) || slices.ContainsFunc(channel.FileParameters, parsed.Query().Has)
	if borrows && !mayBorrow {
		return link, streams.Refuse("%w may give an address that uses a file, a variable or the Kafka of the server", ErrAdminOnly)
	}
	if isLocal(parsed) {
		if err := l.Lake.CheckOutlet(ctx, strings.TrimPrefix(parsed.Path, "/")); err != nil {
			return link, err
		}
	}
	if _, err = link.Target(l.Lake.Reveal); err != nil {
		return link, streams.Refuse("%w", err)
	}
	return link, nil
}

// ErrAdminOnly is in the refusal of an address that the caller may not give.
var ErrAdminOnly = errors.New("only an admin")

func (l *Links) samePassword(a, b *streams.Secret, mayCompare bool) bool {
	if a == nil || b == nil || a.Env != b.Env || a.File != b.File {
		return false
	} else if a.Sealed == nil {
		return true
	}
	first, firstErr := l.Lake.Reveal(*a)
	second, secondErr := l.Lake.Reveal(*b)
	return mayCompare && cmp.Or(firstErr, secondErr) == nil && first == second
}

// Open reads the password afresh, so that a file that was replaced needs no restart. id is that of the link's owner.
func (l *Links) Open(ctx context.Context, link Link, id string, inward bool) (channel.Channel, channel.Config, error) {
	config := channel.Config{Name: fmt.Sprint("datasponge-", id), Dial: l.Guard.Dialer().DialContext, Transport: l.Guard.Transport}
	c, address, err := l.ChannelOf(link, inward)
	if err == nil && isLocal(address) && !inward {
		_, err = l.Lake.OpenOutlet(ctx, strings.TrimPrefix(address.Path, "/"))
	}
	if err == nil {
		config.URL, err = link.Target(l.Lake.Reveal)
	}
	return c, config, err
}
