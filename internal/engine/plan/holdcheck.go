package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

const holdRemedy = "remove the cause, or place a corrected hold with ebb hold add, and then release this one"

func brokenHold(hold ledger.HoldCondition) error {
	return fmt.Errorf("hold %q is broken, because %s: %s", hold.Name, hold.Broken, holdRemedy)
}

// acceptHolds takes the plan's verdict on the holds. A broken one that bears on the rule is an obstacle.
func (r *Rule) acceptHolds(holds []ledger.HoldCondition) {
	for _, hold := range r.BoundBy(holds) {
		if hold.Broken == "" {
			r.soundHolds.Store(hold, true)
			continue
		}
		r.unreadable = true
		r.obstacle("%v", brokenHold(hold))
	}
}

// CheckHolds returns an error if a hold that bears on the rule is broken. It asks the server only
// about holds that were placed after the plan was made.
func (r *Rule) CheckHolds(ctx context.Context, tx pgx.Tx, holds []ledger.HoldCondition) error {
	checker := resolve.NewHoldChecker(tx, catalog.New(tx))
	for _, hold := range r.BoundBy(holds) {
		if _, sound := r.soundHolds.Load(hold); sound {
			continue
		}
		_, err := tx.Exec(ctx, resolve.Savepoint)
		if err != nil {
			return err
		}
		if hold.Broken, err = checker.WhyBroken(ctx, hold); err != nil {
			return err
		}
		if hold.Broken != "" {
			return brokenHold(hold)
		}
		if _, err := tx.Exec(ctx, resolve.Release); err != nil {
			return err
		}
		r.soundHolds.Store(hold, true)
	}
	return nil
}

// HoldFinding is something that is wrong with a hold.
type HoldFinding struct {
	Hold string
	// Broken means that the hold stops rules. Otherwise it may come to protect less than was meant.
	Broken        bool
	Cause, Remedy string
}

// ExamineHolds finds the broken holds, and those whose subquery reads a table that one of the rules removes from.
func ExamineHolds(ctx context.Context, pool *pgxpool.Pool, rules []*Rule) (findings []HoldFinding, err error) {
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		b, err := newBinder(ctx, tx, time.Time{})
		if err != nil {
			return err
		}
		holds, err := resolve.Holds(ctx, b.tx, b.catalog, b.past)
		if err != nil {
			return err
		}
		if err := resolve.TryHolds(ctx, tx, b.catalog, holds); err != nil {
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
func (r *Rule) ExplainByHold(ctx context.Context, pool *pgxpool.Pool) error {
	holds, _ := ledger.HoldsIfAny(ctx, pool)
	findings, _ := ExamineHolds(ctx, pool, nil)
	for _, hold := range r.BoundBy(holds) {
		if i := slices.IndexFunc(findings, func(f HoldFinding) bool { return f.Hold == hold.Name }); i >= 0 {
			hold.Broken = findings[i].Cause
			return brokenHold(hold)
		}
	}
	return nil
}

func examineHold(ctx context.Context, tx pgx.Tx, hold ledger.HoldCondition, rules []*Rule) (HoldFinding, error) {
	if hold.Broken != "" {
		return HoldFinding{Hold: hold.Name, Broken: true, Cause: hold.Broken, Remedy: holdRemedy}, nil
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
