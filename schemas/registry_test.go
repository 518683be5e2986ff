package schemas_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/schemas"
)

func orders(idType, priceType string, more ...schemas.Column) schemas.Table {
	return schemas.Table{Source: "shop", Schema: "public", Name: "orders", Key: []string{"id"}, Columns: append(
		[]schemas.Column{{Name: "id", Type: schemas.Type{SQL: idType}}, {Name: "price", Type: schemas.Type{SQL: priceType}}}, more...)}
}

func TestRegistryFollowsATable(t *testing.T) {
	t.Parallel()
	client, url := serve(t, openLog(t, newTopic(t)))
	registry, ctx := must(schemas.NewRegistry(url, nil))(t), t.Context()
	require.NoError(t, registry.Ping(ctx))
	evolve := func(table schemas.Table) (*schemas.Codec, string) {
		codec, broke, err := registry.Register(ctx, "orders", table)
		require.NoError(t, err)
		require.Equal(t, table, codec.Table())
		return codec, broke
	}
	require.NoError(t, client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatFullTransitive}, "orders-value")[0].Err)

	first, _ := evolve(orders("integer", "numeric(8,2)"))
	widened, broke := evolve(orders("bigint", "numeric(8,2)", schemas.Column{Name: "note", Type: schemas.Type{SQL: "text"}}))
	assert.Empty(t, broke)
	assert.Equal(t, first.KeyID(), widened.KeyID())
	assert.NotEqual(t, first.ValueID(), widened.ValueID())

	_, broke = evolve(orders("bigint", "numeric(8,3)"))
	assert.Contains(t, broke, "Value.price: decimal(8,2) would change its meaning if read as decimal(8,3)")
	assert.Equal(t, sr.CompatFullTransitive, client.Compatibility(ctx, "orders-value")[0].Level)

	rekeyed, broke := evolve(orders("uuid", "numeric(8,3)"))
	assert.Contains(t, broke, "orders-key")
	requireCode(t, 404, 40408, client.Compatibility(ctx, "orders-key")[0].Err)

	reader := must(schemas.NewRegistry(url, nil))(t)
	codec := must(reader.Codec(ctx, first.KeyID(), first.ValueID()))(t)
	assert.Equal(t, first.Table(), codec.Table())
	assert.Same(t, codec, must(reader.Codec(ctx, first.KeyID(), first.ValueID()))(t))
	key := must(codec.AppendKey(nil, schemas.Row{[]byte("1"), nil}))(t)
	assert.Equal(t, first.KeyID(), must(schemas.SchemaID(key))(t))

	foreign := register(t, client, "foreign", record(""))
	for _, ids := range [][2]int{{first.KeyID(), 999}, {first.KeyID(), foreign}, {rekeyed.KeyID(), first.ValueID()}} {
		assert.ErrorIs(t, failure(reader.Codec(ctx, ids[0], ids[1])), schemas.ErrUndecodable)
	}
}

func TestRegistryTroubleIsNotTheRecordsFault(t *testing.T) {
	t.Parallel()
	handler := http.StripPrefix("/registry", schemas.NewRegistryServer(openLog(t, newTopic(t))))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "s3cret/1" {
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "://", "://ada:s3cret%2F1@", 1) + "/registry"
	require.NoError(t, must(schemas.NewRegistry(url, nil))(t).Ping(t.Context()))

	check := func(url, want string) {
		registry := must(schemas.NewRegistry(url, nil))(t)
		_, _, registerErr := registry.Register(t.Context(), "orders", orders("integer", "text"))
		for _, err := range []error{registry.Ping(t.Context()), failure(registry.Codec(t.Context(), 1, 2)), registerErr} {
			require.ErrorContains(t, err, want)
			assert.NotErrorIs(t, err, schemas.ErrUndecodable)
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
	check(strings.Replace(url, "%2F1", "2", 1), "refused access")
	check(strings.TrimSuffix(url, "/registry"), "check the URL")
	server.Close()
	check(url, "no usable answer")

	for _, bad := range []string{"ada:s3cret@localhost", "http://ada:s3cret/1@localhost", "http://ada:1/s3cret@localhost", ""} {
		_, err := schemas.NewRegistry(bad, nil)
		require.ErrorContains(t, err, "malformed")
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func BenchmarkRegister(b *testing.B) {
	_, url := serve(b, openLog(b, newTopic(b)))
	registry, err := schemas.NewRegistry(url, nil)
	require.NoError(b, err)
	table := orders("integer", "numeric(8,2)")
	for i := 0; b.Loop(); i++ {
		table.Name = fmt.Sprint("orders_", i)
		_, _, err := registry.Register(b.Context(), table.Name, table)
		require.NoError(b, err)
	}
}
