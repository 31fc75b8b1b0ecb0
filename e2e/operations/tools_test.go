//go:build tools

package operations_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// tool finds a program by one of its names, on the PATH or where .ci/tools puts it.
func tool(t *testing.T, names ...string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	for _, name := range names {
		for _, candidate := range []string{name, filepath.Join(cache, "ebb", "tools", name)} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	t.Fatalf("%s not found: install it, or run .ci/tools", names[0])
	return ""
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	out, err := exec.Command(tool(t, "promtool"), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", "../../deploy/alerts.yaml")
	promtool(t, "test", "rules", "../../deploy/alerts_test.yaml")
}

func TestShippedQueriesParse(t *testing.T) {
	t.Parallel()
	rules := "groups:\n- name: all\n  rules:\n"
	for _, query := range shippedQueries(t) {
		rules += "  - record: query\n    expr: '" + query + "'\n"
	}
	file := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(file, []byte(rules), 0o600))
	promtool(t, "check", "rules", "--lint=none", file)
}
