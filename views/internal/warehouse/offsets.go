package warehouse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// A Partition is one partition of the topic behind Plan.Inputs[Input].
type Partition struct {
	Input  int
	Number int32
}

// Offsets give the next offset to read. An absent partition is at 0.
type Offsets map[Partition]int64

// MarshalJSON writes [input, partition, offset] for each partition.
func (o Offsets) MarshalJSON() ([]byte, error) {
	return json.Marshal(mapped(o.partitions(), func(p Partition) [3]int64 { return [3]int64{int64(p.Input), int64(p.Number), o[p]} }))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Offsets) UnmarshalJSON(data []byte) error {
	var triples [][3]int64
	if err := json.Unmarshal(data, &triples); err != nil {
		return err
	}
	*o = Offsets{}
	for _, triple := range triples {
		(*o)[Partition{int(triple[0]), int32(triple[1])}] = triple[2]
	}
	return nil
}

func (o Offsets) partitions() []Partition {
	return slices.SortedFunc(maps.Keys(o), func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Number, b.Number))
	})
}

// reaches reports whether o is at or past other in every partition.
func (o Offsets) reaches(other Offsets) bool {
	for partition, offset := range other {
		if o[partition] < offset {
			return false
		}
	}
	return true
}

// checkStep catches a caller's mistake before it can lose records.
func checkStep(p *Plan, from, to Offsets) error {
	for partition, offset := range to {
		if partition.Input < 0 || partition.Input >= len(p.Inputs) || partition.Number < 0 {
			return fmt.Errorf("the plan has no input %d with a partition %d", partition.Input, partition.Number)
		}
		if offset < from[partition] {
			return fmt.Errorf("partition %d of %s cannot go back from offset %d to %d", partition.Number, p.Inputs[partition.Input].Ref, from[partition], offset)
		}
	}
	return nil
}

// A span is the offsets from low up to but not including high, for some partitions of one input.
type span struct {
	partitions []int32
	low, high  []int64
}

func spanOf(input int, from, to Offsets) span {
	var s span
	for _, p := range to.partitions() {
		if p.Input == input && to[p] > from[p] {
			s.partitions, s.low, s.high = append(s.partitions, p.Number), append(s.low, from[p]), append(s.high, to[p])
		}
	}
	return s
}

// size is an upper bound on the span's records.
func (s span) size() (records int64) {
	for i := range s.partitions {
		records += s.high[i] - s.low[i]
	}
	return records
}
