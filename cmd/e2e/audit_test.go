package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func testAudit(t *testing.T, lake *laketest.Lake, source *laketest.Database) {
	ada, address := withToken(lake, "ada", "editor"), source.Reader()
	password, _ := address.User.Password()
	ada.OK("source", "add", "copy", address.String(), "--mode", "diff")
	// A slash that is not encoded puts the rest of a password in the path.
	ada.Fails("source", "add", "broken", "postgres://"+address.Host+"/"+password+"@"+address.Host+address.Path)
	ada.OK("view", "create", "ids", "--sql", "SELECT id FROM copy.orders")
	ada.Fails("view", "create", "bad", "--sql", "SELECT '"+ada.Token+"', nothing FROM copy.orders")
	file := definitionsFile(t, "views:\n  regions:\n    sql: SELECT region FROM copy.orders\n")
	ada.OK("apply", "--dry-run", "-f", file)
	ada.OK("apply", "-f", file)
	ada.OK("verify", "shop")
	ada.OK("verify", "shop", "--repair")
	ada.Fails("token", "revoke", "ada")
	ask(t, ada, "POST /registry/subjects/audited/versions", `{"schema": "\"int\""}`)
	ada.OK("view", "drop", "ids")

	entries := laketest.JSON[[]access.Entry](lake, "audit", "--by", "ada")
	for _, entry := range entries {
		require.Equal(t, "127.0.0.1", entry.Address)
		require.NotEmpty(t, entry.Node)
		require.False(t, entry.Ended.Before(entry.Time))
	}
	require.Equal(t, []string{
		"drop-view ids done", "register-schema audited done", "revoke-token ada denied", "repair shop done", "apply regions done",
		"create-view bad refused", "create-view ids done", "add-source broken denied", "add-source copy done",
	}, storyOf(lake, "ada"))
	require.Contains(t, entries[6].Detail, "SELECT id FROM copy.orders")
	require.Contains(t, entries[8].Detail, address.Host+address.Path)
	require.Equal(t, entries[2:4], laketest.JSON[[]access.Entry](lake, "audit", "--by", "ada", "--limit", "2", "--before", fmt.Sprint(entries[1].Number)))
	require.Len(t, laketest.JSON[[]access.Entry](lake, "audit", "--subject", "ids", "--since", "1h"), 2)
	require.Empty(t, laketest.JSON[[]access.Entry](lake, "audit", "--since", "2100-01-01"))

	topic, kept := lake.Prefix+"._datasponge.audit", lake.Log()+lake.OK("token", "list", "--json")
	for _, record := range append(readTopic(t, lake, topic), readTopic(t, lake, lake.Prefix+"._datasponge.definitions")...) {
		kept += string(record.Key) + string(record.Value)
	}
	for _, secret := range []string{password, ada.Token, lake.Token} {
		require.NotContains(t, kept, secret)
	}

	admin := kafkaAdmin(t, lake)
	configs, err := admin.DescribeTopicConfigs(t.Context(), topic)
	require.NoError(t, err)
	settings := map[string]string{}
	for _, config := range configs[0].Configs {
		settings[config.Key] = config.MaybeValue()
	}
	require.Subset(t, settings, map[string]string{"cleanup.policy": "delete", "retention.ms": "-1"})

	// Once Kafka refuses every entry, nothing can be changed.
	_, err = admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("20")}}, topic)
	require.NoError(t, err)
	tries := 0
	laketest.Eventually(t, func(attempt require.TestingT) {
		tries++
		got := ask(t, lake, "POST /api/v1/tokens", fmt.Sprintf(`{"name": "try%d_", "role": "admin"}`, tries))
		require.Contains(attempt, got.body, "the audit log cannot be written")
	})
	require.NotContains(t, lake.OK("token", "list"), fmt.Sprintf("try%d_", tries))
	require.Equal(t, http.StatusServiceUnavailable, ask(t, lake, "DELETE /registry/subjects/audited", "").status)
	require.Equal(t, http.StatusOK, ask(t, lake, "GET /registry/subjects/audited/versions", "").status)

	_, err = admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)
	laketest.Eventually(t, func(t require.TestingT) { require.Zero(t, lake.Run("token", "revoke", "ada").Status) })
	require.Equal(t, access.Done, laketest.JSON[[]access.Entry](lake, "audit")[0].Outcome)
}

// storyOf lists a token's entries, newest first.
func storyOf(lake *laketest.Lake, token string) (story []string) {
	for _, entry := range laketest.JSON[[]access.Entry](lake, "audit", "--by", token) {
		story = append(story, entry.Action+" "+entry.Subject+" "+entry.Outcome)
	}
	return story
}

func testAuditOfReadersAndDenials(t *testing.T, lake *laketest.Lake) {
	historian := withToken(lake, "historian", "reader")
	for range 2 {
		// It is kept whether or not its fill has ended by now.
		historian.Run("query", `SELECT count(*) FROM history."shop.orders"`)
	}
	require.Equal(t, []string{"keep-history shop done"}, storyOf(lake, "historian"))

	narrow := withToken(lake, "narrow", "editor", "--sources", "shop", "--views", "mine")
	file := definitionsFile(t, "views:\n  mine:\n    sql: TABLE staff.wages\n")
	for _, command := range [][]string{
		{"apply", "--dry-run", "-f", file}, {"verify", "staff.wages"}, {"apply", "-f", file}, {"verify", "staff.wages", "--repair"},
		{"apply", "-f", definitionsFile(t, "views:\n  mine:\n    sql: SELECT nothing FROM shop.orders\n")},
	} {
		require.NotZero(t, narrow.Run(command...).Status, command)
	}
	require.Equal(t, []string{"repair staff.wages denied", "apply mine denied"}, storyOf(lake, "narrow"))
}
