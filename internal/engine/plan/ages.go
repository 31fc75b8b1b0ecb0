package plan

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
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

// AgeSQL selects an old row's age for a *Point to scan.
func (r *Rule) AgeSQL() string { return r.age.Scannable(r.age.SQL) }

// Moment is the time that an age stands for.
func (r *Rule) Moment(p Point) time.Time { return r.age.Moment(int64(p)) }

func (r *Rule) ownedIn(scope Scope) string {
	return scope.from + " WHERE " + orTrue(and(scope.where, r.owned()))
}

// CountAgeless counts the rows that the rule owns and that have no age.
func (r *Rule) CountAgeless(ctx context.Context, tx pgx.Tx) (all age.Ageless, err error) {
	err = r.eachPart(ctx, tx, 1, func(scope Scope) error {
		part, err := r.age.CountAgeless(ctx, tx, r.ownedIn(scope))
		all = age.Ageless{Rows: all.Rows + part.Rows, Note: cmp.Or(all.Note, part.Note)}
		return err
	})
	return all, err
}

// ExamineAges looks for a wrong age_unit and for unset ages, in a sample of the rule's rows.
func (r *Rule) ExamineAges(ctx context.Context, pool *pgxpool.Pool) (findings []age.Finding, err error) {
	if r.unreadable {
		return nil, nil
	}
	err = postgres.Read(ctx, pool, sampleTimeout, func(tx pgx.Tx) error {
		blocks, err := r.blocks(ctx, tx)
		if err != nil {
			return err
		}
		return r.eachPart(ctx, tx, sampleShare(blocks), func(scope Scope) (err error) {
			if len(findings) == 0 {
				findings, err = r.age.Examine(ctx, tx, r.ownedIn(scope))
			}
			return err
		})
	})
	return findings, err
}
