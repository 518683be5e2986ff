package demo

import (
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/local"
)

// suggest prints where the lake is, and what to try on it.
func (t tour) suggest() {
	t.screen.say("", bold("Connect your own tools"),
		"  API        "+t.api.URL+"/api/v1/status",
		"  Registry   "+t.api.URL+"/registry",
		"  Kafka      "+t.servers.Kafka,
		"  Warehouse  "+t.servers.Postgres.URL(local.WarehouseDatabase),
		"  Sources    the databases admin, identity and learning on the same server",
		"", bold("Try this in another terminal"))
	if t.api.URL != "http://"+client.DefaultAddress || t.api.URL != client.FromEnvironment().URL {
		t.screen.say("  " + cyan("export DATASPONGE_URL="+t.api.URL))
	}
	if t.Token != "" {
		t.screen.say("  " + dim("# Set DATASPONGE_TOKEN there as it is set here."))
	}
	for _, arguments := range []string{
		"status",
		"tail learning.activity",
		"view create phones --wait --sql \\\n      \"SELECT count(*) FROM identity.logins WHERE device = 'phone'\"",
		"query 'SELECT * FROM views.phones'",
	} {
		t.screen.say("  " + cyan(t.Program+" "+arguments))
	}
}
