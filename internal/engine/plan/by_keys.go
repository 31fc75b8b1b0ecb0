package plan

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// A key's cascade looks for the children of each removed row, even if they have gone already. So where it would
// take exactly the unit, and no child has a say, a batch deletes only the roots, with no lock taken first.

// maxCountedLeaves bounds the leaves whose counters such a batch reads.
const maxCountedLeaves = 200

// CascadesByKeys reports whether deleting a due root is all that it takes to remove its unit.
func (q *Query) CascadesByKeys() bool {
	_, deletes := q.action.(deleting)
	if !deletes || len(q.Nodes) == 1 || q.Copies() || q.writesRows() || q.firesTriggers() || q.HasTies() || q.unlinked != nil ||
		q.KeepLast != nil || len(q.Sources()) > 0 || len(q.Table().Wider) > 0 {
		return false
	}
	leaves := 0
	for _, node := range q.Nodes {
		leaves += len(node.Table.Leaves())
		if node.outsiders != nil || slices.ContainsFunc(node.Table.Inbound, func(key catalog.ForeignKey) bool { return !key.Cascades() }) ||
			node != q.Root && (!node.isCascade() || q.judges(node)) {
			return false
		}
	}
	return leaves <= maxCountedLeaves
}

// isCascade reports whether a key removes exactly the rows that the join finds.
func (n *Node) isCascade() bool {
	return n.filter == nil && slices.ContainsFunc(n.Parent.Table.Inbound, func(key catalog.ForeignKey) bool {
		return key.Cascades() && key.From == n.Table.OID && key.Link().Equals(n.link) && key.Spans(n.Table, n.Parent.Table)
	})
}

// DeleteRoots removes the scope's due roots.
func (q *Query) DeleteRoots(scope Scope) Statement {
	return Statement{"DELETE FROM " + scope.From + " WHERE " + q.DueSQL(scope), scope.args}
}

// keysActSQL selects whether the keys between some pairs of tables would cascade, and the server would count that.
const keysActSQL = `
	SELECT current_setting('track_counts')::bool AND current_setting('session_replication_role') <> 'replica' AND bool_and(coalesce((
		SELECT bool_and(tgenabled IN ('O', 'A')) FROM pg_trigger
		WHERE tgrelid = parent AND tgconstrrelid = child AND tgfoid = 'pg_catalog."RI_FKey_cascade_del"'::regproc), false))
	FROM unnest($1::oid[], $2::oid[]) AS pair(parent, child)`

// removedSQL selects, slot by slot, the rows that this session has removed and not yet reported to the server's statistics.
const removedSQL = `
	SELECT ARRAY(SELECT sum(pg_stat_get_xact_tuples_deleted(leaf))::bigint FROM unnest($1::oid[], $2::int[]) AS own(leaf, slot) GROUP BY slot ORDER BY slot)`

// RemoveByKeys runs DeleteRoots, and counts each table's rows by the transaction's counters. It does nothing, and
// returns nil, if a key would not act.
func (q *Query) RemoveByKeys(ctx context.Context, tx *postgres.Pipeline, scope Scope) ([]int64, error) {
	var parents, children, members []uint32
	var slots []int
	for _, node := range q.Nodes {
		for _, member := range node.Table.Members {
			members, slots = append(members, member.OID), append(slots, node.Slot)
		}
		for _, child := range node.Children {
			for _, leaf := range node.Table.Leaves() {
				parents, children = append(parents, leaf.OID), append(children, child.Table.OID)
			}
		}
	}
	var act bool
	var before, removed []int64
	tx.LaterPrepared(keysActSQL, parents, children).QueryRow(func(row pgx.Row) error { return row.Scan(&act) })
	tx.LaterPrepared(removedSQL, members, slots).QueryRow(func(row pgx.Row) error { return row.Scan(&before) })
	if err := tx.Flush(ctx); err != nil || !act {
		return nil, err
	}
	roots := q.DeleteRoots(scope)
	tx.Later(roots.SQL, roots.Args...)
	tx.LaterPrepared(removedSQL, members, slots).QueryRow(func(row pgx.Row) error { return row.Scan(&removed) })
	err := tx.Flush(ctx)
	for slot := range removed {
		removed[slot] -= before[slot]
	}
	return removed, err
}
