package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

// kafkaPassword has what SCRAM, a shell or a URL would need escaped. kafkaMark is the part that no escaping changes.
const (
	kafkaMark     = "kAfKaMaRk"
	kafkaPassword = "p@ss, w=rd/%" + kafkaMark
)

// A securedKafka lets nobody in without an ACL. Only its admin uses the listener that has no TLS.
type securedKafka struct {
	authority           *deploytest.Authority
	admin               *kadm.Client
	plain, sasl, mutual string
}

func startSecuredKafka(t *testing.T) securedKafka {
	k := securedKafka{authority: deploytest.NewAuthority(t)}
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	cluster := deploytest.StartCluster(t, deploytest.ClusterOptions{
		Listeners: []deploytest.Listener{{Name: "LOGIN", Protocol: "SASL_SSL"}, {Name: "MUTUAL", Protocol: "SSL"}},
		Settings: map[string]string{
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS",
			"ssl.keystore.type":     "PEM", "ssl.keystore.location": k.authority.Issue("broker"),
			"ssl.truststore.type": "PEM", "ssl.truststore.location": k.authority.File,
			"listener.name.mutual.ssl.client.auth": "required",
			"ssl.principal.mapping.rules":          "RULE:^CN=(.*)$/$1/",
			// Every connection must log in again several times in the test.
			"connections.max.reauth.ms":                          "4000",
			"listener.name.login.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.login.scram-sha-256.sasl.jaas.config": scram,
			"listener.name.login.scram-sha-512.sasl.jaas.config": scram,
			"listener.name.login.plain.sasl.jaas.config":         fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_a=%q;", kafkaPassword),
		},
	})
	k.plain, k.sasl, k.mutual = cluster.Addrs(deploytest.Plaintext)[0], cluster.Addrs("LOGIN")[0], cluster.Addrs("MUTUAL")[0]
	k.admin = kafkaAdmin(t, &laketest.Lake{Kafka: k.plain})
	return k
}

var documentedACL = regexp.MustCompile(`(?m)^\| (Topic|Group|TransactionalId) \| ([\w, ]+) \|`)

// admit makes a user with the ACLs that the manual lists for the prefix of its name, but for those in without.
func (k securedKafka) admit(t *testing.T, user string, mechanism kadm.ScramMechanism, without ...string) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/kafka.md")
	require.NoError(t, err)
	for _, row := range documentedACL.FindAllStringSubmatch(string(manual), -1) {
		for name := range strings.SplitSeq(row[2], ", ") {
			if slices.Contains(without, row[1]+" "+name) {
				continue
			}
			operation, err := kmsg.ParseACLOperation(name)
			require.NoError(t, err)
			acl := kadm.NewACLs().Allow("User:" + user).AllowHosts().ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operation)
			map[string]func(...string) *kadm.ACLBuilder{"Topic": acl.Topics, "Group": acl.Groups, "TransactionalId": acl.TransactionalIDs}[row[1]](user + ".")
			created, err := k.admin.CreateACLs(t.Context(), acl)
			require.NoError(t, err)
			require.NoError(t, created[0].Err)
		}
	}
	altered, err := k.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: kafkaPassword}})
	require.NoError(t, err)
	require.NoError(t, altered.Error())
	// The broker learns of the user a moment later, and of the ACLs before that.
	client := k.client(t, user, mechanism)
	laketest.Eventually(t, func(c require.TestingT) { require.NoError(c, client.Ping(t.Context())) })
}

func (k securedKafka) client(t *testing.T, user string, mechanism kadm.ScramMechanism, options ...kgo.Opt) *kgo.Client {
	security := streams.KafkaSecurity{CAFile: k.authority.File, Mechanism: mechanism.String(), User: user, Password: kafkaPassword}
	return kafkaClient(t, &laketest.Lake{Kafka: k.sasl}, append(options, kgo.Dialer(security.Dial), kgo.SASL(security.SASL()))...)
}

