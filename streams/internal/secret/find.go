package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
)

// Find returns the sealed secrets at any depth of a definition's JSON, whatever its kind.
func Find(definition []byte) (found []Secret) {
	_, _ = Replace(definition, func(s Secret) Secret {
		found = append(found, s)
		return s
	})
	return found
}

// Replace returns a definition with what swap makes of each sealed secret. If none moves to another key, the bytes are the same.
func Replace(definition []byte, swap func(Secret) Secret) ([]byte, error) {
	if !bytes.Contains(definition, []byte(`"key_id"`)) {
		return definition, nil
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(definition))
	// A float would round a large id or duration.
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil || !replaceIn(tree, swap) {
		return definition, err
	}
	return json.Marshal(tree)
}

func replaceIn(tree any, swap func(Secret) Secret) (changed bool) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			changed = replaceIn(item, swap) || changed
		}
	case map[string]any:
		id, _ := tree["key_id"].(string)
		text, _ := tree["sealed"].(string)
		if sealed, err := base64.StdEncoding.DecodeString(text); id != "" && len(sealed) > 0 && err == nil {
			swapped := swap(Secret{Sealed: sealed, KeyID: id})
			tree["sealed"], tree["key_id"] = swapped.Sealed, swapped.KeyID
			return swapped.KeyID != id
		}
		for _, value := range tree {
			changed = replaceIn(value, swap) || changed
		}
	}
	return changed
}
