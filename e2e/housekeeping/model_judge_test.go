package housekeeping_test

import (
	"fmt"
	"maps"
	"slices"
)

// edge is one row's reference to another.
type edge struct {
	child, parent *modelRow
	// An edge that belongs makes the child a part of the parent's unit. One that unlinks may be set to NULL.
	belongs, unlinks bool
}

// follows reports whether cascade makes a child of the table by this link.
func (m *model) follows(table *modelTable, link modelLink) bool {
	return m.uses[withCascade] && link.onDelete == cascades && link.parent != table
}

func (m *model) edges() (edges []edge) {
	for _, table := range m.tables {
		for i, link := range table.links {
			for _, child := range table.rows {
				belongs := m.follows(table, link) || link.listed && (link.kind == 0 || link.kind == child.kind)
				for _, parent := range link.parent.rows {
					joined := link.byGroup && child.refs[i] == parent.group() || !link.byGroup && child.refs[i] == parent.id
					if joined && (belongs || link.onDelete != "") {
						edges = append(edges, edge{child, parent, belongs, !belongs && table.unlinked && link.onDelete == setsNull})
					}
				}
			}
		}
	}
	return edges
}

// unitsOf returns the rows of these roots' units. One round is enough, since edges has parents' tables first.
func unitsOf(edges []edge, roots ...*modelRow) map[*modelRow]bool {
	rows := map[*modelRow]bool{}
	for _, root := range roots {
		rows[root] = true
	}
	for _, e := range edges {
		if e.belongs && rows[e.parent] {
			rows[e.child] = true
		}
	}
	return rows
}

func (m *model) isHeld(r *modelRow) bool { return r.table == m.held && r.flagged }

// underHold has the held rows, with their children and theirs.
func (m *model) underHold(edges []edge) map[*modelRow]bool {
	if m.held == nil {
		return nil
	}
	return unitsOf(edges, slices.DeleteFunc(slices.Clone(m.held.rows), func(r *modelRow) bool { return !r.flagged })...)
}

// amongNewest reports whether keep_last keeps a row that is owned and has an age.
func (m *model) amongNewest(r *modelRow) bool {
	if m.perKind && r.kind == 0 {
		return true
	}
	newer := 0
	for _, other := range r.table.rows {
		inGroup := other.owned && !other.ageless && (!m.perKind || other.kind == r.kind)
		if inGroup && slices.Compare(m.recency(other), m.recency(r)) > 0 {
			newer++
		}
	}
	return newer < m.keepLast
}

// recency orders rows from the oldest to the newest. The kind makes the lowest bits of a key that has an age in it.
func (m *model) recency(r *modelRow) []int {
	if m.uses[withUUID] || m.uses[withSnowflake] {
		return []int{-r.seconds(), r.kind, r.id}
	}
	return []int{-r.seconds(), r.id}
}

// needsApproval reports whether the rule's ages are numbers by which no row is young.
func (m *model) needsApproval() bool {
	return m.uses[withSnowflake] && !m.ranged && !slices.ContainsFunc(m.tables[0].rows, func(r *modelRow) bool { return !r.old && !r.ageless })
}

// outcome is what the manual requires of a run.
type outcome struct {
	gone, redacted map[*modelRow]bool
	// kept has, for each unit that is counted as kept, the reasons under any of which it may be.
	kept map[*modelRow][]string
}

func (m *model) judge() outcome {
	edges := m.edges()
	underHold := m.underHold(edges)
	o := outcome{redacted: map[*modelRow]bool{}, kept: map[*modelRow][]string{}}
	var going []*modelRow
	for _, root := range m.tables[0].rows {
		switch reasons := m.protections(root, edges); {
		case !root.owned:
		case root.ageless && !m.uses[withNoAge]:
			o.kept[root] = []string{"no_age"}
		case !root.old && !m.uses[withNoAge]:
		case reasons != nil:
			o.kept[root] = reasons
		default:
			going = append(going, root)
		}
	}
	going = o.settle(m, edges, going, "referenced")
	going = slices.DeleteFunc(going, func(root *modelRow) bool {
		if unitsOf(edges, root)[m.taken] {
			o.kept[root] = []string{"rejected"}
		}
		return o.kept[root] != nil
	})
	o.gone = unitsOf(edges, o.settle(m, edges, going, "referenced", "rejected")...)
	for root, reasons := range o.kept {
		unit := unitsOf(edges, root)
		if unit[m.taken] && reasons[0] == "referenced" {
			reasons = append(reasons, "rejected")
			o.kept[root] = reasons
		}
		if slices.ContainsFunc(edges, func(e edge) bool {
			return e.belongs && unit[e.child] && underHold[e.child] || e.unlinks && unit[e.parent] && m.isHeld(e.child)
		}) && reasons[0] != "no_age" {
			o.kept[root] = append(reasons, "held")
		}
	}
	if m.redacted != nil {
		for _, r := range m.redacted.rows {
			o.redacted[r] = r.old && !r.ageless && r.kind == 1 && !underHold[r]
		}
	}
	return o
}

// protections lists what keeps a unit whatever becomes of the others.
func (m *model) protections(root *modelRow, edges []edge) (reasons []string) {
	unit := slices.Collect(maps.Keys(unitsOf(edges, root)))
	if slices.ContainsFunc(unit, m.isHeld) {
		reasons = append(reasons, "held")
	} else if root.pinned || slices.ContainsFunc(unit, func(r *modelRow) bool { return r.pinned && r.table.guarded }) {
		reasons = append(reasons, "unless")
	}
	if m.uses[withKeepLast] && m.amongNewest(root) {
		reasons = append(reasons, "newest")
	}
	return reasons
}

// settle returns the units that can go together. A unit stays if a row that stays refers to it and
// cannot be unlinked, or is a parent of one of its children.
func (o outcome) settle(m *model, edges []edge, going []*modelRow, reasons ...string) []*modelRow {
	for {
		gone := unitsOf(edges, going...)
		stuck := slices.IndexFunc(going, func(root *modelRow) bool {
			unit := unitsOf(edges, root)
			return slices.ContainsFunc(edges, func(e edge) bool {
				return unit[e.parent] && !gone[e.child] && (!e.unlinks || m.isHeld(e.child)) || e.belongs && unit[e.child] && !gone[e.parent]
			})
		})
		if stuck < 0 {
			return going
		}
		o.kept[going[stuck]] = slices.Clone(reasons)
		going = slices.Delete(going, stuck, stuck+1)
	}
}

// after is a row that stays, as its table must have it.
func (o outcome) after(r *modelRow) string {
	text := r.label() + map[bool]string{false: " secret"}[o.redacted[r]]
	for i, ref := range r.refs {
		if link := r.table.links[i]; ref != 0 && link.onDelete != "" && o.gone[link.parent.rows[ref-1]] {
			ref = 0
		}
		text += fmt.Sprint(" ", ref)
	}
	return text
}

// unlinked bounds the count of unlinked rows. One that goes may have been unlinked first, once for each of its keys.
func (o outcome) unlinked(edges []edge) (least, most int64) {
	staying := map[*modelRow]bool{}
	for _, e := range edges {
		if e.unlinks && o.gone[e.parent] {
			most++
			if !o.gone[e.child] {
				staying[e.child] = true
			}
		}
	}
	return int64(len(staying)), most
}
