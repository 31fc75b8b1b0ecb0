package ebbtest

import (
	"os/exec"
	"regexp"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

var dumpKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*`)

// SchemaDump is what pg_dump says of the database's schema, without the ledger and the gates.
func (p *Project) SchemaDump() string {
	p.t.Helper()
	dump, err := exec.CommandContext(p.t.Context(), pgtest.Program(p.t, "pg_dump"), "--schema-only", "--exclude-schema=ebb", "--exclude-schema=gate_*", p.URL).CombinedOutput()
	require.NoError(p.t, err, string(dump))
	return dumpKey.ReplaceAllString(string(dump), "")
}
