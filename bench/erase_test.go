//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

// TestErase compares the erasure of 1,000 people to one archive verify. The first thousand have rows in
// every segment, which is the worst case. The second have theirs in the oldest tenth of the archive.
func TestErase(t *testing.T) {
	const people, early = 1000, 1_000_000
	rows := scaled(10_000_000)
	customer := fmt.Sprintf("CASE WHEN n <= %d AND n %% 100 = 5 THEN %d + n / 100 %% %d * 100 ELSE n %% 100000 END", rows/10, early, people)
	p := newProject(t, ticketsOfSQL("bigint", "n", customer, rows), ticketsPolicy+"\nsubjects:\n  customer: [{table: tickets, by: customer_id, erase: delete}]")
	p.Setenv(secret.Variable, secret.New())
	settle(p.DB)
	// A run of this size may outlast the time for which a test waits on one command.
	run := p.StartRun()
	for !run.Ended() {
		p.Exec("SELECT pg_sleep(0.2)")
	}
	run.Wait(0)
	settle(p.DB)
	for _, spread := range []struct {
		name        string
		first, rows int
	}{{"every segment", 0, rows / 100}, {"a tenth of the segments", early, rows / 1000}} {
		verified := timed(func() { p.Ebb(0, "archive", "verify") })
		args := []string{"erase", "customer", "--with-worker", "--json"}
		for i := range people {
			args = append(args, fmt.Sprint(spread.first+100*i))
		}
		var erasing *ebbtest.Process
		erased := timed(func() {
			erasing = p.Start(args...)
			erasing.Wait(0)
		})
		report := ebbtest.Decode[job.ErasureReport](t, erasing.Output())
		require.EqualValues(t, spread.rows, report.Tables[0].Archived.Deleted)
		detail := fmt.Sprintf("%d rows, %d segments rewritten, %.1f s against %.1f s", rows, report.Segments, erased, verified)
		atMost(t, "erasure against archive verify, people in "+spread.name, erased/verified, 2, detail)
		atMost(t, "MB for an erasure, people in "+spread.name, float64(erasing.PeakMemory())/megabyte, 256, detail)
	}
}
