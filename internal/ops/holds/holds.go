// Package holds checks, places, releases and lists holds. A mistake in a request is an ops.Refusal.
package holds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

var restoreHoldName = regexp.MustCompile(`^restore-\d+$`)

// Checked is a hold that fits the database.
type Checked struct {
	ledger.Hold
	Target *catalog.Table
	// Matches counts the rows that it protects in that table now. It is nil if counting took too long.
	Matches *int64
	meaning ledger.HoldMeaning
}

// Check finds a hold's table, and has the server parse and try its condition. It changes nothing.
func Check(ctx context.Context, pool *pgxpool.Pool, hold ledger.Hold) (c Checked, err error) {
	if strings.TrimSpace(hold.Name) == "" || len(hold.Name) > 200 || restoreHoldName.MatchString(hold.Name) {
		return c, ops.Refusef("%q cannot name a hold: use 1 to 200 characters, and leave restore-NUMBER to ebb restore", hold.Name)
	}
	name, err := policy.ParseTableName(hold.Table, policy.Position{})
	if err != nil {
		return c, ops.Refusal{Cause: err}
	}
	condition, err := policy.ParseFragment(hold.Where, policy.Position{})
	if err != nil {
		return c, ops.Refusal{Cause: err}
	}
	now, err := plan.AsOf(ctx, pool, time.Time{})
	if err != nil {
		return c, err
	}
	if hold.Until != nil && !hold.Until.After(now) {
		return c, ops.Refusef("--until %s has passed, so the hold would protect nothing: give a later moment, or none", human.Moment(*hold.Until))
	}
	c.Hold = hold
	c.Where = condition.SQL
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, pool, time.Minute, func(tx pgx.Tx) (err error) {
			if c.Target, err = resolve.Table(ctx, catalog.New(tx), name); err != nil {
				return err
			}
			if c.meaning, err = resolve.HoldMeaning(ctx, tx, name, condition); err != nil {
				return err
			}
			return resolve.CheckCondition(ctx, tx, c.Target, "--where", condition)
		})
	})
	if err == nil {
		c.Matches, err = c.countMatches(ctx, pool, c.Target)
	}
	return c, err
}

// countMatches counts the matching rows if that is quick. A condition that fails on a row would stop every run.
func (c Checked) countMatches(ctx context.Context, pool *pgxpool.Pool, table *catalog.Table) (*int64, error) {
	var matches int64
	whole, err := resolve.TryOn(table, func(from string, left time.Duration) error {
		return postgres.Read(ctx, pool, left, func(tx pgx.Tx) error {
			return tx.QueryRow(ctx, fmt.Sprintf("SELECT %d + count(*) FROM %s AS %s WHERE (%s)", matches, from, postgres.Ident(c.Target.Name), c.Where), postgres.Once).Scan(&matches)
		})
	})
	switch {
	case err == nil && whole:
		return &matches, nil
	case err == nil || postgres.IsStatementTimeout(err) || postgres.IsLockTimeout(err):
		return nil, nil
	case postgres.Code(err) != "" && !postgres.IsTransient(err):
		return nil, ops.Refusef("--where fails on %s: %v", table, err)
	}
	return nil, err
}

// MovedMatches is a table to which rules have moved rows of a hold's. Matches is nil if they were not counted.
type MovedMatches struct {
	Table   *catalog.Table
	Matches *int64
}

// CountMoved counts the rows that the hold, once it is placed, protects in the targets of moves.
func (c Checked) CountMoved(ctx context.Context, pool *pgxpool.Pool) (moved []MovedMatches, err error) {
	targets, err := ledger.New(pool).HoldBook.MoveTargets(ctx, c.Name)
	if err != nil {
		return nil, err
	}
	for _, oid := range targets {
		var target MovedMatches
		err := postgres.Read(ctx, pool, time.Minute, func(tx pgx.Tx) (err error) {
			target.Table, err = catalog.New(tx).Table(ctx, oid)
			return err
		})
		if err == nil {
			target.Matches, err = c.countMatches(ctx, pool, target.Table)
		}
		if err != nil {
			return moved, err
		}
		moved = append(moved, target)
	}
	return moved, nil
}

