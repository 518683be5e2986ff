package e2e

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

var deployTools = flag.Bool("deploy-tools", false, "check deploy/ with the programs that make check-deploy puts in PATH")

// A toolbox runs other makers' programs in a home of their own, where they find none of the user's clusters or settings.
type toolbox struct {
	t    *testing.T
	home string
}

func newToolbox(t *testing.T) toolbox {
	if !*deployTools {
		t.Skip("make check-deploy runs this")
	}
	return toolbox{t, t.TempDir()}
}

func (b toolbox) command(words ...string) *exec.Cmd {
	command := exec.CommandContext(b.t.Context(), words[0], words[1:]...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.home}
	return command
}

func (b toolbox) try(words ...string) (string, error) {
	output, err := b.command(words...).CombinedOutput()
	return string(output), err
}

func (b toolbox) run(words ...string) string {
	b.t.Helper()
	output, err := b.try(words...)
	require.NoError(b.t, err, output)
	return output
}

// start runs a server until the test ends.
func (b toolbox) start(words ...string) {
	var log strings.Builder
	server := b.command(words...)
	server.Stdout, server.Stderr = &log, &log
	require.NoError(b.t, server.Start())
	b.t.Cleanup(func() {
		if _ = server.Wait(); b.t.Failed() {
			b.t.Logf("%s ended with:\n%s", words[0], log.String()[max(0, log.Len()-2000):])
		}
	})
}

func (b toolbox) file(name, content string) string {
	path := filepath.Join(b.home, name)
	require.NoError(b.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestDeployAlertRules(t *testing.T) {
	tools := newToolbox(t)
	tools.run("promtool", "check", "config", deployFolder+"prometheus/prometheus.yml")
	tools.run("promtool", "test", "rules", deployFolder+"prometheus/alerts_test.yml")
}

func TestDeployPanelsHaveDataInPrometheus(t *testing.T) {
	tools, address := newToolbox(t), laketest.FreeAddress(t)
	rules, err := filepath.Abs(deployFolder + "prometheus/alerts.yml")
	require.NoError(t, err)
	config := fmt.Sprintf("{global: {scrape_interval: 2s, evaluation_interval: 2s}, rule_files: [%q], scrape_configs: [{job_name: datasponge, static_configs: [{targets: [%q]}]}]}",
		rules, strings.TrimPrefix(eventfulLake(t).URL, "http://"))
	tools.start("prometheus", "--web.listen-address", address, "--storage.tsdb.path", tools.home+"/data", "--config.file", tools.file("prometheus.yml", config))
	variables := strings.NewReplacer("$job", "datasponge", "$__rate_interval", "1m")
	for _, query := range append(panelQueries(t), metricQuery{name: "the failing view's alert", expr: `ALERTS{alertname="DataSpongeViewHeld", view="failing_v1"}`}) {
		laketest.Eventually(t, func(t require.TestingT) {
			answer, err := tools.try("promtool", "query", "instant", "http://"+address, variables.Replace(query.expr))
			require.NoError(t, err, answer)
			require.Contains(t, answer, "=>", query.name)
		})
	}
}

func TestDeployCompose(t *testing.T) {
	tools := newToolbox(t)
	config := func(secrets string) (string, error) {
		return tools.try("docker-compose", "-f", deployFolder+"compose/compose.yaml", "--env-file", secrets, "config", "--format", "json")
	}
	refusal, err := config(tools.file("empty", ""))
	require.Error(t, err, "no secret has a default")
	require.Contains(t, refusal, "make-env.sh")

	tools.run(deployFolder+"compose/make-env.sh", tools.home+"/env")
	resolved, err := config(tools.home + "/env")
	require.NoError(t, err, resolved)
	var project struct {
		Services map[string]struct {
			Ports []struct {
				Host string `json:"host_ip"`
			}
			Volumes []struct{ Type, Source string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(resolved), &project), resolved)
	require.Subset(t, project.Services, captures(`"(\w+):8470"`, readText(t, deployFolder+"prometheus/prometheus.yml")))
	for name, service := range project.Services {
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.Host, name)
		}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" {
				assert.FileExists(t, volume.Source, name)
			}
		}
	}
}

func TestDeploySystemdUnit(t *testing.T) {
	tools := newToolbox(t)
	unit := tools.file("datasponge.service", strings.ReplaceAll(readText(t, deployFolder+"systemd/datasponge.service"), "/usr/local/bin/datasponge", laketest.Binary(t)))
	// It exits with 0 after a misspelt setting, and only prints that.
	require.Empty(t, tools.run("systemd-analyze", "verify", unit))
	// That is an exposure of 2.0, on a scale from 0 to 10.
	tools.run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

// An API server with no kubelet checks and admits the manifests, and runs nothing.
func TestDeployKubernetes(t *testing.T) {
	tools, token := newToolbox(t), rand.Text()
	store, peers, address := "http://"+laketest.FreeAddress(t), "http://"+laketest.FreeAddress(t), laketest.FreeAddress(t)
	tools.start("etcd", "--data-dir", tools.home+"/etcd", "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	key := tools.home + "/accounts.key"
	tools.run("openssl", "genrsa", "-out", key, "2048")
	tools.start("kube-apiserver", "--etcd-servers", store, "--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--cert-dir", tools.home, "--service-cluster-ip-range", "10.96.0.0/24",
		"--token-auth-file", tools.file("tokens.csv", token+",admin,1,system:masters\n"),
		"--service-account-issuer", "https://"+address, "--service-account-key-file", key, "--service-account-signing-key-file", key)
	kubectl := []string{"kubectl", "--server", "https://" + address, "--certificate-authority", tools.home + "/apiserver.crt", "--token", token}
	laketest.Eventually(t, func(t require.TestingT) {
		answer, err := tools.try(append(kubectl, "get", "--raw", "/readyz")...)
		require.NoError(t, err, answer)
	})
	// A pod that breaks the namespace's security standard is a warning.
	created := tools.run(append(kubectl, "apply", "--validate=strict", "--warnings-as-errors", "-k", deployFolder+"kubernetes")...)
	require.Contains(t, created, "statefulset.apps/datasponge created")
}