// lake returns one that is not started yet. Its settings are variables, so that a restart can change them.
func (k securedKafka) lake(t *testing.T, address, prefix string, settings ...string) *laketest.Lake {
	lake := laketest.NewOn(t, address, deploytest.Database(t), prefix, "--log-level", "debug")
	for _, setting := range settings {
		lake.Env = append(lake.Env, "DATASPONGE_KAFKA_"+setting)
	}
	t.Cleanup(func() { require.NotContains(t, lake.Log(), kafkaMark) })
	return lake
}

func (k securedKafka) login(user, mechanism string, more ...string) []string {
	return append([]string{"CA=" + k.authority.File, "SASL=" + mechanism, "USER=" + user, "PASSWORD=" + kafkaPassword}, more...)
}

func TestSecuredKafka(t *testing.T) {
	t.Parallel()
	k := startSecuredKafka(t)
	k.admit(t, "a", kadm.ScramSha512)
	t.Run("two lakes share it and a source", func(t *testing.T) { t.Parallel(); twoLakesShare(t, k) })
	t.Run("a refused connection has its cure", func(t *testing.T) { t.Parallel(); refusedConnections(t, k) })
	t.Run("a missing ACL has its cure", func(t *testing.T) { t.Parallel(); missingACLs(t, k) })
}

func twoLakesShare(t *testing.T, k securedKafka) {
	k.admit(t, "ab", kadm.ScramSha256)
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(kafkaPassword+"\n"), 0o600))
	source := laketest.NewDatabase(t, shopTables)
	a := shop{k.lake(t, k.sasl, "a", k.login("a", "SCRAM-SHA-512", "PASSWORD=", "PASSWORD_FILE="+file)...), t, source}
	ab := shop{k.lake(t, k.sasl, "ab", k.login("ab", "scram-sha-256")...), t, source}
	for _, s := range []shop{a, ab} {
		s.Start()
		s.OK("source", "add", "shop", source.URL, "--mode", "log")
		s.OK("view", "create", "sales", "--sql", salesQuery)
	}
	// The responses for these rows are large enough to take turns.
	source.Exec("INSERT INTO orders SELECT g, md5(g::text), g FROM generate_series(100, 6000) AS g")
	for _, s := range []shop{a, ab} {
		s.requireFollows()
		s.damageSales()
		s.OK("view", "rebuild", "sales")
		s.requireCurrent()
		s.OK("verify")
		s.OK("status", "--check")
		require.NotContains(t, s.OK("status"), "ACL")
		_, metrics := s.Get("/metrics", s.Token)
		require.Contains(t, metrics, "\ndatasponge_topic_warnings 1\n", "one broker gives too few replicas")
		require.NotContains(t, metrics+s.OK("status", "--json")+storedInTopics(t, &laketest.Lake{Kafka: k.plain, Prefix: s.Prefix}), kafkaMark)
	}
	const slots = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
	require.Equal(t, "2", source.Value(slots))

	require.ErrorIs(t, k.client(t, "a", kadm.ScramSha512, kgo.ConsumeTopics(ab.topic())).PollFetches(t.Context()).Err(), kerr.TopicAuthorizationFailed)
	visible, err := kadm.NewClient(k.client(t, "a", kadm.ScramSha512)).ListTopics(t.Context())
	require.NoError(t, err)
	require.Contains(t, visible, a.topic())
	for _, topic := range visible.Names() {
		require.Regexp(t, `^a\.`, topic)
	}

	ab.OK("view", "drop", "sales")
	ab.OK("source", "remove", "shop", "--purge")
	laketest.Eventually(t, func(c require.TestingT) {
		groups, err := k.admin.ListGroups(t.Context())
		require.NoError(c, err)
		require.Contains(c, groups, "a.sales-v1")
		require.NotContains(c, groups, "ab.sales-v1")
	})
	ab.Stop(syscall.SIGTERM)
	require.Equal(t, "1", source.Value(slots))
	a.requireFollows()

	a.Env = append(a.Env, "DATASPONGE_KAFKA_SASL=PLAIN")
	a.Restart(syscall.SIGTERM)
	a.requireFollows()
	a.Stop(syscall.SIGTERM)

	certificate := k.authority.Issue("a")
	mutual := shop{k.lake(t, k.mutual, "a", "CA="+k.authority.File, "CERT="+certificate, "KEY="+certificate), t, source}
	mutual.Key = a.Key
	mutual.Start()
	mutual.requireFollows()
}

