package plan

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// This file serves work outside a run, on the few rows that a rule's where picks from a whole table.

// Due selects the due rows of the whole table.
func (q *Query) Due() Statement { return q.Find(q.whole()) }

// Unheld is the scope of the candidates that no hold keeps.
func (q *Query) Unheld() Scope {
	scope := q.whole()
	scope.where = q.candidates(scope, q.held...)
	return scope
}

// CountHeld counts the candidates that the holds keep.
func (q *Query) CountHeld(ctx context.Context, tx pgx.Tx) (int64, error) {
	if len(q.held) == 0 {
		return 0, nil
	}
	return count(ctx, tx, q.whole(), and(q.candidates(q.whole()), "("+anyOf(q.held)+")"))
}

// Outlook is Preview's counts in the caller's transaction and under its holds.
func (r *Rule) Outlook(ctx context.Context, tx pgx.Tx, holds []ledger.HoldCondition) (preview Preview, err error) {
	for _, name := range r.TableNames() {
		preview.Tables = append(preview.Tables, TableDue{Table: name})
	}
	ahead, scope := newForecast(holds), r.whole()
	scope.where = ahead.uncounted(r, r.Root)
	return preview, ahead.query(r).previewCounts(ctx, tx, scope, ahead, &preview)
}
