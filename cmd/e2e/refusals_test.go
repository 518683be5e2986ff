package e2e

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestBadInputGetsCauseAndCureAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--interval", "1h")
	reader, unentitled := s.source.Reader(), s.source.Reader()
	s.source.Exec("REVOKE SELECT ON orders FROM " + unentitled.User.Username())
	with := func(change func(*url.URL)) string {
		address := *reader
		change(&address)
		return address.String()
	}
	add := func(args ...string) []string { return append([]string{"source", "add", "bad"}, args...) }
	create := func(sql string, flags ...string) []string {
		return append([]string{"view", "create", "bad", "--sql", sql}, flags...)
	}
	wrongPassword := with(func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "wrong") })
	before := footprint(s)

	for name, c := range map[string]struct {
		args        []string
		cause, cure string
	}{
		"no URL":             {add("shop"), "URL", "postgres://"},
		"unknown scheme":     {add(with(func(u *url.URL) { u.Scheme = "gopher" })), "gopher", "postgres"},
		"nobody listens":     {add(with(func(u *url.URL) { u.Host = laketest.FreeAddress(t) })), "refused", "check"},
		"unknown database":   {add(with(func(u *url.URL) { u.Path = "/nowhere" })), "nowhere", "check"},
		"wrong password":     {add(wrongPassword), "password", "check"},
		"wrong new password": {[]string{"source", "update", "shop", wrongPassword}, "password", "check"},
		"missing right":      {add(unentitled.String()), "orders", "GRANT SELECT"},
		"unknown table":      {add(reader.String(), "--tables", "ordres"), "ordres", `"orders"`},
		"unknown stamp":      {add(reader.String(), "--timestamp-column", "update_at"), "update_at", `"updated_at"`},
		"stamp is no time":   {add(reader.String(), "--timestamp-column", "region"), "not a timestamp", "--mode diff"},
		"bad interval":       {add(reader.String(), "--interval", "often"), "often", "30s"},
		"reserved name":      {[]string{"source", "add", "views", reader.String()}, "reserved", "choose another"},
		"name taken":         {[]string{"source", "add", "shop", reader.String()}, "another source", "source update"},

		"syntax":            {create("SELEC id FROM shop.orders"), "syntax error", "Postgres's SQL"},
		"two statements":    {create("SELECT 1; CREATE TABLE public.stray ()"), "more than one statement", "one SELECT"},
		"no SELECT":         {create("DELETE FROM shop.orders"), "not a SELECT", "give one SELECT"},
		"writing WITH":      {create("WITH gone AS (DELETE FROM shop.orders RETURNING *) SELECT * FROM gone"), "changes data", "only SELECT"},
		"catalog":           {create("SELECT relname FROM pg_class"), "pg_class", "source"},
		"qualified catalog": {create("SELECT relname FROM pg_catalog.pg_class"), "pg_catalog", "source list"},
		"volatile":          {create("SELECT random() FROM shop.orders"), "random() is volatile", "compute the value"},
		"misspelt source":   {create("SELECT id FROM shpo.orders"), "shpo", `"shop"`},
		"misspelt table":    {create("SELECT id FROM shop.ordres"), "ordres", "shop.orders"},
		"misspelt column":   {create("SELECT regoin FROM shop.orders"), "regoin", "region"},
		"index column":      {create(salesQuery, "--index", "regoin"), "regoin", "region"},
		"unknown role":      {create(salesQuery, "--grant", "nobody_at_all"), "nobody_at_all", "CREATE ROLE"},
		"versioned name":    {[]string{"view", "create", "sales_v2", "--sql", salesQuery}, "sales_v2", "suffix"},
		"bad next version":  {[]string{"view", "create", "sales", "--sql", "SELECT cent FROM shop.orders"}, `"cent"`, "cents"},

		"query that writes": {[]string{"query", "DELETE FROM views.sales_v1"}, "not a SELECT", "give one SELECT"},
		"query of no view":  {[]string{"query", "TABLE views.sails"}, "sails", "views.sales"},
		"rebuild":           {[]string{"view", "rebuild", "sails"}, "sails", `"sales"`},
		"wait":              {[]string{"wait", "sails"}, "sails", `"sales"`},
		"tail":              {[]string{"tail", "shop.ordres", "--once"}, "ordres", `"orders"`},
	} {
		t.Run(name, func(t *testing.T) {
			refusal := s.For(t).Fails(c.args...)
			require.Contains(t, refusal, c.cause)
			require.Contains(t, refusal, c.cure)
		})
	}

	check := s.Run("source", "check", unentitled.String())
	require.Equal(t, 1, check.Status)
	require.Equal(t, before, footprint(s))
	s.requireFollows()

	for line := range strings.Lines(check.Stdout) {
		if strings.HasPrefix(line, "GRANT") {
			s.source.Exec(line)
		}
	}
	s.OK("source", "check", unentitled.String())
}

// footprint lists the lake's topics, subjects and warehouse relations, and its stored definitions.
func footprint(s shop) []string {
	topics, err := kafkaAdmin(s.t, s.Lake).ListTopics(s.t.Context())
	require.NoError(s.t, err)
	subjects, err := registryClient(s.t, s.Lake).Subjects(s.t.Context())
	require.NoError(s.t, err)
	found := slices.Concat(subjects,
		slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasPrefix(topic, s.Prefix) }),
		s.Warehouse.Rows("SELECT oid::regclass FROM pg_class"))
	for _, record := range readTopic(s.t, s.Lake, s.Prefix+"._datasponge.definitions") {
		found = append(found, string(record.Value))
	}
	return found
}
