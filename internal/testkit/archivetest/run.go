package archivetest

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Run applies all of the policy's rules, which must succeed, and returns the run's number.
func (s *Site) Run() int64 {
	s.T.Helper()
	return s.RunAsOf(time.Time{})
}

// RunAsOf is Run for an earlier moment.
func (s *Site) RunAsOf(moment time.Time) int64 {
	s.T.Helper()
	run, err := s.TryRun(moment)
	require.NoError(s.T, err)
	return run
}

// TryRun takes the steps of the workflows one after another, and returns the error of the first rule that fails.
// It does none of a run's follow-ups, such as expiry. The zero moment means now.
func (s *Site) TryRun(moment time.Time) (int64, error) {
	s.T.Helper()
	ctx, book := s.T.Context(), ledger.New(s.Connect())
	p, err := tenant.Expand(ctx, s.pool, s.Policy)
	require.NoError(s.T, err)
	chosen, err := p.Select(nil)
	require.NoError(s.T, err)
	moment, err = plan.AsOf(ctx, s.pool, moment)
	require.NoError(s.T, err)
	rules, _, err := tenant.Build(ctx, s.pool, p, chosen, moment)
	require.NoError(s.T, err)
	var entries []ledger.Entry
	for _, rule := range rules {
		entries = append(entries, ledger.Entry{
			Rule: rule.Name, Action: string(rule.Action), Cutoff: rule.Cutoff, Lanes: 1, Tables: rule.TableNames(),
			Template: rule.Template, Schema: rule.TemplateSchema(),
		})
	}
	run, err := book.Begin(ctx, ledger.Run{Job: job.Housekeeping, Execution: time.Now().String(), AsOf: moment, PolicyHash: p.Hash}, p, entries)
	require.NoError(s.T, err)
	require.NoError(s.T, book.HoldBook.RecordMoves(ctx, tenant.Moves(rules)))
	for _, rule := range rules {
		r := &ruleRun{site: s, policy: p.Around(rule.Name), rule: rule, asOf: moment, run: book.RuleRun(run.ID, rule.Name)}
		if err := r.apply(rule.In(ctx)); err != nil {
			require.NoError(s.T, book.End(ctx, run.ID, job.StatusFailed, err.Error()))
			return run.ID, err
		}
	}
	return run.ID, book.End(ctx, run.ID, job.StatusCompleted, "")
}

// ruleRun is one rule's work, on one lane.
type ruleRun struct {
	site   *Site
	policy *policy.Policy
	rule   *plan.Rule
	asOf   time.Time
	run    ledger.RuleRun
}

func (r *ruleRun) apply(ctx context.Context) error {
	if err := r.run.Acquire(ctx); err != nil {
		return err
	}
	routes, err := r.passes(ctx).Check(ctx)
	if err == nil {
		err = r.passes(ctx).First(ctx, routes)
	}
	for pass, again := 1, true; again && err == nil; pass++ {
		if err = r.cross(ctx); err == nil {
			again, err = r.passes(ctx).Next(ctx, pass)
		}
	}
	if err == nil && r.rule.DropPartitions {
		err = r.worker(ctx).DropEmpty(ctx)
	}
	if err != nil {
		return err
	}
	return r.run.Close(ctx, job.StatusCompleted, "")
}

func (r *ruleRun) cross(ctx context.Context) error {
	if !r.rule.Copies() {
		_, err := r.worker(ctx).Cross(ctx, time.Now().Add(time.Hour))
		return err
	}
	files, err := archive.OpenWriter(ctx, r.policy, ledger.New(r.site.pool))
	if err == nil {
		err = files.MarkOwned(ctx)
	}
	if err != nil {
		return err
	}
	archiver := archive.NewArchiver(files, r.rule.Rule)
	for {
		segment, err := archiver.Write(ctx, r.worker(ctx))
		if segment == "" || err != nil {
			return err
		}
		if _, err := archiver.Verify(ctx, segment); err != nil {
			return err
		}
		if r.site.AfterWrite != nil {
			r.site.AfterWrite()
		}
		if err := archiver.Delete(ctx, r.worker(ctx), segment); err != nil {
			return err
		}
	}
}

func (r *ruleRun) passes(ctx context.Context) purge.Passes {
	return purge.Passes{Pool: r.site.pool, Rule: r.currentPlan(ctx), Run: r.run}
}

func (r *ruleRun) worker(ctx context.Context) *purge.Worker {
	lane, err := r.run.Enter(ctx, 1)
	require.NoError(r.site.T, err)
	return &purge.Worker{Pool: r.site.pool, Rule: r.currentPlan(ctx), Lane: lane, Lag: &pace.Lag{}}
}

// currentPlan makes a move's missing targets, and plans the rule anew if a table has changed.
func (r *ruleRun) currentPlan(ctx context.Context) *plan.Rule {
	t, pool := r.site.T, r.site.pool
	if r.rule.Targets.Missing() {
		require.NoError(t, r.rule.Targets.Make(ctx, pool))
	} else if r.rule.Fingerprint.Check(ctx, pool) == nil {
		return r.rule
	}
	planned, _, err := tenant.Build(ctx, pool, r.policy, []*policy.Rule{r.policy.Rule(r.rule.Name)}, r.asOf)
	require.NoError(t, err)
	require.NoError(t, ledger.New(pool).HoldBook.RecordMoves(ctx, tenant.Moves(planned)))
	r.rule = planned[0]
	return r.rule
}
