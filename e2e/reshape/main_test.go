// Package reshape_test partitions, switches and compacts tables that have all kinds of dependents.
package reshape_test

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const scaffolding = `SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^ebb_(switch|convert)') + (SELECT count(*) FROM pg_proc WHERE proname ~ '^ebb_(switch|voucher)')
	+ (SELECT count(*) FROM ebb.undo)`

var dumpKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*`)

func schemaOf(t *testing.T, p *ebbtest.Project) string {
	t.Helper()
	dump, err := exec.Command(pgtest.Program(t, "pg_dump"), "--schema-only", "--exclude-schema=ebb", "--exclude-schema=gate_*", p.URL).CombinedOutput()
	require.NoError(t, err, string(dump))
	return dumpKey.ReplaceAllString(string(dump), "")
}
