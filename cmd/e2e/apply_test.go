package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// A project is a folder with a definitions file, and the lake that it is applied to.
type project struct {
	*laketest.Lake
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T, flags ...string) *project {
	return &project{Lake: laketest.Serve(t, flags...), t: t, dir: t.TempDir()}
}

func (p *project) write(name, text string) {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// apply returns all that the command printed, with paths relative to the folder.
func (p *project) apply(status int, text string, flags ...string) string {
	p.t.Helper()
	p.write("datasponge.yaml", text)
	env := append([]string{"DATASPONGE_URL=" + p.URL, "DATASPONGE_TOKEN=" + p.Token}, p.env...)
	result := laketest.Run(p.t, env, append([]string{"apply", "-f", filepath.Join(p.dir, "datasponge.yaml")}, flags...)...)
	output := strings.ReplaceAll(result.Stdout+result.Stderr, p.dir+"/", "")
	require.Equal(p.t, status, result.Status, "%s\n%s", text, output)
	return output
}

// converge applies a file, and requires that applying it again writes no definition.
func (p *project) converge(text string, flags ...string) string {
	p.t.Helper()
	output := p.apply(0, text, flags...)
	before := p.definitionsWritten()
	require.Contains(p.t, p.apply(0, text, flags...), "No changes.")
	require.Equal(p.t, before, p.definitionsWritten())
	return output
}

func (p *project) definitionsWritten() int64 {
	topic := p.Prefix + "._datasponge.definitions"
	ends, err := kafkaAdmin(p.t, p.Lake).ListEndOffsets(p.t.Context(), topic)
	require.NoError(p.t, err)
	end, _ := ends.Lookup(topic, 0)
	require.Positive(p.t, end.Offset)
	return end.Offset
}

func (p *project) role() string {
	role := "role_" + strings.ToLower(rand.Text()[:8])
	p.Warehouse.Exec("CREATE ROLE " + role)
	return role
}

// shopFile starts a file, whose next line is the sixth.
func (p *project) shopFile(source *laketest.Database) (string, *url.URL) {
	address := source.Reader()
	password, _ := address.User.Password()
	address.User, p.env = url.User(address.User.Username()), []string{"PW=" + password}
	return fmt.Sprintf("format: 1\nsources:\n  shop:\n    url: %s\n    password: ${PW}\n", address), address
}

func TestApplyFollowsAFileThroughVersionsAndPruning(t *testing.T) {
	t.Parallel()
	p, source := newProject(t), laketest.NewDatabase(t, shopTables)
	head, _ := p.shopFile(source)
	analysts, auditors := p.role(), p.role()
	reads := func(role string) string {
		return p.Warehouse.Value(fmt.Sprintf("SELECT has_table_privilege('%s', 'views.sales', 'SELECT')", role))
	}
	const indexes = `SELECT count(*) FROM pg_indexes WHERE indexname LIKE '%\_index\_%' AND schemaname = 'datasponge'`
	const big = "  big:\n    sql: SELECT region, '${PW}' AS text FROM views.sales WHERE cents > 0\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(head + "views:\r\n" + big +
		fmt.Sprintf("  sales:\r\n    file: sales.sql\r\n    indexes: [[region], [orders, cents]]\r\n    grants: [%s, %s]\r\n", analysts, auditors))
	require.NoError(t, err)
	p.write("sales.sql", "\ufeff"+salesQuery)

	before := p.definitionsWritten()
	require.Regexp(t, `(?s)create source shop.*create view sales.*create view big.*reads views.sales_v1.*Planned 3 changes`, p.apply(0, utf16, "--dry-run"))
	require.Equal(t, before, p.definitionsWritten())
	p.converge(utf16)
	p.Wait()
	p.ViewEquals("sales", source, "shop", salesQuery)
	require.Equal(t, []string{"${PW}"}, p.Warehouse.Lines("SELECT DISTINCT text FROM views.big"))
	require.Equal(t, []string{"2", "t"}, []string{p.Warehouse.Value(indexes), reads(auditors)})

	fewer := head + "views:\n" + big + fmt.Sprintf("  sales:\n    file: sales.sql\n    indexes: [[region]]\n    grants: [%s]\n", analysts)
	require.Contains(t, p.converge(fewer), "until --prune removes it: index (orders, cents), grant to "+auditors)
	p.converge(fewer, "--prune")
	p.Wait()
	require.Equal(t, []string{"1", "t", "f"}, []string{p.Warehouse.Value(indexes), reads(analysts), reads(auditors)})

	second := strings.Replace(salesQuery, "GROUP", "WHERE id > 10 GROUP", 1)
	p.write("sales.sql", second)
	require.Regexp(t, `(?s)version 2 beside version 1.*sales_v1 is not in the file, and stays because`, p.converge(fewer, "--prune"))
	p.Wait()
	p.ViewEquals("sales", source, "shop", salesQuery)

	third := strings.Replace(second, "10", "20", 1)
	p.write("sales.sql", third)
	promoted := head + "views:\n" + big + "  sales:\n    file: sales.sql\n    promoted: true\n"
	require.Regexp(t, `(?s)promote view sales_v3.*revoke from `+analysts+`.*remove view sales_v2.*big_v1 goes on reading views.sales_v1.*stays because views.big_v1 reads it`, p.converge(promoted, "--prune"))
	p.ViewEquals("sales", source, "shop", third)
	require.Equal(t, "f", reads(analysts))

	paused := strings.Replace(promoted, "views:", "    paused: true\nviews:", 1) + "    paused: true\n"
	p.converge(paused)
	require.Equal(t, "paused", p.Status().Sources[0].State)
	exported := p.OK("export")
	require.Contains(t, p.apply(0, exported, "--prune"), "No changes.")
	require.Contains(t, p.apply(0, p.OK("export", "--json"), "--prune"), "No changes.")
	empty := newProject(t)
	empty.env, empty.dir = p.env, p.dir
	empty.converge(exported)
	require.Equal(t, exported, empty.OK("export"))
	empty.converge(promoted)
	empty.Wait()
	empty.ViewEquals("sales", source, "shop", third)
	empty.ViewEquals("sales_v1", source, "shop", salesQuery)
	require.Equal(t, p.Warehouse.Rows("TABLE views.big"), empty.Warehouse.Rows("TABLE views.big"))

	require.Contains(t, p.converge("format: 1"), "source shop is not in the file")
	require.Contains(t, p.apply(1, "format: 1\nviews:\n  sales: {file: sales.sql}", "--prune"), "sales.sql:1:61: view sales: source shop is not in the file")
	require.Contains(t, p.apply(1, head+"views:\n"+big, "--prune"), "datasponge.yaml:8:46: view big: view sales is not in the file")

	p.Warehouse.Exec("CREATE VIEW public.mine AS TABLE views.sales")
	require.Regexp(t, `1 error:\n.*views.sales_v3, which is in use by view public.mine`, p.apply(1, "format: 1", "--prune"))
	p.Warehouse.Exec("DROP VIEW public.mine")
	require.Regexp(t, `(?s)remove view big_v1.*sales_v1.*sales_v3.*remove source shop.*Applied 4 changes`, p.converge("format: 1", "--prune"))
	require.Equal(t, "format: 1\n", p.OK("export"))
	require.NotEmpty(t, readTopic(t, p.Lake, p.Prefix+".shop.public.orders"))
}

