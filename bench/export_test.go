//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// TestExport measures the memory for a person who has half of all rows, half of them archived. Their export is larger than the limit.
func TestExport(t *testing.T) {
	rows := scaled(4_000_000) / 4 * 4
	p := newProject(t, ticketsOfSQL("bigint", "n", "n % 2", rows),
		ticketsPolicy[:len(ticketsPolicy)-1]+", where: id % 4 < 2}\nsubjects:\n  customer: [{table: tickets, by: customer_id, erase: delete}]")
	settle(p.DB)
	// A run of this size may outlast the time for which a test waits on one command.
	run := p.StartRun()
	for !run.Ended() {
		p.Exec("SELECT pg_sleep(0.2)")
	}
	run.Wait(0)
	var exporting *ebbtest.Process
	took := timed(func() {
		exporting = p.Start("export", "customer", "1", "--out", "out", "--json")
		exporting.Wait(0)
	})
	counts := ebbtest.Decode[erase.ExportReport](t, exporting.Output()).Tables[0]
	require.EqualValues(t, rows/4, counts.Live)
	require.EqualValues(t, rows/4, counts.Archived)
	atMost(t, "MB for an export", float64(exporting.PeakMemory())/megabyte, 256, fmt.Sprintf("%d rows in %.1f s", rows/2, took))
}
