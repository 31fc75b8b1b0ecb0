//go:build tools

package operations_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// scrape is what Prometheus would have read of a worker at one time.
type scrape struct {
	at     time.Time
	values map[string]float64
}

func scrapeOf(t *testing.T, worker *ebbtest.Process) scrape {
	s := scrape{time.Now(), map[string]float64{}}
	if worker.Ended() {
		return s
	}
	_, page := get(t, metricsURL(worker))
	for _, sample := range regexp.MustCompile(`(?m)^(ebb_\w+\{)(.*) (\S+)$`).FindAllStringSubmatch(page, -1) {
		value, err := strconv.ParseFloat(sample[3], 64)
		require.NoError(t, err)
		s.values[sample[1]+`job="shop",`+sample[2]] = value
	}
	return s
}

// isFiring has promtool say whether an alert whose name fits the pattern fires, if the worker reported
// first at time 0 and then stays as it is in last. Waits go on at the rate that they have had since first.
func isFiring(t *testing.T, pattern string, after time.Duration, first, last scrape) bool {
	const step = 5 * time.Minute
	rules, err := filepath.Abs("../../deploy/alerts.yaml")
	require.NoError(t, err)
	text := fmt.Sprintf("rule_files: [%q]\nevaluation_interval: 5m\ntests:\n- interval: 5m\n  input_series:\n", rules)
	for series, was := range first.values {
		is, reported := last.values[series]
		var growth float64
		switch {
		case strings.HasPrefix(series, "ebb_wait_seconds_total"):
			growth = (is - was) * step.Seconds() / last.at.Sub(first.at).Seconds()
		case strings.Contains(series, "_timestamp_seconds"):
			was, is = was-float64(first.at.Unix()), is-float64(first.at.Unix())
		}
		values := fmt.Sprintf("%f %f+%fx%d", was, is, growth, after/step)
		if !reported {
			values = fmt.Sprintf("%f stale", was)
		}
		text += fmt.Sprintf("  - {series: '%s', values: %s}\n", series, values)
	}
	text += fmt.Sprintf("  promql_expr_test:\n  - {expr: 'group(ALERTS{alertname=~%q,alertstate=\"firing\"})', eval_time: %.0fs, exp_samples: [{value: 1}]}\n", pattern, after.Seconds())
	file := filepath.Join(t.TempDir(), "test.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	out, err := exec.Command(tool(t, "promtool"), "test", "rules", file).CombinedOutput()
	if err != nil {
		require.Contains(t, string(out), "got: nil")
	}
	return err == nil
}

func TestEachAlertFiresForItsRealCause(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(0)+`CREATE TABLE cases (LIKE events, open bool); CREATE TABLE posts (LIKE events INCLUDING ALL);
		CREATE TABLE days (at date) PARTITION BY RANGE (at)`, eventsRule+`
  - {name: days, table: days, keep: forever}
  - {name: cases, table: cases, age: at, keep: 30d, action: delete}
  - {name: posts, table: posts, age: at, keep: 30d, action: delete}
subjects: {author: [{table: posts, by: id, erase: delete}]}`+slowly)
	p.Setenv("EBB_KEY", strings.TrimSpace(p.Ebb(0, "key", "new").Stdout))
	worker := p.Worker("--listen", "0")
	p.Ebb(0, "hold", "add", "open", "--table", "cases", "--where", "open")
	p.Ebb(0, "run")
	awaitMetric(t, worker, `ebb_last_success_timestamp_seconds\{rule="posts"\} .*`)
	first := scrapeOf(t, worker)
	require.False(t, isFiring(t, ".+", 25*time.Minute, first, scrapeOf(t, worker)), "all is well")
	shipped, err := os.ReadFile("../../deploy/alerts.yaml")
	require.NoError(t, err)
	untried := strings.Count(string(shipped), "- alert:")
	fire := func(after time.Duration, alerts ...string) {
		for _, alert := range alerts {
			eventually(t, alert+" fires", func() bool { return isFiring(t, alert, after, first, scrapeOf(t, worker)) })
			untried--
		}
	}

	p.Exec(`
		ALTER TABLE cases RENAME open TO is_open;
		CREATE TABLE days_last PARTITION OF days FOR VALUES FROM (current_date - 30) TO (current_date + 2);
		INSERT INTO posts VALUES (1, '2020-01-01');
		CREATE TABLE tags (post int REFERENCES posts); INSERT INTO tags VALUES (1)`)
	p.Ebb(1, "run", "--keep-going")
	fire(25*time.Minute, "EbbHoldBroken", "EbbRuleFailed", "EbbRuleBehind", "EbbRuleBlocked")
	awaitMetric(t, worker, `ebb_partitions_short\{.*inserts="fail".*\} 1`)
	first = scrapeOf(t, worker)
	fire(25*time.Minute, "EbbPartitionsRunOut")

	p.Exec(`INSERT INTO events SELECT n, '2020-01-01' FROM generate_series(1, 5000) n`)
	p.Ebb(3, "run", "--rule", "events")
	fire(25*time.Minute, "EbbBrakeHolds")
	p.Start("run", "--rule", "events", "--approve")
	p.WaitFor(`SELECT count(*) < 5100 FROM events`)
	p.Ebb(0, "pause")
	awaitMetric(t, worker, `ebb_wait_seconds_total\{reason="paused",rule="events"\} \S*[1-9]\S*`)
	first = scrapeOf(t, worker)
	fire(2*time.Hour, "EbbRuleHeldUp")

	require.False(t, isFiring(t, "EbbRunStalled|EbbRuleStuck|EbbRunCannotStart|EbbErasureOverdue", 25*time.Minute, first, scrapeOf(t, worker)))
	require.NoError(t, pgtest.TemporalClient(t, "").TerminateWorkflow(t.Context(), p.Queue+"-housekeeping-events", "", "by hand"))
	p.Ebb(0, "resume")
	awaitMetric(t, worker, `ebb_stalled_runs\{.*\} 1`)
	fire(25*time.Minute, "EbbRunStalled")

	p.Ebb(3, "erase", "author", "1") // a tag refers to the post
	// Backdating stands in for the hour and the weeks that would pass. The failed start has the gauges read again.
	p.Exec(`
		UPDATE ebb.rule_run SET started_at = now() - interval '1h', progressed_at = now() - interval '1h', paced_until = NULL WHERE status = 'running';
		UPDATE ebb.erasure SET requested_at = now() - interval '22 days'`)
	p.Ebb(2, "run", "--rule", "unknown")
	fire(25*time.Minute, "EbbRuleStuck", "EbbRunCannotStart", "EbbErasureOverdue")

	first = scrapeOf(t, worker)
	p.WritePolicy("rules: 7")
	p.Ebb(2, "run")
	worker.AwaitStderr("the backlog was not read")
	readAt := fmt.Sprintf(`ebb_status_timestamp_seconds{job="shop",database=%q,rule="events",task_queue=%q}`, p.Name, p.Queue)
	require.Contains(t, first.values, readAt)
	require.Equal(t, first.values[readAt], scrapeOf(t, worker).values[readAt])
	fire(40*time.Minute, "EbbStatusStale")

	const days = 3 * 24 * time.Hour
	require.False(t, isFiring(t, "EbbWorkerGone", days, first, scrapeOf(t, worker)))
	worker.Kill()
	fire(days, "EbbWorkerGone")
	require.Zero(t, untried, "each alert has had its cause")
}
