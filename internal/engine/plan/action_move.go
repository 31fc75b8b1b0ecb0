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
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

// moving is deleting, in a statement that also writes the rows to the rule's Targets.
type moving struct{ deleting }

func (moving) bindTables(ctx context.Context, b *binder, r *Rule) (err error) {
	r.Targets, err = move.Find(ctx, b.catalog, r.Tables, r.To, r.At)
	return err
}

func (m moving) writes(r *Rule) []Write {
	writes := m.deleting.writes(r)
	for _, target := range r.Targets {
		if target.Table != nil {
			writes = append(writes, Write{Effect: Adds, Table: target.Table})
		}
	}
	return writes
}

func (m moving) copies(r *Rule) []columnCopy {
	copies := m.deleting.copies(r)
	for slot, target := range r.Targets {
		for i := 0; target.Table != nil && i < len(target.Columns); i++ {
			copies = append(copies, columnCopy{r.Tables[slot], target.Columns[i : i+1], target.Table, target.Columns[i]})
		}
	}
	return copies
}

func (moving) checkWritten(r *Rule) {
	for _, target := range r.Targets {
		if target.Table == nil {
			r.caution("the next run makes the table %s", target.Name)
			continue
		}
		r.checkReadable(target.Table.Members[0])
		if obstacles := target.Obstacles(); obstacles != nil {
			r.Obstacles, r.unreadable = append(r.Obstacles, obstacles...), true
		}
	}
}

// clashes keeps a unit whose key its target has already, which spares a batch finding that out by failing.
func (moving) clashes(q *Query) []string {
	var probes []probe
	for _, node := range q.Nodes {
		for _, clash := range q.Targets[node.Slot].Clashes(q.AliasOf(node)) {
			probes = append(probes, probe{node: node, condition: clash})
		}
	}
	return q.guardsOf(probes...)
}

func (m moving) apply(ctx context.Context, tx pgx.Tx, q *Query, scope Scope, how Manner) (Done, error) {
	written := make([]int64, len(q.Tables))
	var moved []ledger.Moved
	done, err := m.remove(ctx, tx, q, scope, how, func(row result) {
		if row.kind == kindMarks {
			moved = append(moved, q.moved(row.slot, row.bytes))
		} else {
			written[row.slot] = row.count
		}
	})
	for slot, target := range q.Targets {
		if err == nil && written[slot] != done.Rows[slot] {
			err = fmt.Errorf("%s took %d of %s, so none has moved: remove the trigger that turns its inserts away",
				target.Table, written[slot], human.Counted(done.Rows[slot], "row"))
		}
	}
	done.Moved = moved
	return done, err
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
		kindMarks, slot, r.selectGone(slot, move.MarkSQL(strings.Join(values, ", "))+" AS ebb_mark", ""))
}

// moved is the ledger's record of the rows that a kindMarks row tells of.
func (r *Rule) moved(slot int, marks []byte) ledger.Moved {
	source, target := r.Tables[slot], r.Targets[slot]
	shape := ledger.MovedShape{Schema: source.Schema, Name: source.Name, TargetSchema: r.To, Columns: target.Columns}
	shape.Marked, shape.Keyed = target.Marked()
	for _, node := range r.Joins() {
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
