package plan

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/redact"
)

// redacting changes some columns, and leaves the rows.
type redacting struct {
	// bound is nil in a rule whose table the role cannot see.
	bound *redact.Redaction
}

func (*redacting) bindTables(context.Context, *binder, *Rule) error { return nil }
func (*redacting) checkMember(*Rule, catalog.Member)                {}
func (*redacting) clashes(*Query) []string                          { return nil }

func (a *redacting) bindSQL(ctx context.Context, b *binder, r *Rule) (err error) {
	a.bound, err = redact.Bind(ctx, b.tx, b.analyzer, r.Table(), r.Set, r.Done)
	return err
}

func (*redacting) writes(r *Rule) (writes []Write) {
	for _, assignment := range r.Set {
		writes = append(writes, Write{Changes, r.Table(), reads.WithDerived(r.Table(), []string{assignment.Column.Name}), r.Root, assignment.Column.At})
	}
	return writes
}

func (*redacting) copies(r *Rule) (copies []columnCopy) {
	for _, assignment := range r.Set {
		read := r.reads[assignment.Value]
		copies = append(copies, columnCopy{r.Table(), read.Own, r.Table(), assignment.Column.Name})
		for _, source := range read.Sources {
			copies = append(copies, columnCopy{source.Table, source.Columns, r.Table(), assignment.Column.Name})
		}
	}
	return copies
}

func (a *redacting) checkWritten(r *Rule) {
	if a.bound != nil {
		r.Obstacles = append(r.Obstacles, a.bound.Obstacles...)
	}
}

func (a *redacting) pending() string {
	if a.bound == nil {
		return ""
	}
	return a.bound.Pending()
}

func (a *redacting) newRow() string {
	if a.bound == nil {
		return ""
	}
	return a.bound.NewRow()
}

func (a *redacting) isLone(*Rule) bool { return a.bound != nil && len(a.bound.Triggers) == 0 }

func (a *redacting) namesTable(*Rule) bool { return a.bound != nil && a.bound.NamesTable }

// try asks whether a constraint would refuse the new values, or whether they would change again.
func (a *redacting) try(ctx context.Context, tx pgx.Tx, q *Query, share float64) error {
	return q.EachPart(ctx, tx, share, func(scope Scope) error { return a.bound.Try(ctx, tx, scope.From+" WHERE "+q.DueSQL(scope)) })
}

// statement selects how many rows it changed, and how many of those would change again.
func (a *redacting) statement(q *Query, scope Scope, _ Manner) Statement {
	return Statement{a.bound.Update(scope.From, q.DueSQL(scope)), scope.args}
}

func (a *redacting) apply(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner) (Done, error) {
	var changed, pending int64
	statement := a.statement(q, scope, how)
	if err := tx.QueryRow(ctx, statement.SQL, statement.Args...).Scan(&changed, &pending); err != nil {
		return Done{}, err
	}
	if changed < int64(how.Locked) {
		passedOver, err := q.Find(scope).Rows(ctx, tx)
		if err != nil {
			return Done{}, err
		}
		pending += int64(len(passedOver))
	}
	if pending > 0 {
		return Done{}, a.bound.Thwarted()
	}
	return Done{Rows: []int64{changed}}, nil
}
