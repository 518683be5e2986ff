package roster

import (
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A listBalancer assigns no partitions. It tells each member the names of all.
//
// Nodes of different releases share the group during an upgrade, so the protocol's name,
// its payload and Owner are a stored format.
type listBalancer struct{ last atomic.Pointer[[]string] }

func (*listBalancer) ProtocolName() string { return "datasponge" }
func (*listBalancer) IsCooperative() bool  { return false }

func (*listBalancer) JoinGroupMetadata(topics []string, _ map[string][]int32, _ int32) []byte {
	metadata := kmsg.NewConsumerMemberMetadata()
	metadata.Topics = topics
	return metadata.AppendTo(nil)
}

func (*listBalancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	return memberList(members), nil, nil
}

func (b *listBalancer) ParseSyncAssignment(encoded []byte) (map[string][]int32, error) {
	var assignment kmsg.ConsumerMemberAssignment
	var nodes []string
	err := assignment.ReadFrom(encoded)
	if err == nil {
		err = json.Unmarshal(assignment.UserData, &nodes)
	}
	b.last.Store(&nodes)
	return map[string][]int32{}, err
}

func (b *listBalancer) received() []string { return *b.last.Load() }

type memberList []kmsg.JoinGroupResponseMember

func (l memberList) Balance(map[string]int32) kgo.IntoSyncAssignment { return l }

func (l memberList) IntoSyncAssignment() (assignments []kmsg.SyncGroupRequestGroupAssignment) {
	var nodes []string
	for _, member := range l {
		if member.InstanceID != nil {
			nodes = append(nodes, *member.InstanceID)
		}
	}
	slices.Sort(nodes)
	assignment := kmsg.NewConsumerMemberAssignment()
	assignment.UserData, _ = json.Marshal(nodes)
	for _, member := range l {
		assignments = append(assignments, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	return assignments
}
