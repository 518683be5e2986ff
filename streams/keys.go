package streams

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams/internal/secret"
)

// The lake's key is the one that its stored passwords are under. Nodes tell each other the ids
// of their keys, so that none stores a password that another cannot open.

// keysInUse returns, by key id, the definitions that have a password under it, such as "source shop".
func (l *Lake) keysInUse() map[string][]string {
	users, entries := map[string][]string{}, l.definitions.under("")
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		for _, found := range secret.Find(entries[key].Value) {
			users[found.KeyID] = slices.Compact(append(users[found.KeyID], strings.Replace(key, "/", " ", 1)))
		}
	}
	return users
}

// keysOf returns the ids of a node's keys, the present one first. It is nil for a node that has not said.
func (l *Lake) keysOf(node Node) []string {
	if node.Name == l.Node() {
		return l.keyring.IDs()
	}
	report, _ := l.nodeBoard().Report(node.Name)
	return report.Keys
}

// otherNodes returns those that are in the lake now, once this node has heard all that they have said.
func (l *Lake) otherNodes(ctx context.Context) ([]Node, error) {
	nodes, err := l.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(nodes, func(node Node) bool { return node.Name == l.Node() }), l.control.follower.Sync(ctx)
}

// shareSecrets puts the passwords that a definition gains under a key that every node has, or refuses.
func (l *Lake) shareSecrets(ctx context.Context, before, after []byte) ([]byte, error) {
	had, own := secret.Find(before), l.keyring.IDs()
	gained := func(s secret.Secret) bool {
		return !slices.ContainsFunc(had, func(old secret.Secret) bool { return bytes.Equal(old.Sealed, s.Sealed) })
	}
	if !slices.ContainsFunc(secret.Find(after), gained) {
		return after, nil
	}
	inUse := l.keysInUse()
	// Giving a password again is the way back from a lost key.
	if !slices.ContainsFunc(had, func(old secret.Secret) bool { return !slices.Contains(own, old.KeyID) }) {
		if err := l.refuseForeignKey(inUse); err != nil {
			return nil, err
		}
	}
	shared, err := l.sharedKeys(ctx)
	if err != nil {
		return nil, err
	}
	// A new key is not used before the rotation, so that until then any node can go back to the old one alone.
	id := shared[max(0, slices.IndexFunc(shared, func(id string) bool { return inUse[id] != nil }))]
	return secret.Replace(after, func(s secret.Secret) secret.Secret {
		if !gained(s) {
			return s
		}
		return l.keyring.Reseal(s, id)
	})
}

func (l *Lake) refuseForeignKey(inUse map[string][]string) error {
	own := l.keyring.IDs()
	for _, id := range slices.Sorted(maps.Keys(inUse)) {
		if !slices.Contains(own, id) {
			return Refuse("node %s has key %s, and not the lake's key %s; set its DATASPONGE_KEY to the lake's or add that to DATASPONGE_OLD_KEYS, "+
				"or if it is lost, first give the passwords of these again: %s", l.Node(), own[0], id, strings.Join(inUse[id], ", "))
		}
	}
	return nil
}

// sharedKeys returns those of this node's keys that every other node has. There is at least one.
func (l *Lake) sharedKeys(ctx context.Context) ([]string, error) {
	others, err := l.otherNodes(ctx)
	if err != nil {
		return nil, err
	}
	shared := l.keyring.IDs()
	for _, node := range others {
		theirs := l.keysOf(node)
		if theirs == nil {
			continue
		}
		if shared = slices.DeleteFunc(shared, func(id string) bool { return !slices.Contains(theirs, id) }); len(shared) == 0 {
			return nil, Refuse("node %s could not open this password, since it has key %s and node %s has key %s; "+
				"give every node the same DATASPONGE_KEY, or name the password with --password-env or --password-file", node.Name, theirs[0], l.Node(), l.keyring.IDs()[0])
		}
	}
	return shared, nil
}

// KeyWarnings says which of the nodes cannot open stored passwords, and whether a rotation is still to be run.
func (l *Lake) KeyWarnings(nodes []Node) (warnings []string) {
	inUse, own := l.keysInUse(), l.keyring.IDs()
	for _, id := range slices.Sorted(maps.Keys(inUse)) {
		for _, node := range nodes {
			if keys := l.keysOf(node); keys != nil && !slices.Contains(keys, id) {
				warnings = append(warnings, fmt.Sprintf("node %s lacks key %s, and so cannot open the password of %s; set its DATASPONGE_KEY to that key, or add it to DATASPONGE_OLD_KEYS",
					node.Name, id, strings.Join(inUse[id], ", ")))
			}
		}
		if slices.Contains(own[1:], id) {
			warnings = append(warnings, fmt.Sprintf("stored passwords are still under the old key %s; once every node has the new one, run `datasponge key rotate`", id))
		}
	}
	return warnings
}

// A Secret says where a password is, or holds it encrypted under the lake's key.
type Secret = secret.Secret

// Seal encrypts a password. A Store takes the result only under a key that every node has.
func (l *Lake) Seal(password string) Secret { return l.keyring.Seal(password) }

// Reveal returns the password that a secret holds or points at.
func (l *Lake) Reveal(s Secret) (string, error) { return l.keyring.Reveal(s) }
