package views

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/views/internal/job"
)

func TestPinsFollowPromotionOnlyAtCreation(t *testing.T) {
	// Definitions with no views in them have no pins stored.
	var sales view
	require.NoError(t, json.Unmarshal([]byte(`{"name": "sales", "promoted": 2, "last": 3, "versions": [
		{"number": 1, "id": "a", "sql": "SELECT 1"}, {"number": 2, "id": "b", "sql": "SELECT 2"}, {"number": 3, "id": "c", "sql": "SELECT 3"}]}`), &sales))
	pins, err := pin([]view{sales}, Request{Name: "reader", SQL: "TABLE views.sales UNION TABLE views.sales_v3"})
	require.NoError(t, err)
	require.Equal(t, []job.Pin{
		{Name: "sales", View: "sales", Number: 2, ID: "b", SQL: "SELECT 2"},
		{Name: "sales_v3", View: "sales", Number: 3, ID: "c", SQL: "SELECT 3"},
	}, pins)
	require.Empty(t, pinWarning(pins[0], sales))
	require.Empty(t, pinWarning(pins[1], sales))

	sales.Promoted = 3
	require.Contains(t, pinWarning(pins[0], sales), "reads views.sales_v2, but version 3 is the promoted one")
	sales.Promoted = 1
	require.Contains(t, pinWarning(pins[0], sales), "a version that reads views.sales_v1")
	require.Contains(t, pinWarning(pins[0], view{}), "views.sales_v2, which was dropped")
}
