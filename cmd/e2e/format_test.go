package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestNewerFormatsAreRefused(t *testing.T) {
	t.Parallel()
	const refusal, newer = "has format 99, and this build reads up to", `{"format":99,"value":7,"number":"seven"}`
	c := openCounter(t)
	write := func(topic, key string, value []byte) {
		produce(t, c.Lake, &kgo.Record{Topic: c.Prefix + "._datasponge." + topic, Key: []byte(key), Value: value})
	}

	c.Stop(syscall.SIGTERM)
	heads := readTopic(t, c.Lake, c.Prefix+"._datasponge.checkpoints.counted-2dv1")
	write("checkpoints.counted-2dv1", "head", bytes.Replace(heads[len(heads)-1].Value, []byte(`{\"format\":1,`), []byte(`{\"format\":99,`), 1))
	c.Start()
	awaitFault(t, c.Lake, "views.counted_v1", "its state "+refusal)

	c.Stop(syscall.SIGTERM)
	write("checkpoints.shop", "head", []byte(newer))
	c.Start()
	awaitFault(t, c.Lake, "source shop", "head "+refusal)

	write("control", "report/x", []byte(newer))
	awaitFault(t, c.Lake, "report/x "+refusal)
	c.Stop(syscall.SIGTERM)
	refusedStart(t, c.Lake, "report/x "+refusal)
	write("definitions", "source/x", []byte(newer))
	refusedStart(t, c.Lake, "source/x "+refusal)
}

func TestNewerArchiveIsRefused(t *testing.T) {
	t.Parallel()
	const refusal = "has format 99, and this build reads up to"
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "latest.json"), []byte(`{"format":99,"content":7}`), 0o600))
	lake := archivingLake(t, folder)
	awaitFault(t, lake, "archive: ", refusal)
	require.Contains(t, lake.Fails("restore", "--from", "file://"+folder), refusal)
}
