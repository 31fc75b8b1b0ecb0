package operations_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// withoutDatabase takes the labels that every series has from those that have others too.
func withoutDatabase(page []byte) []byte {
	return regexp.MustCompile(`database="[^"]*",(.*),task_queue="[^"]*"`).ReplaceAll(page, []byte("$1"))
}

// awaitMetric waits until a line of the worker's metrics matches the pattern.
func awaitMetric(t *testing.T, worker *ebbtest.Process, pattern string) {
	t.Helper()
	url := metricsURL(worker)
	eventually(t, "the metrics have "+pattern, func() bool {
		response, err := http.Get(url)
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return regexp.MustCompile("(?m)^" + pattern + "$").Match(withoutDatabase(page))
	})
}

func TestOneBrokenRuleFailsAlone(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{"column": `ALTER TABLE logs RENAME at TO created`, "table": `ALTER TABLE logs RENAME TO journal`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events(10)+`CREATE TABLE logs AS TABLE events;`+damage,
				byHand+eventsRule+`  - {name: logs, table: logs, age: at, keep: 30d, action: delete}`)
			require.Contains(t, p.Ebb(0, "schedule", "apply").Stderr, "rule logs is broken")
			worker := p.Worker("--listen", "0")
			p.Ebb(2, "run")
			require.EqualValues(t, 10, p.Int(dueEvents))

			require.ErrorContains(t, runNightly(t, p), "rule logs: ebb.yaml:4")
			require.Zero(t, p.Int(dueEvents))
			p.Exec(`INSERT INTO events VALUES (1, '2020-01-01')`)
			result := ebbtest.Decode[job.Report](t, p.Ebb(1, "run", "--keep-going", "--json"))
			require.Equal(t, []job.Status{job.StatusCompleted, job.StatusFailed}, []job.Status{result.Rules[0].Status, result.Rules[1].Status})
			require.Zero(t, p.Int(dueEvents))

			rules := statusOf(t, p, 1, "--check").Rules
			require.Equal(t, []status.Cause{"", status.CannotRun}, []status.Cause{rules[0].Cause, rules[1].Cause})
			require.Equal(t, "rule logs", diagnose(t, p, 1)["broken-rule"][0].Subject)
			p.Ebb(0, "report", "--html", "report.html")
			awaitMetric(t, worker, `ebb_rule_behind\{rule="logs"\} 1`)
		})
	}
}

func TestFailedStartsShowUntilARunBegins(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(0), byHand+eventsRule)
	p.Ebb(0, "schedule", "apply")
	worker := p.Worker("--listen", "0")
	p.Ebb(0, "run")
	p.Exec(`INSERT INTO events VALUES (1, '2020-01-01')`)
	p.Ebb(2, "run", "--rule", "typo")
	require.Equal(t, 1, statusOf(t, p, 0, "--check").FailedStarts, "a mistyped name puts no rule behind")

	p.WritePolicy("rules: [")
	p.Ebb(2, "run")
	require.ErrorContains(t, runNightly(t, p), "ebb.yaml")
	require.Contains(t, p.Ebb(0, "runs").Stdout, "run 4 could not start: ebb.yaml")
	require.Contains(t, p.Ebb(0, "runs", "3").Stdout, "refused   ebb.yaml")
	awaitMetric(t, worker, `ebb_failed_starts\{.*\} 3`)

	p.WritePolicy(byHand + eventsRule)
	require.Contains(t, statusOf(t, p, 1, "--check").Rules[0].Why, "run 4 failed to start")
	require.Contains(t, diagnose(t, p, 1)["failed-start"][0].Evidence, "by schedule nightly")
	p.Ebb(0, "run")
	require.Zero(t, statusOf(t, p, 0, "--check").FailedStarts)
}

func TestANewForeignKeyPutsItsRuleBehind(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10)+`
		CREATE TABLE tags (event int PRIMARY KEY REFERENCES events ON DELETE CASCADE); INSERT INTO tags SELECT id FROM events`, eventsRule)
	worker := p.Worker("--listen", "0")
	p.Ebb(0, "run")
	require.Regexp(t, `10 by public.tags through .*tags_event_fkey`, p.Ebb(1, "status", "--check").Stdout)
	require.Contains(t, diagnose(t, p, 1)["backlog"][0].Remedy, "kept_by: [public.tags]")
	awaitMetric(t, worker, `ebb_blocked_units\{key=".*tags_event_fkey.*",rule="events",table="public.tags"\} 10`)
	awaitMetric(t, worker, `ebb_rule_blocked\{rule="events"\} 1`)

	p.WritePolicy(strings.Replace(eventsRule, "delete", "delete, kept_by: [tags]", 1))
	p.Ebb(0, "status", "--check")
}

