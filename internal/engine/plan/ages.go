package plan

import (
	"context"
	"time"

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
