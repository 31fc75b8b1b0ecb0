package survey

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// HoldFinding is something that is wrong with a hold.
type HoldFinding struct {
	Hold string
	// Broken means that the hold stops rules. Otherwise it keeps a rule from the rows that its condition reads.
	Broken        bool
	Cause, Remedy string
}

// ExamineHolds finds the broken holds, and those that read rows which one of the rules would remove or change.
func ExamineHolds(ctx context.Context, pool *pgxpool.Pool, rules []*plan.Rule) (findings []HoldFinding, err error) {
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		past, err := ledger.ReadPast(ctx, tx)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, resolve.Savepoint); err != nil {
			return err
		}
		tables := catalog.New(tx)
		holds, err := resolve.Holds(ctx, tx, tables, past)
		if err != nil {
			return err
		}
		if err := resolve.TryHolds(ctx, tx, tables, holds); err != nil {
			return err
		}
		findings = nil
		for _, hold := range holds {
			if finding := examineHold(hold, rules); finding.Cause != "" && !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
		return nil
	})
	return findings, err
}

// ExplainByHold names a broken hold that may have made one of the rule's statements fail, or returns nil.
func ExplainByHold(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) error {
	holds, _ := ledger.HoldsIfAny(ctx, pool)
	findings, _ := ExamineHolds(ctx, pool, nil)
	for _, hold := range r.BoundBy(holds) {
		if i := slices.IndexFunc(findings, func(f HoldFinding) bool { return f.Hold == hold.Name }); i >= 0 {
			hold.Broken = findings[i].Cause
			return plan.BrokenHold(hold)
		}
	}
	return nil
}

func examineHold(hold ledger.HoldCondition, rules []*plan.Rule) HoldFinding {
	if hold.Broken != "" {
		return HoldFinding{Hold: hold.Name, Broken: true, Cause: hold.Broken, Remedy: plan.HoldRemedy}
	}
	for _, rule := range rules {
		if deferrals := rule.DeferralsBy(hold); len(deferrals) > 0 {
			return HoldFinding{Hold: hold.Name, Cause: deferrals[0].Cause(rule.Name), Remedy: plan.DeferralRemedy}
		}
	}
	return HoldFinding{}
}