// Place puts the hold in force, and warns through say if it does not fit the rules of p, which may be nil.
func (c Checked) Place(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, say func(string)) error {
	err := ledger.New(pool).HoldBook.AddHold(ctx, c.Target.Relation, c.Hold, c.meaning,
		sync.OnceFunc(func() { say("waiting for the batches under way; the hold is not in force yet") }))
	if errors.Is(err, ledger.ErrHoldExists) {
		return ops.Refusef("another hold is named %q: choose another name, or release that one first", c.Name)
	}
	if err != nil {
		return err
	}
	var rules []*plan.Rule
	if p != nil { // a faulty policy must not fail the hold
		if err := ledger.New(pool).HoldBook.IgnoreEarlierRules(ctx, c.Name); err != nil {
			return err
		}
		p = p.Only(c.Target.Schema)
		chosen, _ := p.Select(nil)
		rules, _, _ = tenant.BuildEach(ctx, pool, p, chosen, time.Now())
	}
	if err := ledger.New(pool).HoldBook.RecordHoldRules(ctx, tenant.HoldRules(rules)); err != nil {
		say("the hold is placed, and knows the rules on its table from the next run on: " + err.Error())
	}
	if err := ledger.New(pool).HoldBook.RecordMoves(ctx, tenant.Moves(rules)); err != nil {
		say("the hold is placed, and covers the rows that rules have moved from the next run on: " + err.Error())
	}
	for _, rule := range rules {
		// A bare name in the condition may mean another table in the tenant's schema.
		if err := rule.Check(); rule.Tenant.Schema != "" && err != nil {
			say(fmt.Sprintf("warning: rule %s cannot run: %v", rule.Name, err))
		}
	}
	findings, err := survey.ExamineHolds(ctx, pool, rules)
	if err != nil {
		say("the hold is placed, but it could not be checked against the rules: " + err.Error())
	}
	for _, finding := range findings {
		switch {
		case finding.Hold != c.Name:
		case finding.Broken:
			return fmt.Errorf("hold %q was placed before and is broken, because %s: %s", c.Name, finding.Cause, finding.Remedy)
		default:
			say("warning: " + finding.Cause + ": " + finding.Remedy)
		}
	}
	return nil
}

// FollowRules records which table each hold's rules are on now, so that a hold breaks if its rule has moved to another.
// It is for work that plans no rule itself.
func FollowRules(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) error {
	remembered, err := ledger.RulesOfHolds(ctx, pool)
	if err != nil || len(remembered) == 0 {
		return err
	}
	if p, err = tenant.Expand(ctx, pool, p); err != nil {
		return err
	}
	chosen, _ := p.Select(nil) // only a name can be wrong
	rules, _, err := tenant.BuildEach(ctx, pool, p, chosen, time.Now())
	if err != nil {
		return err
	}
	return ledger.New(pool).HoldBook.RecordHoldRules(ctx, tenant.HoldRules(rules))
}

// releaseInLedger releases a hold, and reports whether it had been released already.
func releaseInLedger(ctx context.Context, book *ledger.Ledger, name, by string) (already bool, err error) {
	if err := book.HoldBook.ReleaseHold(ctx, name, by); !errors.Is(err, ledger.ErrNoHold) {
		return false, err
	}
	all, err := book.HoldBook.Holds(ctx, "")
	var names []string
	for _, hold := range all {
		names = append(names, hold.Name)
	}
	if err != nil || slices.Contains(names, name) {
		return err == nil, err
	}
	return false, ops.Refusef("there is no hold %q%s", name, cmp.Or(suggest.Hint(name, names), ": ebb hold list shows them"))
}

// Listing is the holds of one database.
type Listing struct {
	Holds []ledger.Hold `json:"holds"`
}

// List returns the holds, and marks those that no longer fit the database. It adds those that only the archive
// of p, which may be nil, has. It creates no ledger.
func List(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, withReleased bool, say func(string)) (Listing, error) {
	all := []ledger.Hold{}
	book, err := ledger.Existing(ctx, pool)
	if err == nil && book != nil {
		all, err = book.HoldBook.Holds(ctx, "")
	}
	if err != nil {
		return Listing{}, err
	}
	findings, err := survey.ExamineHolds(ctx, pool, nil)
	for i, hold := range all {
		at := slices.IndexFunc(findings, func(f survey.HoldFinding) bool { return f.Hold == hold.Name })
		if at >= 0 && hold.State == ledger.HoldInForce {
			all[i].State, all[i].Broken = ledger.HoldBroken, findings[at].Cause+": "+findings[at].Remedy
		}
	}
	all = slices.DeleteFunc(all, func(hold ledger.Hold) bool { return !withReleased && hold.State == ledger.HoldReleased })
	orphans, unread := onlyInArchive(ctx, book, p)
	if unread != nil {
		say("warning: the archive may record holds that this list lacks: " + unread.Error())
	}
	return Listing{Holds: append(all, orphans...)}, err
}
