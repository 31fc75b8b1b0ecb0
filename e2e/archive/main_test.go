// Package archive_test gets rows back out of archives, as a user would.
package archive_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const shopSearch = `, search: {customer: customer_id, coupon: "details->>'coupon'"}`

type unit struct {
	Row      map[string]json.RawMessage
	Children map[string][]map[string]json.RawMessage
}

func search(t *testing.T, p *ebbtest.Project, rule string, filters ...string) []unit {
	t.Helper()
	return ebbtest.Decode[struct{ Units []unit }](t, p.Ebb(0, append([]string{"archive", "search", "--json", "--rule", rule}, filters...)...)).Units
}

// column lists one column of the units' roots, as JSON.
func column(units []unit, name string) (values []string) {
	for _, u := range units {
		values = append(values, string(u.Row[name]))
	}
	return values
}

func restoreArgs(rule string, filters ...string) []string {
	return append([]string{"restore", "--json", "--with-worker", "--rule", rule}, filters...)
}

// restore requires a restore to complete, and to exit 0 only if it left nothing out.
func restore(t *testing.T, p *ebbtest.Project, rule string, filters ...string) ledger.RestoreOutcome {
	t.Helper()
	command := p.Start(restoreArgs(rule, filters...)...)
	status := command.Status()
	outcome := ebbtest.Decode[ledger.RestoreOutcome](t, command.Output())
	require.Equal(t, job.StatusCompleted, outcome.Status, command.Output().Stderr)
	require.Equal(t, min(1, int(outcome.Conflicts)+len(outcome.LeftOut)), status, command.Output().Stderr)
	return outcome
}

// counts are the restored, the present and the conflicting units.
func counts(o ledger.RestoreOutcome) [3]int64 { return [3]int64{o.Restored, o.Present, o.Conflicts} }
