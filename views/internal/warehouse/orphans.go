package warehouse

import (
	"context"
	"slices"
	"time"
)

// These count looks.
const (
	// joinLooks spares the sessions of a node that has only just started, and is not in the lake yet.
	joinLooks = 5
	// cutOffLooks is how long a node of the lake may run no statement. Its sentry runs one at
	// each look, so by then it is cut off from the warehouse, and has given its sessions up.
	cutOffLooks = 10
)

// verdictLife is how long after the listing a session may be ended. The server checks that, so a node
// that freezes on the way ends nothing when it wakes, and the owner may be back.
const verdictLife = 2 * answerTime

// endOrphans ends the lake's sessions that nobody will go on with, and so frees their locks. Postgres never
// would: its time limits do not cover a COPY or a pipeline that waits for its client.
//
// It is always safe for the data. Rows and offsets commit together, and the transaction is rolled back.
func (s *sentry) endOrphans(ctx context.Context, backends []backend) {
	var orphans []string
	others := map[string][]backend{}
	for _, b := range backends {
		name, run, ours := s.node.ownerOf(b.Tag)
		_, open := s.node.open.Load(b.Tag)
		switch {
		case !ours || open:
		case name != s.node.name:
			others[name] = append(others[name], b)
		// A run that is younger than ours has replaced us.
		case run == s.node.run || b.Age > time.Since(s.node.started):
			orphans = append(orphans, b.Tag)
		}
	}
	if orphans = append(orphans, s.leftBehind(ctx, others)...); len(orphans) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	// The next look tries again.
	if _, err := s.conn.Exec(ctx, fixed("session_end"), orphans, backends[0].Seen.Add(verdictLife)); err != nil {
		s.hangUp()
	}
}

// leftBehind returns the tags of those sessions of other nodes whose owner is gone. Only a node that is in the lake may judge.
func (s *sentry) leftBehind(ctx context.Context, others map[string][]backend) (tags []string) {
	wasAbsent := s.absent
	if s.absent = map[string]bool{}; len(others) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	names, err := s.node.members(ctx)
	members := mapped(names, nodeTag)
	if err != nil || !slices.Contains(members, s.node.name) {
		return nil
	}
	for name, backends := range others {
		heard := slices.ContainsFunc(backends, func(b backend) bool { return b.Quiet < cutOffLooks*s.node.pace })
		s.absent[name] = !heard || !slices.Contains(members, name)
		for _, b := range backends {
			if s.absent[name] && wasAbsent[name] && b.Age > joinLooks*s.node.pace {
				tags = append(tags, b.Tag)
			}
		}
	}
	return tags
}
