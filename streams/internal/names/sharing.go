package names

import "strings"

// MaxPrefix is the longest prefix, once escaped, with which every name still starts with it.
// Past that, a Go processor's names are hashed whole, and a prefixed ACL would miss them.
const MaxPrefix = 100

// PrefixFits reports whether the prefix is within MaxPrefix.
func (n Namer) PrefixFits() bool { return len(escape(n.Prefix, "_")) <= MaxPrefix }

// IsBookkeeping reports whether a topic is one of this lake's own, of any kind.
func (n Namer) IsBookkeeping(topic string) bool {
	return strings.HasPrefix(topic, n.join(ownTopics, ""))
}