func TestARunWithoutProgressShowsButAPauseDoesNot(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10), eventsRule)
	p.Ebb(0, "migrate")
	p.Exec(`
		INSERT INTO ebb.run (job, workflow_id, execution, started_by, policy_hash, as_of) VALUES ('Housekeeping', 'w', 'e', 'test', 'h', now());
		INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, status, lease_until, fences, tables, deleted, started_at, progressed_at)
		VALUES (1, 'events', 0, 'delete', now(), 'running', now() + '1h', '{0}', '{events}', '{0}', now() - interval '3h', now() - interval '1h')`)
	require.Contains(t, statusOf(t, p, 1, "--check", "--allow", "1y").Rules[0].Why, "run 1 has made no progress for 6")
	require.Contains(t, diagnose(t, p, 1)["no-progress"][0].Remedy, "ebb cancel 1")
	awaitMetric(t, p.Worker("--listen", "0"), `ebb_rule_idle_seconds\{rule="events"\} 3\d\d\d`)

	p.Ebb(0, "pause")
	require.Zero(t, statusOf(t, p, 0, "--check", "--allow", "1y").Rules[0].IdleSeconds)
	p.Ebb(0, "resume")
	p.Ebb(0, "status", "--check", "--allow", "1y")
}

func TestAClosedWindowOpensNoFurtherRule(t *testing.T) {
	t.Parallel()
	sql, rules := events(5000), slowly+eventsRule
	for n := range 40 {
		sql += fmt.Sprintf("CREATE TABLE t%d (at timestamptz);", n)
		rules += fmt.Sprintf("  - {name: t%d, table: t%[1]d, age: at, keep: 1d, action: delete}\n", n)
	}
	p := ebbtest.New(t, sql, rules)
	result := p.Run(3, "--window", "2s")
	require.Contains(t, result.Rules[40].Reason, "the window closed")
	require.Less(t, historyLength(t, p, "-run-1-delete-data"), int64(100), "opening and closing a rule takes 12 events")
}

func TestDoctorJudgesRowSecurityForTheNamedRole(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(0)+`ALTER TABLE events ENABLE ROW LEVEL SECURITY`, eventsRule)
	role, _ := p.Role()
	found := diagnose(t, p, 1, "--role", role)["obstacle"]
	require.Contains(t, found[0].Evidence, "row-level security hides rows of public.events")
	p.Exec(`ALTER TABLE events OWNER TO ` + role)
	require.NotContains(t, diagnose(t, p, 1, "--role", role), "obstacle")
	p.Exec(`ALTER TABLE events FORCE ROW LEVEL SECURITY`)
	require.Equal(t, found, diagnose(t, p, 1, "--role", role)["obstacle"])
	p.Exec(found[0].Remedy)
	require.NotContains(t, diagnose(t, p, 1, "--role", role), "obstacle")
}

func TestDoctorTellsAFirstBacklogFromBrokenHoldsAndAges(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(10)+`ALTER TABLE events ADD state text; CREATE TABLE ticks AS SELECT (extract(epoch FROM now()) * 1000)::bigint AS at`, eventsRule)
	p.Setenv("TEMPORAL_ADDRESS", "")
	require.Equal(t, doctor.Advice, diagnose(t, p, 0)["backlog"][0].Severity)

	p.Ebb(0, "hold", "add", "case", "--table", "events", "--where", "state = 'disputed'")
	p.Exec(`ALTER TABLE events RENAME state TO phase`)
	p.WritePolicy(eventsRule + `  - {name: ticks, table: ticks, age: at, age_unit: s, keep: 1d, action: delete}`)
	found := diagnose(t, p, 1)
	require.Equal(t, "it is broken", found["hold"][0].Summary)
	require.Equal(t, doctor.Problem, found["age"][0].Severity)
	require.Equal(t, status.WrongAge, statusOf(t, p, 1, "--check").Rules[1].Cause)
}

func TestARoleThatMayNotUpgradeTheLedgerIsToldWhoMust(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(0), eventsRule)
	p.Setenv("TEMPORAL_ADDRESS", "")
	const third = "VALUES (3, true);\n"
	released, _, _ := strings.Cut(p.Ebb(0, "migrate", "--print").Stdout, third)
	p.Exec(released + third + "COMMIT")
	_, url := p.Role(`GRANT USAGE ON SCHEMA ebb TO %s`, `GRANT ALL ON ALL TABLES IN SCHEMA ebb, public TO %s`)
	require.Contains(t, p.Ebb(1, "status", "--database-url", url).Stderr, "ebb migrate --print")
	require.Contains(t, diagnose(t, p, 1, "--database-url", url)["ledger"][0].Evidence, "at version 3")
	require.Contains(t, p.Ebb(1, "run", "--database-url", url).Stderr, "ebb migrate --print")
	require.Equal(t, doctor.Advice, diagnose(t, p, 0)["ledger"][0].Severity, "the owner's next run upgrades it")

	p.Exec(p.Ebb(0, "migrate", "--print").Stdout)
	p.Ebb(0, "status", "--check")
	require.Equal(t, dbschema.Ledger.Latest(), p.Int(`SELECT max(version_id) FROM ebb.schema_version`))
	p.Run(0, "--database-url", url)
}

func historyLength(t *testing.T, p *ebbtest.Project, workflow string) int64 {
	described, err := pgtest.TemporalClient(t, "").DescribeWorkflow(t.Context(), p.Queue+workflow, "")
	require.NoError(t, err)
	return int64(described.HistoryLength)
}
