package names

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoredNames(t *testing.T) {
	plain, prefixed := Namer{}, Namer{Prefix: "eu"}
	for want, got := range map[string]string{
		"shop.public.order_lines":           plain.Table("shop", "public", "order_lines"),
		"eu.shop.public.orders":             prefixed.Table("shop", "public", "orders"),
		"shop.a-2eb.Caf-c3-a9-20-2d":        plain.Table("shop", "a.b", "Café -"),
		"shop.a-5fb.c":                      plain.SpareTable("shop", "a_b", "c"),
		"_datasponge.definitions":           plain.Definitions(),
		"_datasponge.schemas":               plain.Schemas(),
		"_datasponge.control":               plain.Control(),
		"eu._datasponge.checkpoints.my_src": prefixed.Checkpoints("my_src"),
		"_datasponge.capture.shop":          plain.Transaction("shop"),
		"daily_sales-v2":                    plain.Group("daily_sales", 2),
		"datasponge_0a1b2c_shop":            Slot("0a1b2c", "shop"),
	} {
		require.Equal(t, want, got)
	}
}

func TestLongNamesFitAndStayDistinct(t *testing.T) {
	long := strings.Repeat("é", 60)
	first, second := Namer{}.Table("s", long, long+"1"), Namer{}.Table("s", long, long+"2")
	require.Len(t, first, maxTopicLength)
	require.NotEqual(t, first, second)

	source := strings.Repeat("s", 60)
	require.Len(t, Slot("0a1b2c", source+"1"), maxSlotLength)
	require.NotEqual(t, Slot("0a1b2c", source+"1"), Slot("0a1b2c", source+"2"))
}
