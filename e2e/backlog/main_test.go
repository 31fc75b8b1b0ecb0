// Package backlog tests the ways in which ebb takes on a large backlog: pace, partitions, upkeep and the table switch.
package backlog

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) {
	// Most of these tests wait for a lock or a timeout, so more of them can overlap than there are cores.
	_ = flag.Set("test.parallel", "8")
	ebbtest.Main(m)
}

// policy is one rule on the table events, with more keys of its own.
func policy(action string, more ...string) string {
	text := fmt.Sprintf("archive: {url: archive}\nrules:\n  - name: events\n    table: events\n    age: at\n    keep: 30d\n    action: %s\n", action)
	for _, line := range more {
		text += "    " + line + "\n"
	}
	return text
}

func bothActions(t *testing.T, test func(t *testing.T, action string)) {
	t.Parallel()
	for _, action := range []string{"delete", "archive"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			test(t, action)
		})
	}
}

func notes(report job.Report) string { return strings.Join(report.Rules[0].Notes, "\n") }

// awaitWaiting returns once progress gives this reason.
func awaitWaiting(p *ebbtest.Project, reason string) {
	p.WaitFor(`SELECT to_regclass('ebb.hold') IS NOT NULL`)
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE status = 'running' AND strpos(step || waiting, $1) > 0)`, reason)
}

func within(t *testing.T, tx pgx.Tx, sql string) {
	t.Helper()
	_, err := tx.Exec(t.Context(), sql)
	require.NoError(t, err)
}
