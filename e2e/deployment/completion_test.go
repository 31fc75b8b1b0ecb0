package deployment_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli"
)

func TestShellsCompleteCommandsAndRules(t *testing.T) {
	t.Parallel()
	ebb := func(args ...string) string {
		var stdout, stderr strings.Builder
		require.Zero(t, cli.Main(args, nil, &stdout, &stderr), &stderr)
		return stdout.String()
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		require.Contains(t, ebb("completion", shell), "__complete", shell)
	}
	require.NoError(t, exec.Command("bash", "-n", "-c", ebb("completion", "bash")).Run())
	require.Equal(t, "search\n:4\n", ebb("__completeNoDesc", "archive", "se"))

	policy := filepath.Join(t.TempDir(), "other.yaml")
	require.NoError(t, os.WriteFile(policy, []byte(shopPolicy+"  - {name: evidence, table: cases, keep: forever}\n"), 0o600))
	// The last line, :4, tells the shell to offer no file names.
	for _, command := range []string{"plan", "run", "restore", "archive list", "archive search"} {
		args := append(strings.Fields("__complete "+command), "--policy", policy, "--rule")
		require.Equal(t, "orders\nevents\n:4\n", ebb(append(args, "")...), command)
		require.Equal(t, "events\n:4\n", ebb(append(args, "ev")...), command)
	}
	require.Equal(t, ":4\n", ebb("__complete", "run", "--policy", policy+".missing", "--rule", ""))
}
