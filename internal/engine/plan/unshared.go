package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Most second keys, such as an org_id beside the parent's key, never lead out of a unit. This file lets a batch
// count on that: it follows no ties, and the DELETE shows whether each parent of a removed row went too.

// ErrShared means that a batch removed a row whose other parent stays. It must roll back, and follow the ties.
var ErrShared = errors.New("a removed row also belongs to a unit that stays")

// AssumeUnshared has Delete return ErrShared in place of FollowTies finding the ties, where nobody could tell the difference.
func (q *Query) AssumeUnshared() {
	if q.writesRows() || q.unlinked != nil || q.firesTriggers() {
		return
	}
	var joins []*Node
	for _, node := range q.Nodes {
		for _, other := range node.insiders {
			if !other.showsInKeys() {
				return
			}
			if !slices.Contains(joins, other.child) {
				joins = append(joins, other.child)
			}
		}
	}
	if !slices.ContainsFunc(q.Nodes[1:], func(node *Node) bool { return node.Slot == 0 }) {
		q.unshared = joins
	}
}

// FollowsTies reports whether a batch must look for ties before it removes anything.
func (q *Query) FollowsTies() bool { return q.HasTies() && q.unshared == nil }

// firesTriggers reports whether a user's trigger sees the removal of some of the unit's rows.
func (u *Unit) firesTriggers() bool {
	return slices.ContainsFunc(u.Tables, func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Members, func(m catalog.Member) bool { return len(m.OnDelete) > 0 })
	})
}

// showsInKeys reports whether the relative is the one parent that a row's columns name, by the plain equality of its key's type.
func (r relative) showsInKeys() bool {
	_, key := r.link.Columns()
	return r.isParent && r.child.filter == nil && r.table.UniqueBy(key) && !slices.ContainsFunc(r.link, func(m catalog.Match) bool {
		return m.Operator != "=" || m.Cast == "" && r.child.Table.Column(m.Child).BaseType != r.table.Column(m.Parent).BaseType
	})
}

func keyAlias(table *catalog.Table, column string) string {
	return fmt.Sprint("ebb_key_", slices.Index(table.ColumnNames(), column))
}

// sharedKeys adds the columns that sharedRows compares to a node's RETURNING list.
func (q *Query) sharedKeys(node *Node) (list string) {
	var columns []string
	for _, join := range q.unshared {
		own, key := join.link.Columns()
		if join.Slot == node.Slot {
			columns = append(columns, own...)
		}
		if join.Parent.Slot == node.Slot {
			columns = append(columns, key...)
		}
	}
	for _, column := range slices.Compact(slices.Sorted(slices.Values(columns))) {
		list += fmt.Sprintf(", %s AS %s", postgres.Idents(q.AliasOf(node), []string{column}), keyAlias(node.Table, column))
	}
	return list
}

// sharedRows counts, join by join, the keys in the removed rows that no removed parent has. It needs some more WITH queries.
func (q *Query) sharedRows() (queries, results []string) {
	names := map[int]string{}
	gone := func(slot int) string {
		if names[slot] == "" {
			rows := q.selectGone(slot, "*", "")
			names[slot] = "(" + rows + ") AS ebb_rows"
			if strings.Count(rows, "UNION") > 1 {
				// Each of a table's many joins would repeat them all.
				names[slot] = fmt.Sprint("ebb_all_gone_", slot)
				queries = append(queries, fmt.Sprintf("%s AS MATERIALIZED (%s)", names[slot], rows))
			}
		}
		return names[slot]
	}
	for _, join := range q.unshared {
		var own, key []string
		for _, m := range join.link {
			own, key = append(own, keyAlias(join.Table, m.Child)+m.Cast), append(key, keyAlias(join.Parent.Table, m.Parent))
		}
		results = append(results, fmt.Sprintf("(SELECT count(*) FROM (SELECT %s FROM %s WHERE num_nulls(%[1]s) = 0 EXCEPT SELECT %[3]s FROM %s) AS ebb_shared)",
			strings.Join(own, ", "), gone(join.Slot), strings.Join(key, ", "), gone(join.Parent.Slot)))
	}
	if results == nil {
		return nil, nil
	}
	return queries, []string{countRow(kindShared, 0, strings.Join(results, " + "))}
}
