package pgtest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
)

// Program returns the path of a program that local.Program knows.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := local.Program(t.Context(), name, say)
	require.NoError(t, err)
	return path
}

// DuckDB runs a query in the time zone UTC, and returns one string for each
// row: its columns joined by "|", with NULL for a null.
func DuckDB(t testing.TB, query string) []string {
	t.Helper()
	const rowEnd = "\x1e" // values may hold newlines
	cmd := exec.CommandContext(t.Context(), Program(t, "duckdb"),
		"-init", os.DevNull, "-batch", "-bail", "-list", "-noheader", "-separator", "|", "-newline", rowEnd, "-nullvalue", "NULL")
	cmd.Env = append(os.Environ(), "TZ=UTC")
	cmd.Stdin = strings.NewReader("SET autoinstall_known_extensions = false;\n" + query + "\n;\n")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", query, &stderr)
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), rowEnd), rowEnd)
}
