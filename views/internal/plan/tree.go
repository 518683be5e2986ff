package plan

import (
	"errors"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// eachChild goes by declaration order. Protobuf's own Range varies between builds,
// and the layout of stored state follows from this order.
func eachChild(parent proto.Message, visit func(proto.Message)) {
	message := parent.ProtoReflect()
	if !message.IsValid() {
		return
	}
	if _, isNode := parent.(*pg.Node); isNode {
		if field := message.WhichOneof(message.Descriptor().Oneofs().Get(0)); field != nil {
			visit(message.Get(field).Message().Interface())
		}
		return
	}
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		switch {
		case field.Kind() != protoreflect.MessageKind || !message.Has(field):
		case field.IsList():
			list := message.Get(field).List()
			for j := range list.Len() {
				visit(list.Get(j).Message().Interface())
			}
		default:
			visit(message.Get(field).Message().Interface())
		}
	}
}

// walk visits root and, wherever visit returns true, what lies below.
func walk(root proto.Message, visit func(proto.Message) bool) {
	if visit(root) {
		eachChild(root, func(child proto.Message) { walk(child, visit) })
	}
}

// all returns every T in the tree, parents first.
func all[T proto.Message](root proto.Message) []T {
	var found []T
	walk(root, func(m proto.Message) bool {
		if match, ok := m.(T); ok {
			found = append(found, match)
		}
		return true
	})
	return found
}

func depth(root proto.Message) int {
	deepest := 0
	eachChild(root, func(child proto.Message) { deepest = max(deepest, depth(child)) })
	if _, isNode := root.(*pg.Node); isNode {
		return deepest
	}
	return deepest + 1
}

// names spells out a dotted name. A star is "", which no identifier can be.
func names(parts []*pg.Node) []string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = part.GetString_().GetSval()
	}
	return spelled
}

func lastName(parts []*pg.Node) string {
	if len(parts) == 0 {
		return ""
	}
	return parts[len(parts)-1].GetString_().GetSval()
}

// visibleName is what the rest of the query calls a table.
func visibleName(table *pg.RangeVar) string {
	if table.Alias != nil {
		return table.Alias.Aliasname
	}
	return table.Relname
}

// parseSelect reads SQL that Postgres or this package printed.
// It drops locations, so that equal expressions are equal trees.
func parseSelect(sql string) (*pg.SelectStmt, error) {
	tree, err := parseText(sql)
	if err != nil {
		return nil, err
	}
	if len(tree.Stmts) != 1 || tree.Stmts[0].Stmt.GetSelectStmt() == nil {
		return nil, errors.New("not one SELECT")
	}
	walk(tree, func(m proto.Message) bool {
		if _, isNode := m.(*pg.Node); !isNode {
			message := m.ProtoReflect()
			message.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
				if strings.HasSuffix(string(field.Name()), "location") {
					message.Clear(field)
				}
				return true
			})
		}
		return true
	})
	return tree.Stmts[0].Stmt.GetSelectStmt(), nil
}

// Quote spells any name as an SQL identifier.
func Quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
