package plan

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// action is what a rule does with its due units. Each has a file of its own.
type action interface {
	// bindTables finds the tables that it writes besides the unit's, and bindSQL checks its own SQL, if the role can see the rows.
	bindTables(ctx context.Context, b *binder, r *Rule) error
	bindSQL(ctx context.Context, b *binder, r *Rule) error
	// writes and copies are all that it does to tables. Conflicts with other rules and with holds follow from them.
	writes(r *Rule) []Write
	copies(r *Rule) []columnCopy
	// checkMember adds the obstacles in one of the unit's tables, and checkWritten those in its own.
	checkMember(r *Rule, member catalog.Member)
	checkWritten(r *Rule)

	// pending is true for an old row on which it has yet to work, or "" if all are such.
	pending() string
	// clashes are true for a candidate that it could not write.
	clashes(q *Query) []string
	// newRow selects a row as the action leaves it, or is "" if it leaves none.
	newRow() string
	// isLone reports whether its statement is safe with no lock taken first.
	isLone(r *Rule) bool
	// namesTable reports whether its statement would fire other triggers on a leaf than on the rule's table.
	namesTable(r *Rule) bool

	// try returns a *policy.Error if it would fail on a share of the due rows, and changes nothing.
	try(ctx context.Context, tx pgx.Tx, q *Query, share float64) error
	statement(q *Query, scope Scope, how Manner) Statement
	// apply runs the statement, checks its effect, and counts it.
	apply(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner) (Done, error)
}

func actionOf(rule *policy.Rule) action {
	switch rule.Action {
	case policy.ActionMove:
		return moving{}
	case policy.ActionErase:
		return &asking{}
	case policy.ActionRedact:
		return &redacting{}
	}
	return deleting{} // an archive rule deletes too, with a proof in its Manner
}

// Manner is how one batch applies an action.
type Manner struct {
	Order Order
	// Locked counts the scope's roots that are known to be locked and due.
	Locked int
	// With a Digest, See is called for each removed row. The digest is only valid during the call.
	Digest Digest
	See    func(slot int, row RowID, digest []byte)
}

// Done is what an action has done in one batch.
type Done struct {
	// Rows counts, for each of the rule's tables, those that were removed or changed.
	Rows                 []int64
	Tombstones, Unlinked int64
	// People has the IDs of those whose erasure is to be asked for.
	People []string
	// Moved tells an undo where rows have gone.
	Moved []ledger.Moved
}

// Apply does the rule's action to the scope's due units, and checks once more that they are due.
func (q *Query) Apply(ctx context.Context, tx pgx.Tx, scope Scope, how Manner) (Done, error) {
	return q.action.apply(ctx, tx, q, scope, how)
}

// Statement is the one that Apply runs.
func (q *Query) Statement(scope Scope) Statement { return q.action.statement(q, scope, Manner{}) }

// Try returns a *policy.Error if the action is sure to fail on a share of the due rows. It changes nothing.
func (q *Query) Try(ctx context.Context, tx pgx.Tx, share float64) error {
	return q.action.try(ctx, tx, q, share)
}
