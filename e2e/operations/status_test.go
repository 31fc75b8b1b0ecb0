package operations_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const day = 86400.0

func TestOverdueCountsFromEachRowsOwnPeriod(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE counted AS SELECT (extract(epoch FROM now() - interval '40 days') * 1000)::bigint AS at;
		CREATE TABLE zoned AS SELECT (now() - interval '40 days') AT TIME ZONE 'Asia/Tokyo' AS at;
		CREATE TABLE tenants AS SELECT now() - age * interval '1 day' AS at, days FROM (VALUES (100, 98), (15, 5), (900, NULL)) v(age, days);
		CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree, at timestamptz);
		INSERT INTO tree VALUES (1, NULL, now() - interval '90 days'), (2, 1, now() - interval '80 days'), (3, 2, now()), (4, NULL, now() - interval '40 days')`, `
rules:
  - {name: counted, table: counted, age: at, age_unit: ms, keep: 30d, action: delete}
  - {name: zoned, table: zoned, age: at, time_zone: Asia/Tokyo, keep: 30d, action: delete}
  - {name: tree, table: tree, age: at, keep: 30d, action: delete}
  - {name: tenants, table: tenants, age: at, keep: {sql: "days * interval '1 day'", min: 1d}, action: delete}`)
	rules := statusOf(t, p, 0).Rules
	for i, due := range []int64{1, 1, 1, 2} {
		require.Equal(t, due, rules[i].Due, "%+v", rules[i])
		require.InDelta(t, 10*day, rules[i].OverdueSeconds, 600, rules[i].Rule)
	}
	require.Empty(t, runsOf(t, p))
	require.Empty(t, p.Text(`SELECT to_regnamespace('ebb')`), "looking must not create the ledger")
}

func TestCheckTellsWhetherARuleIsBehind(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(50), "schedules: [{name: yearly, cron: '0 0 1 1 *', start: 2090-01-01}]"+eventsRule)
	before := statusOf(t, p, 1, "--check")
	require.EqualValues(t, 50, before.Rules[0].Due)
	require.Equal(t, "it has never run", before.Rules[0].Why)
	require.Equal(t, 2090, before.Rules[0].NextRun.Year())
	require.Contains(t, before.Notes, "schedule yearly is not applied: run ebb schedule apply")
	p.Ebb(0, "status", "--check", "--allow", "11d")

	p.Run(0)
	p.Exec(`INSERT INTO events VALUES (1, now() - interval '40 days')`)
	after := statusOf(t, p, 0, "--check").Rules[0]
	require.EqualValues(t, 1, after.Due, "a row that came free after the run is the next run's")
	require.EqualValues(t, 50, after.LastSuccess.Rows)
	p.Ebb(1, "status", "--check", "--allow", "9d")

	p.Exec(`UPDATE ebb.run SET as_of = as_of - interval '2 days'`)
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "events is behind: no run has covered it since")

	p.WritePolicy(`rules: [{name: events, table: events, age: at, keep: 30d, action: delete, max_rows: 0}]`)
	p.Run(1)
	require.Contains(t, statusOf(t, p, 1, "--check").Rules[0].Why, "run 2 ended failed: more than max_rows")
}

func TestAKilledRunIsNotLive(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000), slowly+eventsRule)
	run := p.StartRun()
	p.WaitFor(`SELECT count(*) < 5000 FROM events WHERE id > 0`)
	require.Equal(t, job.StatusRunning, runsOf(t, p)[0].Status)
	run.Kill()
	p.Exec(`UPDATE ebb.rule_run SET lease_until = lease_until - interval '1 minute'; UPDATE ebb.run SET started_at = started_at - interval '1 minute'`)

	require.Equal(t, ledger.StatusStalled, runsOf(t, p)[0].Status)
	now := statusOf(t, p, 0)
	require.Nil(t, now.Rules[0].Live)
	require.Contains(t, now.Notes[0], "run 1 has stalled")
	require.Contains(t, diagnose(t, p, 1)["stalled-run"][0].Remedy, "ebb cancel 1")
	require.Contains(t, p.Ebb(0, "cancel", "1").Stdout, "run 1 is cancelled")
}

func TestTheLedgerForgetsOldRunsButNoLastSuccess(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(1)+`CREATE TABLE rare (at timestamptz)`, eventsRule+`  - {name: rare, table: rare, age: at, keep: 1d, action: delete}`)
	p.Run(0)
	p.Run(0, "--rule", "events")
	p.Exec(`UPDATE ebb.run SET started_at = now() - interval '2 years'; UPDATE ebb.rule_run SET lease_until = now() - interval '2 years'`)
	p.Run(0, "--rule", "events")
	require.Equal(t, []string{"1", "3"}, p.Texts(`SELECT id FROM ebb.run ORDER BY id`))
}
