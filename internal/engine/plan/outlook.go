package plan

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/cond"
)

// This file serves work outside a run, on the few rows that a rule's where picks from a whole table.

// Due selects the due rows of the whole table.
func (q *Query) Due() Statement { return q.Find(q.Whole()) }

// CountHeld counts the scope's candidates that the holds keep.
func (q *Query) CountHeld(ctx context.Context, tx pgx.Tx, scope Scope) (int64, error) {
	if len(q.held) == 0 {
		return 0, nil
	}
	return Count(ctx, tx, scope, cond.And(q.Candidates(scope), "("+cond.AnyOf(q.held)+")"))
}

// ChildrenInPolicy has a node for each way in which some rule of the policy makes a table's rows children.
func (r *Rule) ChildrenInPolicy() (nodes []*Node) {
	for _, e := range r.edges {
		nodes = append(nodes, e.node)
	}
	return nodes
}

// Unlinked lists the nodes below this one whose rows stay, and lose their reference.
func (n *Node) Unlinked() []*Node { return n.unlinked }
