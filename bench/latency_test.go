//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// application checks for a duplicate, records a message and updates a recent one, in one transaction.
const application = `
\set any random(0, :rows - 1)
\set recent random(:rows * 98 / 100, :rows - 1)
BEGIN;
SELECT message_id FROM events WHERE id = :any;
INSERT INTO events VALUES (nextval('ids'), gen_random_uuid(), 'INBOUND', now());
UPDATE events SET direction = 'OUTBOUND' WHERE id = :recent;
COMMIT;
`

// p99 runs the application at a fixed rate, and returns the 99th percentile of its latency in
// milliseconds, counted from when each transaction was meant to start.
func p99(t *testing.T, p *ebbtest.Project, rows int) float64 {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "script"), []byte(application), 0o600))
	cmd := exec.Command(pgtest.Program(t, "pgbench"), "--no-vacuum", "--protocol=prepared", "--client=8", "--rate=300",
		"--time="+strconv.Itoa(max(1, scaled(12))), "--log", "--define=rows="+strconv.Itoa(rows), "--file=script", p.URL)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	logs, _ := filepath.Glob(filepath.Join(dir, "pgbench_log.*"))
	require.Len(t, logs, 1)
	log, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	var latencies []float64
	for line := range strings.Lines(string(log)) {
		micros, err := strconv.ParseFloat(strings.Fields(line)[2], 64)
		require.NoError(t, err)
		latencies = append(latencies, micros/1000)
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}

func TestApplicationLatency(t *testing.T) {
	rows := scaled(5_000_000)
	s := newSubject(t, narrow(rows, 0.97)+ageIndex+fmt.Sprintf("CREATE SEQUENCE ids START %d", rows))
	var quiet, purging []float64
	s.trial(t, "purge", deletes+fmt.Sprintf("    pace: {rows_per_second: %d}\n", scaled(50_000)), func(t *testing.T, p *ebbtest.Project) {
		p99(t, p, rows) // the first touch of each page after a checkpoint costs more
		for range trials {
			quiet = append(quiet, p99(t, p, rows))
			run := p.StartRun(asOf)
			p.WaitFor("SELECT EXISTS (SELECT FROM ebb.rule_run WHERE status = 'running' AND deleted[1] > 0)")
			const deleted = "SELECT sum(deleted[1])::bigint FROM ebb.rule_run"
			before := p.Int(deleted)
			seconds := timed(func() { purging = append(purging, p99(t, p, rows)) })
			atLeast(t, "the purge's rate meanwhile", float64(p.Int(deleted)-before)/seconds, 45_000, "rows a second")
			run.Signal(os.Interrupt)
			run.Wait(3)
		}
	})
	t.Logf("p99 in ms: purging %.2f, quiet %.2f", purging, quiet)
	atMost(t, "the application's p99 during a purge", median(purging)/median(quiet), 1.5, fmt.Sprintf("%.2f ms against %.2f ms", median(purging), median(quiet)))
}
