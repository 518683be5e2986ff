package mysql

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// What a step of a partial update does.
const (
	jsonReplace = iota
	jsonInsert
	jsonRemove
)

const errJSONPath unreadable = "a partial update of JSON does not fit the document"

// pathLeg matches .name, ."any name", [3], [last] and [last-3].
var pathLeg = regexp.MustCompile(`^(?:\.("(?:[^"\\]|\\.)*"|[^.\["*]+)|\[(last)?-?(\d*)\])`)

// applyDiffs does what the server logs in place of a document under binlog_row_value_options=PARTIAL_JSON.
func (v *jsonValue) applyDiffs(diffs cursor) error {
	for len(diffs) > 0 {
		operation, path := diffs.take(1)[0], string(diffs.take(diffs.length()))
		var value *jsonValue
		if operation != jsonRemove {
			value = parseJSON(diffs.take(diffs.length()))
		}
		if err := v.applyDiff(operation, strings.TrimPrefix(path, "$"), value); err != nil {
			return err
		}
	}
	return nil
}

func (v *jsonValue) applyDiff(operation byte, path string, value *jsonValue) error {
	if path == "" && operation == jsonReplace {
		*v = *value
		return nil
	}
	leg := pathLeg.FindStringSubmatch(path)
	if leg == nil || v.scalar != nil || v.isObject != (leg[1] != "") {
		return errJSONPath
	}
	key := leg[1]
	if strings.HasPrefix(key, `"`) && json.Unmarshal([]byte(leg[1]), &key) != nil {
		return errJSONPath
	}
	at, _ := strconv.Atoi(leg[3])
	if leg[2] != "" {
		at = len(v.elements) - 1 - at
	}
	found := 0 <= at && at < len(v.elements)
	if v.isObject {
		at, found = slices.BinarySearchFunc(v.keys, key, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	}
	switch rest := path[len(leg[0]):]; {
	case rest == "" && operation == jsonInsert && (!v.isObject || !found):
		at = max(0, min(at, len(v.elements)))
		if v.elements = slices.Insert(v.elements, at, value); v.isObject {
			v.keys = slices.Insert(v.keys, at, key)
		}
	case !found:
		return errJSONPath
	case rest == "" && operation == jsonRemove:
		if v.elements = slices.Delete(v.elements, at, at+1); v.isObject {
			v.keys = slices.Delete(v.keys, at, at+1)
		}
	default:
		return v.elements[at].applyDiff(operation, rest, value)
	}
	return nil
}
