package graph

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

func encodesItself(t reflect.Type) bool {
	return encodesAsText(t) || t.Implements(reflect.TypeFor[json.Marshaler]()) && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func encodesAsText(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// checkStorable refuses a type that would not come back from JSON as it went in. JSON drops an
// unexported field without a word, and a count kept there would start from 0 at each batch.
func checkStorable(what string, t reflect.Type) error {
	_, err := walk(t, what, map[reflect.Type]bool{})
	return err
}

// layout spells a storable type without the names of types, which may change freely.
func layout(t reflect.Type) string {
	spelled, _ := walk(t, "", map[reflect.Type]bool{})
	return spelled
}

func walk(t reflect.Type, path string, above map[reflect.Type]bool) (string, error) {
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for field := range t.Fields() {
			if field.Anonymous && encodesItself(field.Type) {
				return "", fmt.Errorf("%s embeds %s, whose way of storing itself would lose the other fields; give that field a name", path, field.Type)
			}
		}
	}
	if above[t] || encodesItself(t) || t.Kind() == reflect.Pointer && t.Implements(reflect.TypeFor[json.Marshaler]()) && t.Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return t.Kind().String(), nil
	}
	above[t] = true
	defer delete(above, t)
	switch kind := t.Kind(); kind {
	case reflect.Struct:
		return walkFields(t, path, above)
	case reflect.Map:
		key := t.Key().Kind()
		if key != reflect.String && (key < reflect.Int || key > reflect.Uint64) && !encodesAsText(t.Key()) {
			return "", fmt.Errorf("%s is a map with keys of type %s, which JSON cannot store; use strings or integers", path, t.Key())
		}
		element, err := walk(t.Elem(), path, above)
		return "map[" + key.String() + "]" + element, err
	case reflect.Pointer, reflect.Slice, reflect.Array:
		element, err := walk(t.Elem(), path, above)
		return kind.String() + " " + element, err
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return "", fmt.Errorf("%s has type %s, which JSON cannot store exactly; use a concrete type", path, t)
	default:
		return kind.String(), nil
	}
}

func walkFields(t reflect.Type, path string, above map[reflect.Type]bool) (string, error) {
	var fields, names []string
	for field := range t.Fields() {
		if !field.IsExported() || field.Tag.Get("json") == "-" {
			return "", fmt.Errorf("%s has field %s, which JSON would lose; export it, with no `json:\"-\"`", path, field.Name)
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name = cmp.Or(name, field.Name); slices.Contains(names, name) {
			return "", fmt.Errorf("%s has two fields that JSON calls %q, and it would lose both; give one another tag", path, name)
		}
		names = append(names, name)
		spelled, err := walk(field.Type, path+"."+field.Name, above)
		if err != nil {
			return "", err
		}
		fields = append(fields, field.Name+" "+spelled+" "+field.Tag.Get("json"))
	}
	return "{" + strings.Join(fields, "; ") + "}", nil
}