func TestApplyThatIsCutShortSaysHowFarItGot(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	source := laketest.NewDatabase(t, shopTables, "CREATE TABLE late AS SELECT id FROM generate_series(1, 20000) AS id")
	head, _ := p.shopFile(source)
	p.converge(head + "    tables: [orders]\nviews:\n  sales:\n    sql: " + salesQuery)
	p.Wait()

	// At this rate the new table does not load while the test runs.
	const query, slow = "SELECT count(*) FROM shop.late", "    scan_rate: 1\n"
	views := "views:\n  sales:\n    promoted: true\n    sql: " + query
	p.write("slow.yaml", head+slow+views)
	var stdout strings.Builder
	command := p.Command("apply", "-f", filepath.Join(p.dir, "slow.yaml"), "--prune")
	command.Env, command.Stdout = append(command.Env, p.env...), &stdout
	pipe, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	stderr := bufio.NewReader(pipe)
	line, _ := stderr.ReadString('\n')
	require.Contains(t, line, "Waiting for sales_v2")
	p.Restart(syscall.SIGKILL)
	rest, _ := io.ReadAll(stderr)
	require.Error(t, command.Wait())
	require.Contains(t, string(rest), "after 2 of 4 changes; run the command again")
	require.Regexp(t, `(?s)update source shop\n.*create view sales\n.*promote view sales_v2 \(not done\).*remove view sales_v1 \(not done\)`, stdout.String())
	require.Contains(t, p.apply(1, head+slow+views, "--timeout", "1s"), "the time ran out")
	p.ViewEquals("sales", source, "shop", salesQuery)

	p.converge(head+views, "--prune")
	require.Equal(t, "20000", p.Warehouse.Value("TABLE views.sales"))
}

