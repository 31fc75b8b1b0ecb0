package purge

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// site runs the first rule of a policy as the workflows would, on one lane and without Temporal.
type site struct {
	*pgtest.DB
	t *testing.T
}

func newSite(t *testing.T, sql string) site {
	t.Parallel()
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	db.Exec(sql)
	return site{db, t}
}

func (s site) hold(table, where string) {
	s.t.Helper()
	held, err := catalog.New(s.Pool).Find(s.t.Context(), "", table)
	require.NoError(s.t, err)
	require.NoError(s.t, ledger.New(s.Pool).HoldBook.AddHold(s.t.Context(), held.Relation, ledger.Hold{Name: table, Where: where}, ledger.HoldMeaning{}, func() {}))
}

func (s site) plan(rules string) (*policy.Policy, *plan.Rule, error) {
	p, err := policy.Parse("ebb.yaml", []byte("archive: {url: /archive}\npace: {workers: 1, batch_rows: 50}\nrules: ["+strings.Join(strings.Fields(rules), " ")+"]"))
	if err != nil {
		return nil, nil, err
	}
	planned, err := plan.Build(s.t.Context(), s.Pool, p, []*policy.Rule{&p.Rules[0]}, time.Now())
	if err != nil {
		return nil, nil, err
	}
	return p, planned[0], planned[0].Check()
}

func (s site) preview(rules string) survey.Preview {
	s.t.Helper()
	_, rule, err := s.plan(rules)
	require.NoError(s.t, err)
	preview, err := survey.Rule(s.t.Context(), s.Pool, rule, true)
	require.NoError(s.t, err)
	return preview
}

// run requires the rule to do just what its preview said.
func (s site) run(rules string) job.RuleReport {
	s.t.Helper()
	preview := s.preview(rules)
	report, err := s.try(rules)
	require.NoError(s.t, err)
	for slot, table := range report.Tables {
		assert.Equal(s.t, preview.Tables[slot].Due, table.Done(), table.Table)
	}
	assert.Equal(s.t, preview.Kept, report.Kept)
	return report
}

func (s site) try(rules string) (job.RuleReport, error) {
	ctx := s.t.Context()
	p, rule, err := s.plan(rules)
	if err == nil && rule.Targets.Missing() {
		require.NoError(s.t, rule.Targets.Make(ctx, s.Pool))
		p, rule, err = s.plan(rules)
	}
	if err != nil {
		return job.RuleReport{}, err
	}
	book := ledger.New(s.Pool)
	entry := ledger.Entry{Rule: rule.Name, Action: string(rule.Action), Lanes: 1, Tables: rule.TableNames()}
	run, err := book.Begin(ctx, ledger.Run{Execution: time.Now().String()}, p, []ledger.Entry{entry})
	require.NoError(s.t, err)
	passes := Passes{Pool: s.Pool, Rule: rule, Run: book.RuleRun(run.ID, rule.Name)}
	require.NoError(s.t, passes.Run.Acquire(ctx))
	failure := crossAll(ctx, passes, func() *plan.Rule {
		_, rule, err := s.plan(rules)
		require.NoError(s.t, err)
		return rule
	})
	require.NoError(s.t, passes.Run.Close(ctx, job.StatusCompleted, ""))
	state, err := passes.Run.State(ctx)
	state.Status, state.Reason = Outcome(state.Kept)
	return state.RuleReport, cmp.Or(failure, err)
}

func crossAll(ctx context.Context, passes Passes, planAgain func() *plan.Rule) error {
	routes, err := passes.Check(ctx)
	if err != nil {
		return err
	}
	lane, err := passes.Run.Enter(ctx, 1)
	err = cmp.Or(err, passes.First(ctx, routes))
	w := &Worker{Pool: passes.Pool, Rule: passes.Rule, Lane: lane, Lag: &pace.Lag{}}
	for pass, again := 1, true; again && err == nil; pass++ {
		if _, err = w.Cross(ctx, time.Now().Add(time.Hour)); err == nil {
			passes.Rule = planAgain()
			w = &Worker{Pool: w.Pool, Rule: passes.Rule, Lane: lane, Lag: w.Lag}
			again, err = passes.Next(ctx, pass)
		}
	}
	if err != nil || !w.Rule.DropPartitions {
		return err
	}
	return w.DropEmpty(ctx)
}

// ids lists a table's keys, in order.
func (s site) ids(table string) string {
	return s.Text("SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM " + table)
}
