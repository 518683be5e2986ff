package console

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

const boxesOfALane = 24

// A flow is boxes in lanes, from left to right. The browser lays them out, and flow.js draws the lines.
type flow []lane

type lane struct {
	// Empty is said where it has no boxes, and Address lists those that it has no room for.
	Title, Empty, Address string
	Boxes                 []box
}

type box struct {
	ID, Title, Address, State string
	Facts                     []string
	// From has the IDs of the boxes that feed it, and Flowing says that changes come out of it.
	From    []string
	Flowing bool
	// Gap is set where it is no box, but room for a line to cross the lane.
	Gap bool
}

// boxID can stand in a list that is split at spaces, whatever the name.
func boxID(kind, name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", kind, sum[:8])
}

// facts leaves out those that are not known.
func facts(all ...string) []string {
	return slices.DeleteFunc(all, func(fact string) bool { return fact == "" })
}

// arrange works from the right, so that a lane with too many boxes keeps those that feed what is shown.
func (f flow) arrange() {
	standIns, feeds := map[string]string{}, map[string]bool{}
	for at := len(f) - 1; at >= 0; at-- {
		f[at].fold(feeds, standIns)
	}
	f.untangle(standIns)
}

// fold keeps the boxes that matter most, in their order, and lets one more stand in for the rest.
func (l *lane) fold(feeds map[string]bool, standIns map[string]string) {
	rank := func(b box) int {
		rank := map[string]int{"bad": 6, "warn": 4, "busy": 2}[tone(b.State)]
		if feeds[b.ID] {
			rank++
		}
		return rank
	}
	ranked := slices.Clone(l.Boxes)
	slices.SortStableFunc(ranked, func(a, b box) int { return rank(b) - rank(a) })
	rest := box{ID: boxID("more", l.Title), Title: fmt.Sprintf("%d more", len(ranked)-boxesOfALane), Address: l.Address}
	for i, b := range ranked {
		if i >= boxesOfALane {
			standIns[b.ID], rest.From, rest.Flowing = rest.ID, append(rest.From, b.From...), rest.Flowing || b.Flowing
			continue
		}
		for _, id := range b.From {
			feeds[id] = true
		}
	}
	if len(ranked) > boxesOfALane {
		l.Boxes = append(slices.DeleteFunc(l.Boxes, func(b box) bool { return standIns[b.ID] != "" }), rest)
	}
}

// untangle leads lines to the boxes that stand in for others, and through gaps where they cross a lane.
// It then puts each box level with the mean of those that feed it, so that few lines cross.
func (f flow) untangle(standIns map[string]string) {
	shown, laneOf := map[string]box{}, map[string]int{}
	for at, lane := range f {
		for i := range lane.Boxes {
			b := &lane.Boxes[i]
			for j, id := range b.From {
				id = cmp.Or(standIns[id], id)
				if b.From[j] = id; laneOf[id] < at-1 {
					if b.From[j] = "gap-" + id; shown[b.From[j]].ID == "" {
						shown[b.From[j]] = box{ID: b.From[j], From: []string{id}, Flowing: shown[id].Flowing, Gap: true}
						f[at-1].Boxes = append(f[at-1].Boxes, shown[b.From[j]])
					}
				}
			}
			slices.Sort(b.From)
			b.From = slices.Compact(b.From)
			shown[b.ID], laneOf[b.ID] = *b, at
		}
	}
	heights := map[string]float64{}
	for _, lane := range f {
		level := map[string]float64{}
		for _, b := range lane.Boxes {
			for _, id := range b.From {
				level[b.ID] += heights[id] / float64(len(b.From))
			}
		}
		slices.SortStableFunc(lane.Boxes, func(a, b box) int { return cmp.Compare(level[a.ID], level[b.ID]) })
		for i, b := range lane.Boxes {
			heights[b.ID] = (float64(i) + 0.5) / float64(len(lane.Boxes))
		}
	}
}
