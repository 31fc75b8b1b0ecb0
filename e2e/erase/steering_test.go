package erase_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const theirVisits = `SELECT count(*) FROM visits WHERE who = 'ann'`

// newVisits has 80 rows of each of two people, which take eight seconds to erase.
func newVisits(t *testing.T) *ebbtest.Project {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE visits AS SELECT n AS id, who, now() AS at FROM generate_series(1, 80) n, unnest('{ann,bob}'::text[]) who`, `
pace: {rows_per_second: 10}
rules: [{name: visits, table: visits, age: at, keep: 1y, action: delete}]
subjects: {visitor: [{table: visits, by: who, erase: delete}]}`)
	p.Setenv("EBB_KEY", key)
	return p
}

func eraseAnn(more ...string) []string {
	return append([]string{"erase", "visitor", "ann", "--with-worker", "--json"}, more...)
}

func awaitFewerVisits(p *ebbtest.Project, than int64) {
	p.WaitFor(fmt.Sprintf("SELECT (%s) < %d", theirVisits, than))
}

// requireStandstill returns how many of the person's rows are left, which must be some.
func requireStandstill(t *testing.T, p *ebbtest.Project) int64 {
	t.Helper()
	left := p.Int(theirVisits)
	time.Sleep(1500 * time.Millisecond)
	require.Equal(t, left, p.Int(theirVisits))
	require.Positive(t, left)
	return left
}

func TestAnErasureIsPausedResumedAndCancelledAndKeepsThePace(t *testing.T) {
	p := newVisits(t)
	erasing := p.Start(eraseAnn()...)
	awaitFewerVisits(p, 80)
	p.Ebb(0, "pause")
	left := requireStandstill(t, p)
	require.Regexp(t, `EraseJob .* paused`, p.Ebb(0, "runs").Stdout)
	status := p.Start("status")
	status.Status()
	require.Contains(t, fmt.Sprint(status.Output()), "the erasure in run 1 is paused")

	p.Ebb(0, "resume", "1")
	awaitFewerVisits(p, left)
	p.Ebb(0, "cancel", "1")
	left = requireStandstill(t, p)
	require.Equal(t, job.StatusCancelled, ebbtest.Decode[job.ErasureReport](t, erasing.Wait(3)).Status)
	require.Contains(t, p.Ebb(2, "undo", "1").Stderr, "cannot be undone")

	done := ebbtest.Decode[job.ErasureReport](t, p.Ebb(0, eraseAnn()...))
	require.EqualValues(t, 80, done.Tables[0].Live.Deleted)
	require.Equal(t, []string{"bob 80"}, p.Texts(`SELECT who || ' ' || count(*) FROM visits GROUP BY who`))
	require.GreaterOrEqual(t, p.Int(`SELECT (extract(epoch FROM ended_at - started_at) * 10)::bigint FROM ebb.run WHERE id = 2`), left-1)
	require.Contains(t, p.Ebb(0, "runs", "2").Stdout, "erased rows")
}

func TestAnErasureStopsAtItsOwnWindowAndAtARuns(t *testing.T) {
	p := newVisits(t)
	require.Contains(t, p.Ebb(2, eraseAnn("--window", "soon")...).Stderr, "--window")
	require.Contains(t, p.Ebb(3, eraseAnn("--window", "1s")...).Stdout, "the window closed")
	left := requireStandstill(t, p)
	require.GreaterOrEqual(t, left, int64(69))

	require.Contains(t, fmt.Sprint(p.Run(3, "--window", "2s").Notes), "erasure 1 is not finished: the window closed")
	require.GreaterOrEqual(t, requireStandstill(t, p), left-21)

	// The run's own number steers the erasure that follows its rules.
	left = p.Int(theirVisits)
	running := p.StartRun()
	awaitFewerVisits(p, left)
	p.Ebb(0, "cancel", p.Text(`SELECT max(id) FROM ebb.run WHERE kind = 'rules'`))
	requireStandstill(t, p)
	running.Wait(3)

	require.Contains(t, p.Run(0).Notes, "erasure 1 is finished")
	require.Equal(t, []string{"bob 80"}, p.Texts(`SELECT who || ' ' || count(*) FROM visits GROUP BY who`))
}

func TestARunWaitsForAnothersErasureUnlessThatIsPaused(t *testing.T) {
	p := newVisits(t)
	p.Exec("DELETE FROM visits WHERE who = 'bob' AND id > 1")
	p.Worker()
	erasing := p.Start("erase", "visitor", "ann")
	awaitFewerVisits(p, 80)
	p.Ebb(0, "pause")
	p.Exec("SELECT ebb.request_erasure('visitor', 'bob')")
	require.Contains(t, p.Ebb(3, "run").Stdout, "an erasure that is paused")

	p.Ebb(0, "resume", "1")
	p.Ebb(0, "run")
	require.Zero(t, p.Int("SELECT count(*) FROM visits"))
	erasing.Status()
}

func TestAnErasureThatCannotBeginHasFailed(t *testing.T) {
	p := newVisits(t)
	p.Ebb(3, eraseAnn("--window", "1s")...)
	p.Setenv("EBB_KEY", "")
	p.Run(3)
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "erasure 1 failed: EBB_KEY is not set")
}
