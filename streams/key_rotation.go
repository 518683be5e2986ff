package streams

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/secret"
)

// A Rotation is what RotateKey did.
type Rotation struct {
	Key      string   `json:"key" doc:"The id of the key that every stored password is under now"`
	Made     bool     `json:"made" doc:"True if the server made that key, and keeps it and the old ones in its folder"`
	Resealed int      `json:"resealed" doc:"How many definitions had a password under an old key"`
	OldKeys  []string `json:"old_keys" doc:"The ids of the keys that the nodes no longer need"`
}

const rotationSteps = "start each node with the new key as DATASPONGE_KEY and the old one in DATASPONGE_OLD_KEYS, and then run this again"

// RotateKey puts every stored password, in any kind of definition, under this node's present key,
// which all nodes must have as theirs. With Config.RenewKey, it first makes a new one. It may be run again after a failure.
func (l *Lake) RotateKey(ctx context.Context) (rotation Rotation, err error) {
	l.rotating.Lock()
	defer l.rotating.Unlock()
	if err := l.checkRotation(ctx); err != nil {
		return rotation, err
	}
	if rotation.Made = l.config.RenewKey != nil; rotation.Made {
		key, err := l.config.RenewKey()
		if err == nil {
			err = l.keyring.Add(key)
		}
		if err != nil {
			return rotation, err
		}
		l.reportKeys()
	}
	ids := l.keyring.IDs()
	rotation.Key, rotation.OldKeys = ids[0], ids[1:]
	// While one password is under the old key, another may be stored under it too. So only a pass that finds none is the last.
	for before := -1; before != rotation.Resealed; {
		before = rotation.Resealed
		entries := l.definitions.under("")
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if slices.ContainsFunc(secret.Find(entries[key].Value), func(s secret.Secret) bool { return s.KeyID != rotation.Key }) {
				if err := l.reseal(ctx, key, rotation.Key); err != nil {
					return rotation, err
				}
				rotation.Resealed++
			}
		}
	}
	return rotation, nil
}

func (l *Lake) checkRotation(ctx context.Context) error {
	others, err := l.otherNodes(ctx)
	if err == nil {
		err = l.definitions.follower.SyncSettled(ctx)
	}
	if err == nil {
		err = l.refuseForeignKey(l.keysInUse())
	}
	own := l.keyring.IDs()
	switch {
	case err != nil:
		return err
	case l.config.RenewKey != nil && len(others) > 0:
		return Refuse("node %s has its key in a file, and the other nodes would not learn a new one; %s", l.Node(), rotationSteps)
	case l.config.RenewKey == nil && len(own) == 1:
		return Refuse("node %s has no new key; make one with `openssl rand -hex 32`, %s", l.Node(), rotationSteps)
	}
	for _, node := range others {
		if theirs := l.keysOf(node); len(theirs) == 0 || theirs[0] != own[0] {
			return Refuse("nodes %s and %s do not have the same DATASPONGE_KEY, so nothing was changed; %s", l.Node(), node.Name, rotationSteps)
		}
	}
	return nil
}

func (l *Lake) reseal(ctx context.Context, key, id string) error {
	return l.edit(ctx, func() (*kgo.Record, error) {
		stored, damaged := l.definitions.get(key).Value, false
		value, err := secret.Replace(stored, func(s secret.Secret) secret.Secret {
			s = l.keyring.Reseal(s, id)
			damaged = damaged || s.KeyID != id
			return s
		})
		if damaged {
			return nil, Refuse("the password of %s cannot be opened, so the old keys are still needed; give it again, and then run this again", key)
		} else if err != nil || bytes.Equal(value, stored) {
			return nil, err
		}
		record := &kgo.Record{Topic: l.definitions.name, Key: []byte(key)}
		record.Value, err = encodeEntry(json.RawMessage(value))
		return record, err
	})
}

// reportKeys tells the nodes that join later of a new key.
func (l *Lake) reportKeys() {
	l.enlist()
	l.self.mu.Lock()
	defer l.self.mu.Unlock()
	if l.self.report.Keys = l.keyring.IDs(); l.self.reporter != nil {
		l.self.reporter.Report(l.self.report)
	}
}
