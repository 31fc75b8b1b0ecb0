package archive_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func archivedCounts(p *ebbtest.Project, tables ...string) (counts []int) {
	for _, table := range tables {
		counts = append(counts, len(p.Archived("public."+table, "id")))
	}
	return counts
}

func TestEachSegmentExpiresByItsOwnPeriodAfterItsGrace(t *testing.T) {
	t.Parallel()
	tables := []string{"invoices", "mails", "logs", "deeds"}
	p := ebbtest.New(t, archivetest.AgedSQL(tables...), archivetest.AgedPolicy(", keep: forever", "invoices", "mails, archive: {keep: 1y}"))
	require.Contains(t, p.Run(0).Notes[0], "archive.grace")
	require.Equal(t, []int{20, 20, 0, 0}, archivedCounts(p, tables...))

	p.WritePolicy(archivetest.AgedPolicy(", keep: 90d, grace: 0", "logs", "deeds, archive: {keep: forever}"))
	planned := p.Plan().Expiry
	require.Len(t, planned.Rules, 1)
	require.Equal(t, "mails 1y 20", fmt.Sprint(planned.Rules[0].Rule, " ", planned.Rules[0].Keep, " ", planned.Rows))
	require.Equal(t, []int{20}, archivedCounts(p, "mails"))
	p.Run(0)
	require.Equal(t, []int{20, 0, 0, 20}, archivedCounts(p, tables...))

	require.Contains(t, p.Ebb(2, "archive", "expire", "--rule", "deeds").Stderr, "--keep")
	require.Contains(t, p.Ebb(2, "archive", "expire", "--rule", "invoice").Stderr, "no segment of rule")
	require.Contains(t, p.Ebb(0, "archive", "expire", "--rule", "invoices", "--dry-run").Stdout, "would expire")
	p.Ebb(0, "archive", "expire", "--rule", "invoices", "--keep", "100y")
	require.Equal(t, []int{20}, archivedCounts(p, "invoices"))
	p.Ebb(0, "archive", "expire", "--rule", "invoices")
	require.Equal(t, []int{0, 0, 0, 20}, archivedCounts(p, tables...))
	p.RequireTidyArchive()
}

func TestAHoldKeepsTheSegmentsThatItMatchesThroughRenames(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.AgedSQL("orders"), archivetest.AgedPolicy(", keep: 50y", "orders"))
	p.Run(0, "--as-of", "2020-01-13")
	p.Run(0)
	p.Exec(`ALTER TABLE orders RENAME TO sales; ALTER TABLE sales RENAME owner TO customer; ALTER TABLE sales ADD owner int`)
	p.WritePolicy(archivetest.AgedPolicy(", keep: 1y, grace: 0", "sales"))
	expire := func() string { return p.Ebb(0, "archive", "expire", "--rule", "orders").Stdout }

	for _, unknowable := range []string{"owner = 99", "id IN (SELECT id FROM sales)"} {
		p.Ebb(0, "hold", "add", "doubt", "--table", "sales", "--where", unknowable)
		require.Contains(t, expire(), "cannot be evaluated")
		p.Ebb(0, "hold", "release", "doubt")
	}
	require.Equal(t, []int{20}, archivedCounts(p, "orders"))

	p.Ebb(0, "hold", "add", "case", "--table", "sales", "--where", "sales.customer = 15")
	require.Contains(t, expire(), "hold case keeps")
	held := p.Sorted(`SELECT generate_series(11, 20)::text`)
	require.Equal(t, held, p.Archived("public.orders", "id"))

	// The archive's record binds a ledger that has lost the hold.
	p.Exec(`DELETE FROM ebb.hold`)
	expire()
	require.Equal(t, held, p.Archived("public.orders", "id"))
	p.Ebb(0, "archive", "verify")
	p.Ebb(0, "hold", "release", "case")
	expire()
	require.Equal(t, []string{"_owner.json"}, ebbtest.WithoutReceipts(p.ArchiveFiles()))
}
