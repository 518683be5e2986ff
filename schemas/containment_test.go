package schemas_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// docs/security.md keeps findings in hamba/avro's decoder because no data reaches it. The linter keeps the package out of the other folders.
func TestHambaDecodesNoData(t *testing.T) {
	decoding := regexp.MustCompile(`\bavro\.\w*(Unmarshal|Decoder|Reader|Config|API)\w*|hamba/avro/v2/\w+|[\w.] "github.com/hamba/avro/v2"`)
	users := 0
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if strings.Contains(string(source), "hamba/avro") {
			users++
			assert.Empty(t, decoding.FindAllString(string(source), -1), path)
		}
		return err
	}))
	require.Positive(t, users, "nothing imports it now, so remove this test and its findings")
}
