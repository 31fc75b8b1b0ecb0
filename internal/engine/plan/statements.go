package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// Rows runs a statement that selects leaves and places.
func (s Statement) Rows(ctx context.Context, db postgres.Querier) ([]RowID, error) {
	rows, _ := db.Query(ctx, s.SQL, s.Args...)
	var found []RowID
	var row RowID
	_, err := pgx.ForEachRow(rows, []any{&row.Leaf, &row.Place}, func() error {
		found = append(found, row)
		return nil
	})
	return found, err
}

// Find selects the scope's due rows.
func (q *Query) Find(scope Scope) Statement {
	return Statement{fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid FROM %s WHERE %s", q.Alias(), scope.From, q.DueSQL(scope)), scope.args}
}

// Lock selects and locks those of the scope's due rows that nobody else has locked. FOR UPDATE is
// the only mode that keeps a new reference out.
func (q *Query) Lock(scope Scope) Statement {
	find := q.Find(scope)
	mode := "UPDATE"
	if q.Redacts() {
		mode = "NO KEY UPDATE"
	}
	find.SQL += " FOR " + mode + " OF " + q.Alias() + " SKIP LOCKED"
	return find
}

// MustLock reports whether a child node's rows have to be locked before the DELETE. They do if their
// values, or the rows that refer to them, help decide whether their unit may go.
func (q *Query) MustLock(node *Node) bool {
	return q.FollowsTies() || node.stays || q.FilterReadsOtherRows(node) || q.judges(node) ||
		len(node.Children)+len(node.unlinked)+len(node.outsiders)+len(BeforeDeleteTriggers(node.Table)) > 0
}

// judges reports whether a hold or another rule can keep a unit for the sake of a child node's row.
func (q *Query) judges(node *Node) bool {
	return len(node.protectors) > 0 || q.heldByWalk != nil || slices.ContainsFunc(q.heldProbes, func(p probe) bool { return p.node == node })
}

// LockChildren locks a node's rows under the scope's locked roots, and waits for busy ones.
func (u *Unit) LockChildren(node *Node, scope Scope) Statement {
	var locks []string
	for _, join := range node.Joins() {
		locks = append(locks, fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s FOR UPDATE OF %s) AS ebb_locked", u.joinedRows(join, scope), u.AliasOf(node)))
	}
	return Statement{u.unitSets(scope, scope.Where) + "\n" + strings.Join(locks, "\nUNION ALL "), scope.args}
}

// TryLockChildren locks those of a node's rows under the scope's locked roots that are free, and
// selects the roots that have a busy one.
func (u *Unit) TryLockChildren(node *Node, scope Scope) Statement {
	w, stops := u.walkFrom(scope)
	return Statement{fmt.Sprintf("%sSELECT DISTINCT ebb_leaf, ebb_place FROM %s AS ebb_at\nWHERE NOT EXISTS (SELECT FROM %s AS ebb_lock WHERE %s FOR UPDATE SKIP LOCKED)",
		w.with(stops[node]), stops[node].name, node.Table.SQL(), atPlace("ebb_lock", "ebb_at")), scope.args}
}

// The kinds of row that Delete returns. Each has a kind, a table's slot, a count and, for
// kindProof only, a leaf, a place and a digest.
const (
	// kindGone counts removed rows.
	kindGone = iota
	// kindProof is one removed row.
	kindProof
	// kindMeant counts the rows that should have gone from a table with a BEFORE DELETE trigger.
	kindMeant
	// kindTombstones counts written tombstones.
	kindTombstones
	// kindUnlinked counts the rows that stay, and lose their reference.
	kindUnlinked
	// kindMoved counts the rows that were written to a table's target.
	kindMoved
	// kindMarks has, in place of a digest, eight bytes for each of those rows.
	kindMarks
	// kindShared counts the keys by which removed rows hang on parents that stay.
	kindShared
)

// Digest returns the SQL for the digest of the row under an alias, in the table with this slot.
type Digest func(slot int, alias string) string

// Order is the order in which one statement removes a unit's tables. Only BEFORE DELETE triggers can tell.
type Order int

const (
	// ParentsFirst is the order of a cascade: a parent's trigger still sees its children, and a child's finds its parent gone.
	ParentsFirst Order = iota
	// ChildrenBeforeTriggers suits a parent whose trigger removes its children by hand, and so must find none.
	ChildrenBeforeTriggers
)

// of lists a unit's root and its joins.
func (o Order) of(u *Unit) []*Node {
	var first, last []*Node
	for _, join := range append([]*Node{u.Root}, u.Joins()...) {
		if o == ChildrenBeforeTriggers && len(BeforeDeleteTriggers(join.Table)) > 0 {
			last = append(last, join)
		} else {
			first = append(first, join)
		}
	}
	slices.Reverse(last)
	return append(first, last...)
}

// goneBy names the rows that Delete removes as roots, or by one join.
func goneBy(join *Node) string {
	if join.leadsTo == nil {
		return fmt.Sprint("ebb_gone_", join.number)
	}
	return fmt.Sprintf("ebb_gone_%d_%d", join.number, 1+slices.Index(join.leadsTo.further, join))
}

// Delete removes the scope's due units, and checks once more that they are due. With a digest, it
// returns each removed row's. A lone table with no digest returns no rows, only its command tag.
//
// All tables go in one statement. They share its snapshot, a row that two paths reach goes once,
// and foreign keys are checked only when the whole unit has gone.
func (q *Query) Delete(scope Scope, digest Digest, order Order) Statement {
	returning := func(node *Node) string {
		row := q.AliasOf(node)
		if digest == nil {
			return "1"
		}
		return fmt.Sprintf("%[1]s.tableoid AS ebb_leaf, %[1]s.ctid AS ebb_place, %s AS ebb_digest", row, digest(node.Slot, row))
	}
	var sql string
	var results []string
	rootRows := scope.From + " WHERE " + q.DueSQL(scope)
	switch {
	case !q.IsLoneTable():
		sql, rootRows = q.unitSets(scope, q.DueSQL(scope))+",\n", q.rowsOf(q.Root, scope)
	case q.writesRows():
		sql = "WITH "
	case digest != nil:
		return Statement{fmt.Sprintf("DELETE FROM %s RETURNING %d, 0, 1::bigint, %s", rootRows, kindProof, returning(q.Root)), scope.args}
	default:
		return Statement{"DELETE FROM " + rootRows, scope.args}
	}
	for slot, table := range q.Tables {
		if len(BeforeDeleteTriggers(table)) > 0 {
			results = append(results, countRow(kindMeant, slot, q.countOf(slot, scope, func(*Node) string { return "" })))
		}
	}
	if q.unlinked != nil {
		results = append(results, countRow(kindUnlinked, 0, q.countUnlinked(scope)))
	}
	var steps []string
	for _, node := range order.of(&q.Unit) {
		gone := goneBy(node)
		rows, list := rootRows, returning(node)+q.tombstoneSources(node)+q.movedValues(node)+q.sharedKeys(node)
		if node != q.Root {
			rows = q.joinedRows(node, scope)
		}
		steps = append(steps, fmt.Sprintf("%s AS (DELETE FROM %s RETURNING %s)", gone, rows, list))
		if digest == nil {
			results = append(results, countRow(kindGone, node.Slot, "(SELECT count(*) FROM "+gone+")"))
		} else {
			results = append(results, fmt.Sprintf("SELECT %d, %d, 1::bigint, ebb_leaf, ebb_place, ebb_digest FROM %s", kindProof, node.Slot, gone))
		}
	}
	allGone, shared := q.sharedRows()
	steps, results = append(steps, allGone...), append(results, shared...)
	for _, t := range q.Tombstones {
		steps = append(steps, q.tombstoneStep(t))
		results = append(results, countRow(kindTombstones, 0, "(SELECT count(*) FROM ebb_tombstones"+t.suffix+")"))
	}
	for slot := range q.Targets {
		steps = append(steps, q.moveStep(slot))
		results = append(results, countRow(kindMoved, slot, fmt.Sprintf("(SELECT count(*) FROM ebb_moved_%d)", slot)), q.marksRow(slot))
	}
	return Statement{sql + strings.Join(steps, ",\n") + "\n" + strings.Join(results, "\nUNION ALL "), scope.args}
}

// writesRows reports whether the statement that removes rows also inserts some.
func (r *Rule) writesRows() bool { return r.Tombstones != nil || r.Targets != nil }

// selectGone selects a list from the rows that Delete removed from the table with this slot.
func (u *Unit) selectGone(slot int, list, rest string) string {
	var selects []string
	for _, join := range ParentsFirst.of(u) {
		if join.Slot == slot {
			selects = append(selects, fmt.Sprintf("SELECT %s FROM %s%s", list, goneBy(join), rest))
		}
	}
	return strings.Join(selects, " UNION ALL ")
}

func countRow(kind, slot int, count string) string {
	return fmt.Sprintf("SELECT %d, %d, %s, NULL::oid, NULL::tid, NULL::bytea", kind, slot, count)
}

// Present selects the rows that are still at the places of a scope from AtRows.
func (u *Unit) Present(scope Scope) Statement {
	return Statement{fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid FROM %s WHERE %s", u.Alias(), scope.From, scope.Where), scope.args}
}
