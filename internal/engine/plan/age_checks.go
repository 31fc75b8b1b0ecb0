package plan

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/cond"
)

// AgeChecks finds the rows about which a rule cannot decide, because what it reads is NULL or no age.
type AgeChecks struct{ rule *Rule }

// AgeChecks returns the checks of the rule's ages.
func (r *Rule) AgeChecks() AgeChecks { return AgeChecks{r} }

// Undecided is one reason for which a rule cannot decide.
type Undecided struct {
	// Among is true for the rows that it could befall, and Kept for those of them that it does.
	Among, Kept string
}

// Ageless describes the rows that have no age or no period. Kept is "" if there can be none.
func (c AgeChecks) Ageless() Undecided {
	if !c.rule.HasAge() {
		return Undecided{}
	}
	return Undecided{Among: cond.OrTrue(c.rule.owned()), Kept: c.rule.Ages.IsMissing(c.periodSQL())}
}

// NullUnless describes the old rows whose unless is NULL. Kept is "" if there can be none.
func (c AgeChecks) NullUnless() Undecided {
	if c.rule.Unless == nil {
		return Undecided{}
	}
	return Undecided{Among: c.rule.Candidates(Scope{}), Kept: "(" + c.rule.Unless.SQL + ") IS NULL"}
}

func (c AgeChecks) periodSQL() string {
	if c.rule.Keep.PerRow == nil {
		return ""
	}
	return c.rule.Keep.PerRow.SQL
}

// CountAgeless counts the rows that the rule owns and that have no age.
func (c AgeChecks) CountAgeless(ctx context.Context, tx pgx.Tx) (all age.Ageless, err error) {
	err = c.rule.EachPart(ctx, tx, 1, func(scope Scope) error {
		part, err := c.CountAgelessIn(ctx, tx, scope)
		all = age.Ageless{Rows: all.Rows + part.Rows, Note: cmp.Or(all.Note, part.Note)}
		return err
	})
	return all, err
}

// CountAgelessIn is CountAgeless for one scope.
func (c AgeChecks) CountAgelessIn(ctx context.Context, tx pgx.Tx, scope Scope) (age.Ageless, error) {
	return c.rule.Ages.CountAgeless(ctx, tx, c.rule.OwnedIn(scope), c.periodSQL())
}

// ExamineAges looks for a wrong age_unit and for unset ages, in a sample of the rule's rows.
func (c AgeChecks) ExamineAges(ctx context.Context, tx pgx.Tx) (findings []age.Finding, err error) {
	blocks, err := TableBlocks(ctx, tx, c.rule.Table())
	if err != nil {
		return nil, err
	}
	err = c.rule.EachPart(ctx, tx, SampleShare(blocks), func(scope Scope) error {
		if age.FirstStop(findings) != nil {
			return nil
		}
		more, err := c.rule.Ages.Examine(ctx, tx, c.rule.OwnedIn(scope))
		if len(findings) == 0 || age.FirstStop(more) != nil {
			findings = more
		}
		return err
	})
	return findings, err
}

// MisreadAges says why no row may go if the rule reads numbers as times that they cannot be, or returns "".
func (c AgeChecks) MisreadAges(ctx context.Context, tx pgx.Tx) (why string, err error) {
	if !c.rule.Ages.IsNumber() {
		return "", nil
	}
	findings, err := c.ExamineAges(ctx, tx)
	if stop := age.FirstStop(findings); stop != nil {
		why = stop.Cause + ", so no row goes: " + stop.Remedy
	}
	return why, err
}
