package fleet

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/ops/status"
)

// endedByARun are the causes that a completed run disproves.
var endedByARun = []status.Cause{status.Overdue, status.NeverRun, status.NoStart, status.Braked, status.Stuck, status.CannotRun}

// catchUp takes back the recorded alarms that a run or an approval has answered since.
func (r *Reading) catchUp(ctx context.Context) error {
	isBehind := func(rule status.Rule) bool { return rule.Behind }
	if !slices.ContainsFunc(r.Status.Rules, isBehind) {
		return nil
	}
	recordedAt, p, recorded := r.Measured.At, r.Policy, r.Status.Rules
	hasRun := r.LastRun != nil && r.LastRun.EndedAt.After(recordedAt)
	rules, err := Ask(ctx, r.db, func(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger) ([]status.Rule, error) {
		rules := slices.Clone(recorded)
		for i := range rules {
			rule := &rules[i]
			if hasRun && book != nil && slices.Contains(endedByARun, rule.Cause) {
				success, err := book.LastSuccess(ctx, rule.Rule)
				if err != nil {
					return nil, err
				}
				if success != nil && success.EndedAt.After(recordedAt) {
					rule.Behind, rule.Braked, rule.Cause, rule.Why, rule.Live, rule.FailedStart = false, false, "", "", nil, nil
					rule.Due, rule.OverdueSeconds, rule.LastRun, rule.LastSuccess = 0, 0, success, success
				}
			}
			if rule.Cause == status.Braked && p != nil {
				approval, err := ledger.ApprovalOf(ctx, pool, rule.Rule, p.Hash)
				if err != nil {
					return nil, err
				}
				if approval != nil && approval.Units >= rule.Due {
					rule.Braked, rule.Cause, rule.Why = false, status.Overdue, "it is approved, and waits for its next run"
				}
			}
		}
		return rules, nil
	})
	if err != nil {
		return err
	}
	r.Status.Rules = rules
	r.Status.Behind = slices.ContainsFunc(rules, isBehind) || len(r.Status.StuckErasures) > 0 || slices.ContainsFunc(r.Status.Shortages, partition.Shortage.Fatal)
	return nil
}
