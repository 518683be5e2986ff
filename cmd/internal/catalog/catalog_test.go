package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNamesAreReadAsTheyAreWritten(t *testing.T) {
	for name, want := range map[string]Ref{
		"shop":                        {"shop", "", ""},
		"shop.orders.total":           {"shop", "orders", "total"},
		`shop."sales.orders"."A ""b"`: {"shop", "sales.orders", `A "b`},
		"views.sales":                 viewRef("sales"),
		"subject:a.b-value":           subjectRef("a.b-value"),
		`subject:"a-value"."x.y"`:     subjectRef("a-value").column("x.y"),
		`subject:"""odd"`:             subjectRef(`"odd`),
	} {
		got, err := ParseRef(name)
		require.NoError(t, err, name)
		require.Equal(t, want, got)
		require.Equal(t, name, want.String())
	}
	for _, name := range []string{"", "views", "subject:", "shop.", "shop..a", `shop."a`, `shop."a"b`, "Shop.orders", "postgres://u:secret@h/db", "shop.a\nb", "s." + strings.Repeat("a", 3000)} {
		_, err := ParseRef(name)
		require.ErrorContains(t, err, "that is no name in the catalog", name)
	}
}

func TestLooksPersonal(t *testing.T) {
	for column, want := range map[string]bool{
		"users.EmailAddress": true, "t.first_name": true, "t.date_of_birth": true, "t.address2": true, "t.lastLoginIP": true, "customers.name": true, "orders.customer_name": true,
		"products.name": false, "customers.file_name": false, "t.email_verified_at": false, "t.address_id": false, "t.shipment": false, "t.description": false,
	} {
		table, name, _ := strings.Cut(column, ".")
		require.Equal(t, want, LooksPersonal(table, name, "text"), column)
	}
}

func TestStrongestRuleWins(t *testing.T) {
	s := state{policies: map[string]Policy{
		"a": {Name: "a", Rule: ForbidRaw, Tag: "x"}, "b": {Name: "b", Rule: Pseudonymise, Tag: "x"}, "c": {Name: "c", Rule: Drop, Tag: "y"},
		"d": {Name: "d", Rule: ForbidRaw, Tag: "z", For: []string{View}}, "e": {Name: "e", Rule: RequireOwner},
	}}
	for tags, want := range map[string][2]string{"x": {"b", "a"}, "x y": {"c", "a"}, "z": {"", "d"}, "w": {"", ""}} {
		inSource, _ := s.policyOn(strings.Fields(tags), Source)
		inView, _ := s.policyOn(strings.Fields(tags), View)
		require.Equal(t, want, [2]string{inSource.Name, inView.Name}, tags)
	}
}

func TestNarrowerEntitiesMayFormACircle(t *testing.T) {
	s := state{entities: map[string]Entity{"person": {Narrower: []string{"Staff"}}, "student": {Broader: []string{"Person"}, Narrower: []string{"Person"}}, "course": {}}}
	require.Equal(t, map[string]bool{"person": true, "staff": true, "student": true}, s.entityAndNarrower("Person"))
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	for want, definitions := range map[string]Definitions{
		"there is no rule":     {Policies: []Policy{{Name: "p", Rule: "hide"}}},
		"takes no list":        {Policies: []Policy{{Name: "p", Rule: Mask, For: []string{View}}}},
		"is given twice":       {Entities: []Entity{{Name: "Student"}, {Name: "student"}}},
		"give an Avro record":  {Entities: []Entity{{Name: "Student", Schema: `"int"`}}},
		"is no tag":            {Descriptions: []Description{{Name: "s.t", Tags: []string{"a b"}}}},
		"control character":    {Descriptions: []Description{{Name: "s.t", Owner: "\x1b[2J"}}},
		"the limit is 4000":    {Descriptions: []Description{{Name: "s.t", Description: strings.Repeat("a", 4001)}}},
		"is a column; list it": {Descriptions: []Description{{Name: "s.t.c", Owner: "ada"}}},
	} {
		faults := definitions.Faults()
		require.Len(t, faults, 1, want)
		require.ErrorContains(t, faults[0].Err, want)
	}
}
