package worker_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

func TestAWorkerRecordsItsStatusItsFindingsAndEachRun(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), newProgram(t, eventsSQL, eventsRule)
	w, err := worker.Start(ctx, p.client, p.options)
	require.NoError(t, err)
	defer w.Stop()
	book := ledger.New(p.Pool)
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.observation WHERE body -> 'rules' -> 0 ->> 'due' = '6')`)
	require.NoError(t, w.RecordFindings(ctx, book))
	findings, err := recorded.LastFindings(ctx, book, p.Name)
	require.NoError(t, err)
	require.Len(t, findings.Findings, 1)
	require.Equal(t, "it has a backlog for its first run", findings.Findings[0].Summary)

	run, err := starter.New(p.client, p.Name).Start(ctx, job.Housekeeping, job.Request{})
	require.NoError(t, err)
	_, err = run.Wait(ctx)
	require.NoError(t, err)
	series, err := recorded.SeriesOf(ctx, book, "events")
	require.NoError(t, err)
	last := series.Samples[len(series.Samples)-1]
	require.EqualValues(t, 6, last.Tables[0].Removed)
	require.Zero(t, *last.Due)
}
