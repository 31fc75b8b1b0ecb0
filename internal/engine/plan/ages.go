package plan

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/resolve"
)

func (b *binder) bindAge(ctx context.Context, rule *Rule) (age.Age, error) {
	table, source := rule.Table(), rule.Age
	if !rule.HasAge() {
		return age.JustBefore(rule.Cutoff), nil
	}
	if period := rule.Keep.PerRow; period != nil {
		periodType, err := resolve.TypeOf(ctx, b.tx, table, "keep", *period)
		if err != nil {
			return age.Age{}, err
		}
		if periodType != pgtype.IntervalOID {
			return age.Age{}, period.At.Errorf("keep's SQL must give an interval: write it like days * interval '1 day'")
		}
	}
	if source.Column != nil {
		column, err := resolve.Column(table, *source.Column)
		if err != nil {
			return age.Age{}, err
		}
		return age.OfColumn(table, column, source)
	}
	typeOID, err := resolve.TypeOf(ctx, b.tx, table, "age", *source.Expression)
	if err != nil {
		return age.Age{}, err
	}
	return age.OfExpression(table, typeOID, source)
}

// AgeSQL selects an old row's age for a *point.Point to scan.
func (r *Rule) AgeSQL() string { return r.Ages.Scannable(r.Ages.SQL) }

// Moment is the time that an age stands for.
func (r *Rule) Moment(p point.Point) time.Time { return r.Ages.Moment(int64(p)) }

// OwnedIn is "table WHERE condition" for the rows of a scope that the rule owns.
func (r *Rule) OwnedIn(scope Scope) string {
	return scope.From + " WHERE " + cond.OrTrue(cond.And(scope.Where, r.owned()))
}

// CountAgeless counts the rows that the rule owns and that have no age.
func (r *Rule) CountAgeless(ctx context.Context, tx pgx.Tx) (all age.Ageless, err error) {
	err = r.EachPart(ctx, tx, 1, func(scope Scope) error {
		part, err := r.CountAgelessIn(ctx, tx, scope)
		all = age.Ageless{Rows: all.Rows + part.Rows, Note: cmp.Or(all.Note, part.Note)}
		return err
	})
	return all, err
}

// CountAgelessIn is CountAgeless for one scope.
func (r *Rule) CountAgelessIn(ctx context.Context, tx pgx.Tx, scope Scope) (age.Ageless, error) {
	return r.Ages.CountAgeless(ctx, tx, r.OwnedIn(scope), r.periodSQL())
}

// ExamineAges looks for a wrong age_unit and for unset ages, in a sample of the rule's rows.
func (r *Rule) ExamineAges(ctx context.Context, tx pgx.Tx) (findings []age.Finding, err error) {
	blocks, err := TableBlocks(ctx, tx, r.Table())
	if err != nil {
		return nil, err
	}
	err = r.EachPart(ctx, tx, SampleShare(blocks), func(scope Scope) error {
		if age.FirstStop(findings) != nil {
			return nil
		}
		more, err := r.Ages.Examine(ctx, tx, r.OwnedIn(scope))
		if len(findings) == 0 || age.FirstStop(more) != nil {
			findings = more
		}
		return err
	})
	return findings, err
}

// MisreadAges says why no row may go if the rule reads numbers as times that they cannot be, or returns "".
func (r *Rule) MisreadAges(ctx context.Context, tx pgx.Tx) (why string, err error) {
	if !r.Ages.IsNumber() {
		return "", nil
	}
	findings, err := r.ExamineAges(ctx, tx)
	if stop := age.FirstStop(findings); stop != nil {
		why = stop.Cause + ", so no row goes: " + stop.Remedy
	}
	return why, err
}