func refusedConnections(t *testing.T, k securedKafka) {
	stranger := deploytest.NewAuthority(t)
	foreign := stranger.Issue("a")
	for name, test := range map[string]struct {
		address  string
		settings []string
		cure     string
		// waits is true where the broker may hang up without saying why.
		waits bool
	}{
		"wrong password":       {k.sasl, k.login("a", "SCRAM-SHA-512", "PASSWORD=wrong"+kafkaMark), "check --kafka-user, the password", false},
		"wrong plain password": {k.sasl, k.login("a", "PLAIN", "PASSWORD=wrong"+kafkaMark), "check --kafka-user, the password", false},
		"untrusted broker":     {k.sasl, k.login("a", "SCRAM-SHA-512", "CA="+stranger.File), "with --kafka-ca", false},
		"wrong host name":      {strings.Replace(k.sasl, "127.0.0.1", "localhost", 1), k.login("a", "SCRAM-SHA-512"), "a name that its certificate has", false},
		"another's prefix":     {k.sasl, k.login("a", "SCRAM-SHA-512"), "check --prefix", false},
		"login not wanted":     {k.plain, k.login("a", "SCRAM-SHA-512", "CA="), "leave out --kafka-sasl", false},
		"plain text to TLS":    {k.sasl, nil, "add --kafka-tls", true},
		"TLS to plain text":    {k.plain, []string{"TLS=true"}, "leave out --kafka-tls", true},
		"no login":             {k.sasl, []string{"CA=" + k.authority.File}, "add --kafka-sasl", true},
		"no certificate":       {k.mutual, []string{"CA=" + k.authority.File}, "--kafka-cert", true},
		"untrusted client":     {k.mutual, []string{"CA=" + k.authority.File, "CERT=" + foreign, "KEY=" + foreign}, "--kafka-cert", true},
	} {
		t.Run(name, func(t *testing.T) {
			lake := k.lake(t, test.address, "refused", test.settings...)
			if test.waits {
				lake.Spawn()
			} else {
				lake.FailsToStart()
			}
			laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, lake.Log(), test.cure) })
		})
	}
}

func missingACLs(t *testing.T, k securedKafka) {
	for i, missing := range []string{"Topic Create", "Topic Read", "Topic Write", "TransactionalId Write", "Topic DescribeConfigs", "Group Read"} {
		t.Run(missing, func(t *testing.T) {
			user := fmt.Sprint("lacking", i)
			k.admit(t, user, kadm.ScramSha256, missing)
			lake := k.lake(t, k.sasl, user, k.login(user, "SCRAM-SHA-256")...)
			resource, operation, _ := strings.Cut(missing, " ")
			cure := fmt.Sprintf(`ACLs .*%s.* on its %s.*docs/kafka.md`, operation, strings.ToLower(resource[:5]))
			if operation != "DescribeConfigs" && resource != "Group" {
				require.Regexp(t, cure, lake.FailsToStart())
				return
			}
			lake.Spawn()
			laketest.Eventually(t, func(t require.TestingT) { require.Regexp(t, cure, lake.Run("status").Stdout) })
		})
	}
}

func TestOutsideRegistryWithAPrivateAuthority(t *testing.T) {
	t.Parallel()
	outside, authority := laketest.Serve(t), deploytest.NewAuthority(t)
	target, err := url.Parse(outside.URL)
	require.NoError(t, err)
	file := authority.Issue("registry")
	certificate, err := tls.LoadX509KeyPair(file, file)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	front.StartTLS()
	t.Cleanup(front.Close)

	lake := laketest.Serve(t, "--schema-registry", "https://user:"+outside.Token+"@"+front.Listener.Addr().String()+"/registry")
	awaitFault(t, lake, "registry", "--schema-registry-ca")
	lake.Env = []string{"DATASPONGE_SCHEMA_REGISTRY_CA=" + authority.File}
	lake.Restart(syscall.SIGTERM)
	openShop(t, lake)
}
