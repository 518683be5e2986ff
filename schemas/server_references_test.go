package schemas_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/schemas/internal/avroschema"
	"github.com/data-sponge/datasponge/schemas/internal/server"
)

func money(scale int) sr.Schema {
	return sr.Schema{Schema: fmt.Sprintf(`{"type":"record","name":"Money","namespace":"shop","fields":[{"name":"amount","doc":"Net","tags":["secret"],`+
		`"type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":%d}}]}`, scale)}
}

func line(moneyVersion int) sr.Schema {
	return sr.Schema{
		Schema:     `{"type":"record","name":"Line","namespace":"shop","fields":[{"name":"price","type":"Money"}]}`,
		References: []sr.SchemaReference{{Name: "shop.Money", Subject: "money", Version: moneyVersion}},
	}
}

// order reaches money twice, once through line.
func order(moneyVersion int) sr.Schema {
	return sr.Schema{
		Schema: `{"type":"record","name":"Order","doc":"A sale","fields":[{"name":"lines","type":{"type":"array","items":"shop.Line"}},` +
			`{"name":"total","type":["null","shop.Money"]}]}`,
		References: []sr.SchemaReference{{Name: "shop.Money", Subject: "money", Version: moneyVersion}, {Name: "shop.Line", Subject: "line", Version: 1}},
	}
}

// serveAs starts a registry whose requests get their contexts from with.
func serveAs(t *testing.T, log server.Log, with func(context.Context) context.Context) *sr.Client {
	handler := schemas.NewRegistryServer(log)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(with(r.Context())))
	}))
	t.Cleanup(server.Close)
	return must(sr.NewClient(sr.URLs(server.URL)))(t)
}

func TestServerFollowsReferences(t *testing.T) {
	t.Parallel()
	topic, ctx := newTopic(t), t.Context()
	client, url := serve(t, openLog(t, topic))
	requireCode(t, 422, 42201, failure(client.CreateSchema(ctx, "line", line(1))))
	register(t, client, "money", money(2))
	lineID, orderID := register(t, client, "line", line(-1)), register(t, client, "order", order(1))
	assert.Equal(t, lineID, must(client.LookupSchema(ctx, "line", line(1)))(t).ID)

	restarted, _ := serve(t, openLog(t, topic))
	assert.Equal(t, line(1), must(restarted.SchemaByID(ctx, lineID))(t))
	assert.Equal(t, order(1), must(restarted.SchemaByVersion(ctx, "order", 1))(t).Schema)
	var referrers []int
	require.NoError(t, restarted.Do(ctx, http.MethodGet, "/subjects/money/versions/latest/referencedby", nil, &referrers))
	assert.Equal(t, []int{lineID, orderID}, referrers)
	requireCode(t, 404, 40402, failure(client.SchemaReferences(ctx, "money", 2)))

	described := must(must(schemas.NewRegistry(url, nil))(t).Versions(ctx, "order"))(t)[0]
	assert.Equal(t, "A sale", described.Doc)
	assert.Equal(t, []avroschema.Field{
		{Name: "lines", Type: "array of record Line"}, {Name: "lines.price", Type: "record Money"},
		{Name: "lines.price.amount", Type: "decimal(9,2)", Doc: "Net", Tags: []string{"secret"}},
		{Name: "total", Type: "record Money or null"}, {Name: "total.amount", Type: "decimal(9,2)", Doc: "Net", Tags: []string{"secret"}},
	}, described.Fields)
	assert.Equal(t, orderID, must(client.LookupSchema(ctx, "order", sr.Schema{Schema: described.Schema}))(t).ID, "as Java sends it")

	require.NoError(t, client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, "money")[0].Err)
	register(t, client, "money", money(3))
	_, err := client.CreateSchema(ctx, "line", line(2))
	requireCode(t, 409, 409, err)
	require.ErrorContains(t, err, "Money.amount: decimal(9,2) would change its meaning")
	require.ErrorContains(t, failure(client.CreateSchema(ctx, "other", order(2))), "shop.Money is defined twice")
}

func TestReferencedVersionsStayAndIDsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	client, _ := serve(t, openLog(t, newTopic(t)))
	ctx := t.Context()
	register(t, client, "money", money(2))
	first := register(t, client, "line", line(1))

	requireCode(t, 422, 42206, client.DeleteSchema(ctx, "money", 1, sr.SoftDelete))
	requireCode(t, 422, 42206, failure(client.DeleteSubject(ctx, "money", sr.SoftDelete)))
	must(client.DeleteSubject(ctx, "line", sr.SoftDelete))(t)
	must(client.DeleteSubject(ctx, "money", sr.SoftDelete))(t)
	require.ErrorContains(t, failure(client.CreateSchema(ctx, "other", line(1))), "was deleted")
	requireCode(t, 422, 42206, failure(client.DeleteSubject(ctx, "money", sr.HardDelete)))
	must(client.DeleteSubject(ctx, "line", sr.HardDelete))(t)
	must(client.DeleteSubject(ctx, "money", sr.HardDelete))(t)

	register(t, client, "money", money(3))
	assert.NotEqual(t, first, register(t, client, "line", line(1)), "the same text now has another scale")
}

func TestScopeHoldsThroughReferences(t *testing.T) {
	t.Parallel()
	topic, ctx := newTopic(t), t.Context()
	client, _ := serve(t, openLog(t, topic))
	register(t, client, "money", money(2))
	lineID := register(t, client, "line", line(1))
	register(t, client, "order", order(1))
	limited := serveAs(t, openLog(t, topic), func(ctx context.Context) context.Context {
		return schemas.WithSubjects(ctx, func(subject string) bool { return strings.HasPrefix(subject, "line") })
	})

	through := sr.Schema{Schema: `["shop.Line"]`, References: order(1).References[1:]}
	for _, schema := range []sr.Schema{line(1), line(99), through} {
		requireCode(t, 403, 40301, failure(limited.CreateSchema(ctx, "line2", schema)))
	}
	requireCode(t, 403, 40301, failure(limited.CheckCompatibility(ctx, "line", 1, record(""))))
	assert.Empty(t, must(limited.SchemaByID(ctx, lineID))(t).References)
	assert.Empty(t, must(limited.SchemaByVersion(ctx, "line", 1))(t).References)
	assert.Empty(t, must(limited.SchemaReferences(ctx, "line", 1))(t))
	requireCode(t, 403, 40301, limited.SetMode(ctx, sr.ModeReadOnly)[0].Err)
}