func TestFileWithErrorsAppliesNothingAndNamesEachLine(t *testing.T) {
	t.Parallel()
	p, source := newProject(t), laketest.NewDatabase(t, shopTables)
	head, address := p.shopFile(source)
	p.write("bad.sql", "SELECT id,\n  cnets\nFROM shop.orders")
	text := head + fmt.Sprintf(`    exclude_columns: [region]
  down:
    url: postgres://nobody@%s/shop #! no connection
  unknown:
    url: %s
    password: ${PW}
    tables:
      - orders
      - ordrs #! did you mean "orders"
  refusing:
    url: %[2]s #! password authentication failed
    password: wrong-password
  unset:
    url: %[2]s
    password: ${MISSING} #! ${MISSING} is not set
  events: #! is reserved
    url: %[2]s
views:
  good: {sql: SELECT id FROM shop.orders}
  blameless: {sql: SELECT * FROM down.orders JOIN views.in_file USING (id)}
  in_file: {file: bad.sql}
  missing: {file: missing.sql} #! missing.sql: no such file
  excluded:
    sql: |
      SELECT id,
        region #! "region" does not exist
      FROM shop.orders
  over_new:
    sql: SELECT cents FROM views.good #! "cents" does not exist
  ping: {sql: SELECT * FROM views.pong}
  pong: {sql: SELECT * FROM views.ping} #! cycle
  syntax: {sql: SELEC 1} #! syntax error
  access:
    sql: SELECT id FROM shop."public.orders"
    indexes: [[di]] #! no column "di"
    grants: [nobody_at_all] #! no role
  zoned:
    sql: SELECT 1
    time_zone: Mars/Olympus #! no time zone
  misspelt: {sql: SELECT 1, grant: [a]} #! did you mean "grants"
  named_v2: #! ends like the name of a version
    sql: SELECT 1
`, laketest.FreeAddress(t), address)
	var plain strings.Builder
	wanted := map[string]string{"bad.sql:2:": `"cnets" does not exist`}
	for i, line := range strings.Split(text, "\n") {
		line, says, marked := strings.Cut(line, " #! ")
		if plain.WriteString(line + "\n"); marked {
			wanted[fmt.Sprintf("datasponge.yaml:%d:", i+1)] = says
		}
	}
	before := p.definitionsWritten()
	output := p.apply(1, plain.String())
	require.Contains(t, output, fmt.Sprintf("because of %d errors", len(wanted)))
	_, errors, _ := strings.Cut(output, "Error:")
	for place, says := range wanted {
		_, rest, _ := strings.Cut(errors, "\n"+place)
		message, _, _ := strings.Cut(rest, "\n")
		require.Contains(t, message, says, "%s\n%s", place, output)
	}
	require.NotContains(t, output, "wrong-password")
	require.Equal(t, before, p.definitionsWritten())

	// A change to a source must not break a view that is there already.
	sales := "views:\n  sales:\n    sql: " + salesQuery + "\n"
	p.converge(head + sales)
	narrower := head + "    exclude_columns: [region]\n"
	require.Contains(t, p.apply(1, narrower+sales), "datasponge.yaml:9:17: view sales")
	require.Contains(t, p.apply(0, narrower, "--dry-run"), "views.sales_v1 will be held")
}

