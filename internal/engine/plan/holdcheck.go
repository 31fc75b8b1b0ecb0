package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const holdRemedy = "remove the cause, or place a corrected hold with ebb hold add, and then release this one"

func brokenHold(hold ledger.HoldCondition) error {
	return fmt.Errorf("hold %q is broken, because %s: %s", hold.Name, hold.Broken, holdRemedy)
}

// readHolds reads the holds, and marks those that are broken.
func (b *binder) readHolds(ctx context.Context) ([]ledger.HoldCondition, error) {
	if !b.past.Readable {
		return nil, nil // such a role can still plan, and fails when it counts or removes a row
	}
	holds, err := ledger.HoldsIfAny(ctx, b.tx)
	for i := 0; err == nil && i < len(holds); i++ {
		holds[i].Broken, err = b.whyBroken(ctx, holds[i])
	}
	return holds, err
}

// whyBroken checks a hold with its own table alone in scope. Inside a larger statement, a column that
// the table has lost could quietly resolve to another table's.
func (b *binder) whyBroken(ctx context.Context, hold ledger.HoldCondition) (string, error) {
	if hold.Broken != "" {
		return hold.Broken, nil
	}
	var origin ledger.HoldOrigin
	if err := json.Unmarshal([]byte(hold.Origin), &origin); err != nil {
		return "", err
	}
	table, err := b.catalog.Table(ctx, hold.Table)
	if err != nil {
		return "", err
	}
	if table.OID != origin.Table {
		for _, name := range resolve.WordsIn(hold.Where) {
			if successor := findRenamed(name, origin.Order, table.ColumnNames()); successor != "" {
				return fmt.Sprintf("column %s of %s seems to have been renamed to %s, and another to have taken its name", name, table, successor), nil
			}
		}
	}
	if table.Members[0].RowSecurity {
		return "", nil // no statement on the table even parses, which is an obstacle of its own
	}
	sql := fmt.Sprintf("SELECT FROM %s AS %s WHERE (%s)", table.SQL(), postgres.Ident(hold.Alias), hold.Where)
	_, outcome := resolve.Describe(ctx, b.tx, policy.Position{}, "its condition fails on "+table.Display, sql)
	mistake, err := b.try(ctx, outcome)
	if err != nil {
		return "", err
	}
	if mistake != nil {
		return mistake.Message, nil
	}
	if origin.Names == nil {
		return "", nil
	}
	now, err := resolve.MeaningsOf(ctx, b.tx, table, hold.Where, true)
	if err != nil {
		return "", err
	}
	return now.WhyChanged(ctx, b.tx, origin.Names)
}

// findRenamed is for a table that has been rebuilt, so that its columns' numbers say nothing. If an
// unknown column stands where the named one stood, and the name has moved behind all the known
// ones, it returns the unknown column. Otherwise it returns "".
func findRenamed(name string, before, now []string) string {
	was, is := slices.Index(before, name), slices.Index(now, name)
	known := func(column string) bool { return slices.Contains(before, column) }
	if was < 0 || is < 0 || slices.ContainsFunc(now[is+1:], known) {
		return ""
	}
	place := 0
	for _, earlier := range before[:was] {
		if slices.Contains(now, earlier) {
			place++
		}
	}
	if known(now[place]) {
		return ""
	}
	return now[place]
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
	for _, hold := range r.BoundBy(holds) {
		if _, sound := r.soundHolds.Load(hold); sound {
			continue
		}
		b, err := newBinder(ctx, tx, r.AsOf)
		if err != nil {
			return err
		}
		if hold.Broken, err = b.whyBroken(ctx, hold); err != nil {
			return err
		}
		if hold.Broken != "" {
			return brokenHold(hold)
		}
		if _, err := tx.Exec(ctx, "RELEASE SAVEPOINT ebb_bind"); err != nil {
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
		if b.past, err = ledger.ReadPast(ctx, tx); err != nil {
			return err
		}
		holds, err := b.readHolds(ctx)
		if err != nil {
			return err
		}
		findings = nil
		for _, hold := range holds {
			if hold.Broken == "" {
				if hold.Broken, err = b.whyFailsOnRows(ctx, hold); err != nil {
					return err
				}
			}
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

// whyFailsOnRows tries a hold on its table for a moment. It leaves out the server's message, which would quote the row.
func (b *binder) whyFailsOnRows(ctx context.Context, hold ledger.HoldCondition) (string, error) {
	table, err := b.catalog.Table(ctx, hold.Table)
	if err != nil {
		return "", err
	}
	_, trial := b.tx.Exec(ctx, fmt.Sprintf("SET LOCAL statement_timeout = 500; SELECT count(*) FROM %s AS %s WHERE (%s)",
		table.SQL(), postgres.Ident(hold.Alias), hold.Where))
	_, err = b.tx.Exec(ctx, "ROLLBACK TO SAVEPOINT ebb_bind")
	if code := postgres.Code(trial); pgerrcode.IsDataException(code) || pgerrcode.IsCardinalityViolation(code) || pgerrcode.IsPLpgSQLError(code) {
		return fmt.Sprintf("its condition fails on a row of %s (SQLSTATE %s)", table, code), err
	}
	return "", err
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
