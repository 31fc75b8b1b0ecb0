package survey

import (
	"context"
	"fmt"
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
	// Broken means that the hold stops rules. Otherwise it may come to protect less than was meant.
	Broken        bool
	Cause, Remedy string
}

// ExamineHolds finds the broken holds, and those whose subquery reads a table that one of the rules removes from.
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
			finding, err := examineHold(ctx, tx, hold, rules)
			if err != nil {
				return err
			}
			if finding.Cause != "" && !slices.Contains(findings, finding) {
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

func examineHold(ctx context.Context, tx pgx.Tx, hold ledger.HoldCondition, rules []*plan.Rule) (HoldFinding, error) {
	if hold.Broken != "" {
		return HoldFinding{Hold: hold.Name, Broken: true, Cause: hold.Broken, Remedy: plan.HoldRemedy}, nil
	}
	read, err := resolve.TablesRead(ctx, tx, hold.Where)
	for _, oid := range read {
		for _, rule := range rules {
			i := slices.IndexFunc(rule.Tables, func(table *catalog.Table) bool { return table.Overlaps(oid) })
			if i < 0 {
				continue
			}
			return HoldFinding{
				Hold:   hold.Name,
				Cause:  fmt.Sprintf("its condition reads %s, from which rule %q removes rows, so it may come to match fewer rows", rule.Tables[i], rule.Name),
				Remedy: fmt.Sprintf("also hold the rows of %s that it needs, or list the held keys in the condition", rule.Tables[i]),
			}, nil
		}
	}
	return HoldFinding{}, err
}
