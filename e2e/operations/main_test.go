// Package operations_test uses ebb as an operator would: it schedules, steers and watches runs.
package operations_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// events has 100 young rows, and this many that are ten days past the period of eventsRule.
func events(due int) string {
	return fmt.Sprintf(`
		CREATE TABLE events (id int PRIMARY KEY, at timestamptz);
		INSERT INTO events SELECT n, now() - CASE WHEN n > 0 THEN interval '40 days' ELSE '1 day' END FROM generate_series(-99, %d) n;`, due)
}

const (
	eventsRule = `
rules:
  - {name: events, table: events, age: at, keep: 30d, action: delete}
`
	// slowly makes a run last until the test ends it.
	slowly = `
pace: {workers: 1, rows_per_second: 20}`
	dueEvents = `SELECT count(*) FROM events WHERE id > 0`
)

// eventually polls in the test's own goroutine, so that the condition may use require.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting until "+what)
	}
}

func statusOf(t *testing.T, p *ebbtest.Project, exit int, args ...string) status.Status {
	t.Helper()
	return ebbtest.Decode[status.Status](t, p.Ebb(exit, append([]string{"status", "--json"}, args...)...))
}

func runsOf(t *testing.T, p *ebbtest.Project) []ledger.Summary {
	t.Helper()
	return ebbtest.Decode[struct{ Runs []ledger.Summary }](t, p.Ebb(0, "runs", "--json")).Runs
}