func TestApplySeesAChangedPasswordAndShowsNone(t *testing.T) {
	t.Parallel()
	p, source := newProject(t, "--log-level", "debug"), laketest.NewDatabase(t, shopTables)
	_, address := p.shopFile(source)
	user := address.User.Username()
	inURL := "format: 1\nsources:\n  shop:\n    url: " + strings.Replace(address.String(), "@", ":${PW}@", 1) + "\n"
	var shown string
	for i, secret := range []string{"s3cr3t /?#@:%41&+é", "s3cr3t ${again}"} {
		source.Exec(fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", user, secret))
		p.env = []string{"PW=" + secret}
		output := p.converge(inURL, "--timeout", laketest.Patience.String())
		require.Contains(t, output, []string{"create source shop", "password: changed"}[i])
		shown += output
		p.Wait()
	}
	exported := p.OK("export")
	require.Contains(t, exported, "password: ${PW}")
	p.env = []string{"PW=s3cr3t but wrong"}
	shown += p.apply(1, exported, "--json")

	p.env = nil
	require.Contains(t, p.converge(exported+"    interval: 1s\n"), "keeps the password that it has")
	p.Wait()
	require.Contains(t, p.apply(1, strings.Replace(exported, address.Host, laketest.FreeAddress(t), 1)), "only with the stored URL")
	require.Contains(t, p.apply(1, strings.Replace(exported, "${PW}", "${WP}", 1)), "${WP} is not set")

	p.OK("source", "add", "by_hand", source.Reader().String(), "--mode", "diff")
	exported = p.OK("export")
	require.Contains(t, exported, "${BY_HAND_PASSWORD}")
	require.Contains(t, p.apply(0, exported, "--prune"), "No changes.")
	require.NotContains(t, shown+exported+p.Log(), "s3cr3t")
	_, schema := p.Get("/api/v1/export/schema", p.Token)
	require.JSONEq(t, p.OK("export", "--schema"), schema)
}

func TestApplyPlansAHistoryTableBeforeItIsKept(t *testing.T) {
	t.Parallel()
	p, source := newProject(t), laketest.NewDatabase(t, shopTables)
	head, _ := p.shopFile(source)
	const changes = "views:\n  changes:\n    sql: SELECT id, _before_cents FROM history.\"shop.orders\"\n"
	require.Contains(t, p.apply(1, head+strings.Replace(changes, "cents", "cnets", 1)), "did you mean _before_cents")
	require.Contains(t, p.apply(1, head+strings.Replace(changes, "orders", "order", 1)), "there is no table")
	require.Contains(t, p.apply(0, head+changes, "--dry-run"), "Planned 2 changes")
	p.converge(head)
	before := p.definitionsWritten()
	p.apply(0, head+changes, "--dry-run")
	require.Equal(t, before, p.definitionsWritten())
	p.converge(head + changes)
	p.Wait()
	require.Equal(t, "40", p.Warehouse.Value("SELECT count(*) FROM views.changes"))
	p.converge(head + changes + "    indexes: [[id]]\n")
	require.Contains(t, p.apply(1, "format: 1\n"+changes, "--prune"), "source shop is not in the file")
}

func TestPruningKeepsTheBuildsProcessors(t *testing.T) {
	t.Parallel()
	c := openCounter(t)
	p := &project{Lake: c.Lake, t: t, dir: t.TempDir()}
	require.NotContains(t, p.OK("export"), "counted")
	require.Contains(t, p.converge("format: 1\nviews:\n  copy: {sql: TABLE views.counted}", "--prune"), "stays because views.counted_v1 reads it")
	p.Wait()
	p.ViewEquals("copy", c.source, "shop", salesQuery)
	require.Contains(t, p.converge("format: 1", "--prune"), "Applied 1 change.")
	c.requireCounts()
}
