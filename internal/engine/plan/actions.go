package plan

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/move"
	"github.com/ebb/ebb/internal/postgres"
)

// This file fits the two actions that write rows, redact and move, into a plan.

// Redact changes the scope's due rows. It selects how many it changed, and how many of those would change again.
func (q *Query) Redact(scope Scope) Statement {
	return Statement{q.Redaction.Update(scope.From, q.DueSQL(scope)), scope.args}
}

// TryRedaction returns a *policy.Error if a constraint would refuse the new values of a share of the due rows, or if they would change again.
func (q *Query) TryRedaction(ctx context.Context, tx pgx.Tx, share float64) error {
	if q.Redaction == nil {
		return nil
	}
	return q.EachPart(ctx, tx, share, func(scope Scope) error { return q.Redaction.Try(ctx, tx, scope.From+" WHERE "+q.DueSQL(scope)) })
}

// addClashes keeps a unit whose key its target has already, which spares a batch finding that out by failing.
func (q *Query) addClashes() {
	for i := 0; q.Targets != nil && i < len(q.Nodes); i++ {
		node := q.Nodes[i]
		for _, clash := range q.Targets[node.Slot].Clashes(q.AliasOf(node)) {
			q.rejected = append(q.rejected, q.inUnit(node, clash))
		}
	}
}

// movedValues adds the columns that a move writes to a node's RETURNING list.
func (r *Rule) movedValues(node *Node) (list string) {
	if r.Targets != nil {
		for i, column := range r.Targets[node.Slot].Columns {
			list += fmt.Sprintf(", %s.%s AS ebb_value_%d", r.AliasOf(node), postgres.Ident(column), i)
		}
	}
	return list
}

// moveStep writes the rows that went from the table with this slot.
func (r *Rule) moveStep(slot int) string {
	target := r.Targets[slot]
	var values []string
	for i := range target.Columns {
		values = append(values, fmt.Sprintf("ebb_value_%d", i))
	}
	return fmt.Sprintf("ebb_moved_%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s RETURNING 1)",
		slot, target.Name, postgres.Idents("", target.Columns), r.selectGone(slot, strings.Join(values, ", "), ""))
}

// marksRow selects the marks of the rows that went from the table with this slot.
func (r *Rule) marksRow(slot int) string {
	target := r.Targets[slot]
	marked, _ := target.Marked()
	var values []string
	for _, column := range marked {
		values = append(values, fmt.Sprintf("ebb_value_%d", slices.Index(target.Columns, column)))
	}
	return fmt.Sprintf("SELECT %d, %d, 0, NULL::oid, NULL::tid, string_agg(int8send(ebb_mark), '') FROM (%s) AS ebb_marks",
		KindMarks, slot, r.selectGone(slot, move.MarkSQL(strings.Join(values, ", "))+" AS ebb_mark", ""))
}

// Moved is the ledger's record of the rows that a KindMarks row tells of.
func (r *Rule) Moved(slot int, marks []byte) ledger.Moved {
	source, target := r.Tables[slot], r.Targets[slot]
	shape := ledger.MovedShape{Schema: source.Schema, Name: source.Name, TargetSchema: r.To, Columns: target.Columns}
	shape.Marked, shape.Keyed = target.Marked()
	for _, node := range r.Nodes[1:] {
		if node.Slot == slot {
			columns, parentColumns := node.JoinColumns()
			shape.Joins = append(shape.Joins, ledger.MovedJoin{Parent: node.Parent.Slot, Columns: columns, ParentColumns: parentColumns})
		}
	}
	moved := ledger.Moved{Slot: slot, Source: source.OID, Target: target.Table.OID, Shape: shape}
	for mark := range slices.Chunk(marks, 8) {
		moved.Marks = append(moved.Marks, int64(binary.BigEndian.Uint64(mark)))
	}
	return moved
}
