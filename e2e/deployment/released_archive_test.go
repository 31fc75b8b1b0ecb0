package deployment_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestADumpOfAReleasedLedgerIsRefused(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", shopPolicy)
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS("testdata/v0.1/half-done/archive")))
	load(t, p.DB, strings.ReplaceAll(read(t, "testdata/v0.1/half-done/database.sql"), fixtureDir, p.Dir))
	files := p.ArchiveFiles()
	require.Empty(t, p.Plan().ArchiveFault, "a plan reads a released ledger as it is")
	require.Contains(t, p.Ebb(1, "archive", "reindex").Stderr, "was copied")
	require.Equal(t, files, p.ArchiveFiles())

	p.Ebb(0, "archive", "reindex", "--take-over")
	require.Equal(t, p.Sorted(`SELECT n::text FROM generate_series(1, 200) n WHERE n NOT IN (SELECT id FROM orders)`), p.Archived("public.orders", "id"))
}

func TestAReleasedArchiveExpiresOnlyByItsOwnRule(t *testing.T) {
	t.Parallel()
	policy := func(rule, table, grace string) string {
		return "archive: {url: archive, keep: 1y, grace: " + grace + "}\nrules: [{name: " + rule + ", table: " + table + ", age: at, keep: 1y, unless: 'true', action: archive}]"
	}
	p := ebbtest.New(t, shopSQL+"; ALTER TABLE orders RENAME TO sales", policy("sales", "sales", "0"))
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS("testdata/v0.1/archive")))
	p.Ebb(0, "archive", "reindex")
	p.Run(0)
	require.Len(t, p.Archived("public.orders", "id"), 200, "the segments record no period")

	p.WritePolicy(policy("orders", "sales", "100y"))
	require.Contains(t, p.Run(0).Notes[0], "archive.grace")
	p.WritePolicy(policy("sales", "sales", "0"))
	p.Ebb(0, "hold", "add", "case", "--table", "sales", "--where", "id = 1")
	p.Ebb(0, "archive", "expire", "--rule", "orders")
	require.Equal(t, []string{"1"}, p.Archived("public.orders", "min(id)"))
	require.Less(t, len(p.Archived("public.orders", "id")), 200)

	p.Ebb(0, "hold", "release", "case")
	p.WritePolicy(policy("orders", "sales", "0"))
	p.Run(0)
	require.Equal(t, []string{"_owner.json"}, ebbtest.WithoutReceipts(p.ArchiveFiles()))
}
