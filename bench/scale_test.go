//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

type scaleResult struct {
	// seconds leaves out the gap between the kill and the first batch after it.
	seconds, gap, planSeconds float64
	peakMB, events            float64
}

// purgeWithAKill purges 97% of a table, and kills the worker when half have gone.
func purgeWithAKill(t *testing.T, rows int) (result scaleResult) {
	t.Run(fmt.Sprint(rows), func(t *testing.T) {
		p := newProject(t, "SET maintenance_work_mem = '1GB';"+narrow(rows, 0.97)+ageIndex, deletes)
		settle(p.DB)
		due := int64(rows) * 97 / 100
		var planned dryrun.Plan
		result.planSeconds = timed(func() { planned = p.Plan(asOf) })
		t.Logf("plan: %d due of %d, estimated %t", planned.Rules[0].Tables[0].Due, due, planned.Rules[0].Estimated)

		await := func(moreThan int64) (deleted int64) {
			for deleted <= moreThan {
				time.Sleep(50 * time.Millisecond)
				deleted = p.Int("SELECT coalesce(sum(deleted[1]), 0)::bigint FROM ebb.rule_run")
			}
			return deleted
		}
		first := p.Worker()
		var second *ebbtest.Process
		result.seconds = timed(func() {
			run := p.Start("run", "--json", asOf)
			await(due / 2)
			first.Kill()
			result.gap = timed(func() {
				second = p.Worker()
				await(await(0))
			})
			for !run.Ended() {
				time.Sleep(10 * time.Millisecond)
			}
			require.Equal(t, due, ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Tables[0].Deleted)
		}) - result.gap
		second.Kill()
		result.peakMB = float64(max(first.PeakMemory(), second.PeakMemory())) / megabyte
		require.Equal(t, fmt.Sprint(int64(rows)-due, " ", due), p.Text("SELECT count(*) || ' ' || min(id) FROM events"))

		temporal := pgtest.TemporalClient(t, "")
		branch, err := temporal.DescribeWorkflow(t.Context(), p.Queue+"-run-1-delete-data", "")
		require.NoError(t, err)
		result.events = float64(branch.HistoryLength)
	})
	return result
}

func TestHundredMillion(t *testing.T) {
	small, large := purgeWithAKill(t, scaled(10_000_000)), purgeWithAKill(t, scaled(100_000_000))
	atMost(t, "100 million rows, time per row against 10 million", large.seconds/10/small.seconds, 1.5,
		fmt.Sprintf("%.1f s against %.1f s, and gaps of %.1f s and %.1f s after the kill", large.seconds, small.seconds, large.gap, small.gap))
	atMost(t, "100 million rows, peak memory against 10 million", large.peakMB/small.peakMB, 1.25, fmt.Sprintf("%.0f MB against %.0f MB", large.peakMB, small.peakMB))
	atMost(t, "100 million rows, history against 10 million", large.events/small.events, 1.25, fmt.Sprintf("%.0f events against %.0f", large.events, small.events))
	atMost(t, "100 million rows, seconds for ebb plan", large.planSeconds, 10, "it estimates")
}
