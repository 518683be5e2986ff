// Package avroschema parses and compares Avro schemas that anybody may have written.
package avroschema

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hamba/avro/v2"
)

const (
	// maxDepth bounds the nesting of a schema's JSON, and so the parser's recursion. A nested record takes three levels.
	maxDepth = 200
	// maxFixedSize bounds what hamba allocates for the default of a fixed type, however short that default is.
	maxFixedSize = 1 << 16
)

// Parse parses one schema that stands alone.
func Parse(text string) (schema avro.Schema, err error) {
	if _, err := decodeJSON(text); err != nil {
		return nil, err
	}
	defer func() {
		// hamba follows a nil pointer when a field's default is a value of the record that it is still parsing.
		if cause := recover(); cause != nil {
			schema, err = nil, fmt.Errorf("the schema cannot be parsed: %v", cause)
		}
	}()
	// With hamba's global cache, a schema could use a name that only an unrelated one defines.
	return avro.ParseWithCache(text, "", &avro.SchemaCache{})
}

// A Digest identifies a schema. Unlike Avro's fingerprints it covers properties, defaults and docs.
type Digest [sha256.Size]byte

// DigestOf ignores only white space, escapes and the order of JSON keys.
func DigestOf(text string) (Digest, error) {
	tree, err := decodeJSON(text)
	if err != nil {
		return Digest{}, err
	}
	sorted, err := json.Marshal(tree)
	return sha256.Sum256(sorted), err
}

func decodeJSON(text string) (tree any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	if tree == nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil, errors.New("the schema is not one JSON string, object or array")
	}
	return tree, checkLimits(tree, 1)
}

func checkLimits(tree any, depth int) error {
	var children []any
	switch tree := tree.(type) {
	case []any:
		children = tree
	case map[string]any:
		number, _ := tree["size"].(json.Number)
		if size, _ := number.Float64(); tree["type"] == "fixed" && size > maxFixedSize {
			return fmt.Errorf("a fixed type is larger than %d bytes; use bytes instead", maxFixedSize)
		}
		children = slices.Collect(maps.Values(tree))
	default:
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("the schema's JSON nests deeper than %d levels; flatten it", maxDepth)
	}
	for _, child := range children {
		if err := checkLimits(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
