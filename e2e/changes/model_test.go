package changes

import (
	"cmp"
	"slices"
)

// The model holds what the user means. It refers to tables and columns by pointer, so a rename
// changes no verdict. It follows docs/reference/policy.md and docs/reference/rules.md, and shares no code with ebb.

type model struct {
	tables []*table
	rules  []*rule
	holds  []*hold
	// rows has each row that was there at the last look, in the order of insertion.
	rows []*row
}

type row struct {
	// id is unique in the whole database, and its column is never renamed.
	id    int
	table *table
	// part is the partition or heir that stores the row, or "".
	part string
	// days is the age, unless that is NULL or unset.
	days        int
	null, unset bool
	// kind is read by where, spared by unless, and tag by holds. A kind of 0 is NULL.
	kind, tag int
	spared    string
	parent    *row
	children  []*row
	// referrers are the tables outside the policy whose foreign keys point at the row.
	referrers []*referrer
	redacted  bool
	// values are the row's, as trial.values read them after its insertion.
	values  string
	removal removal
}

func (r *row) root() *row {
	if r.parent != nil {
		return r.parent
	}
	return r
}

type hold struct {
	name  string
	table *table
	// part narrows the hold to one partition or heir.
	part string
	tag  int
	// What follows is how things stood when the hold was placed.
	tableName, condition string
	rebuilds             int
}

// keptAs is a field of the report's kept counts.
type keptAs string

const (
	asHeld       keptAs = "held"
	asUnless     keptAs = "unless"
	asReferenced keptAs = "referenced"
	asNoAge      keptAs = "no_age"
	asNewest     keptAs = "newest"
)

// verdict is what one night may and must do with a row.
type verdict struct {
	// stays says why the row must not go, as in "held" or "young". It is "" if the row may go.
	stays string
	// dueBy are the rules of which each, if it completes, must leave the row gone.
	dueBy []*rule
	// archived and moved say that the row may go only into the archive, or only into a target.
	archived, moved bool
	// redactedBy is the rule that must redact the row if it stays. Without one, none may.
	redactedBy *rule
	// owner counts the row under kept. With anyCount, the manual leaves open whether and how.
	owner    *rule
	kept     keptAs
	anyCount bool
}

func (m *model) verdicts() map[*row]verdict {
	all := map[*row]verdict{}
	for _, r := range m.rows {
		if r.parent == nil {
			v := m.judgeUnit(r)
			v.redactedBy = m.redactor(r)
			all[r] = v
		} else {
			all[r] = m.judgeChild(r, all[r.parent])
		}
	}
	return all
}

func (m *model) owner(r *row) *rule {
	for _, candidate := range m.rules {
		if !candidate.redacts && candidate.selects(r) {
			return candidate
		}
	}
	return nil
}

func (r *rule) selects(row *row) bool {
	return r.table == row.table && (r.kinds == nil || slices.Contains(r.kinds, row.kind))
}

func (r *rule) spares(row *row) bool { return r.unless && row.spared != "false" }

func (r *row) ageless() bool { return r.null || r.unset }

func (m *model) redactor(r *row) *rule {
	for _, by := range m.rules {
		if by.redacts && by.selects(r) && !r.ageless() && r.days >= by.keep && !by.spares(r) && !m.held(r) {
			return by
		}
	}
	return nil
}

// amongNewest reports whether its owner's keep_last, which is per kind, keeps a row that has an age.
func (m *model) amongNewest(r *row, owner *rule) bool {
	if owner.keepLast == 0 {
		return false
	}
	newer := 0
	for _, other := range m.rows {
		if other.table == r.table && other.kind == r.kind && !other.ageless() && cmp.Or(r.days-other.days, other.id-r.id) > 0 {
			newer++
		}
	}
	return r.kind == 0 || newer < owner.keepLast
}

// stoppedBy reports whether the row has a reference that the rule does not let act.
func (r *rule) stoppedBy(row *row) bool {
	return slices.ContainsFunc(row.referrers, func(by *referrer) bool {
		acts := slices.Contains(r.unlinked, by) || r.cascades && by.onDelete == onCascade
		// A key to an inherited table binds none of its heirs, and so may not act.
		return !acts || row.table.shape == inherited
	})
}

func (m *model) held(r *row) bool {
	return slices.ContainsFunc(m.holds, func(h *hold) bool {
		return h.table == r.table && h.tag == r.tag && (h.part == "" || h.part == r.part)
	})
}

// protected reports whether the row's owner keeps it whatever its age.
func (m *model) protected(r *row) bool {
	owner := m.owner(r)
	return owner != nil && (owner.forever() || owner.spares(r))
}

// judgeUnit judges a row, together with its children, by the rule that owns it.
func (m *model) judgeUnit(r *row) verdict {
	owner := m.owner(r)
	unit := append([]*row{r}, r.children...)
	v := verdict{owner: owner}
	switch {
	case owner == nil:
		v.stays = "unowned"
	case owner.forever():
		v.stays = "protected"
	case r.ageless() && !owner.noAge:
		v.stays, v.kept = "ageless", asNoAge
	case r.days < owner.keep && !owner.noAge:
		v.stays = "young"
	case slices.ContainsFunc(unit, m.held):
		v.stays, v.kept = "held", asHeld
	case slices.ContainsFunc(unit, m.protected):
		v.stays, v.kept = "protected", asUnless
	case slices.ContainsFunc(unit, owner.stoppedBy):
		v.stays, v.kept = "referenced", asReferenced
	default:
		v.dueBy, v.archived, v.moved = []*rule{owner}, owner.archives, owner.moves
	}
	if (v.stays == "" || v.kept != "" && v.kept != asNoAge) && m.amongNewest(r, owner) {
		return verdict{owner: owner, stays: "newest", kept: asNewest, anyCount: v.stays != ""}
	}
	return v
}

// judgeChild judges a row that can go by a rule of its own, or with its parent.
func (m *model) judgeChild(r *row, parent verdict) verdict {
	v := m.judgeUnit(r)
	if v.owner == nil {
		v.stays = parent.stays
	}
	inUnit := parent.owner != nil && !parent.owner.forever()
	parentsArchive := slices.ContainsFunc(m.rules, func(other *rule) bool { return other.table == r.parent.table && other.preserves() })
	if parentsArchive || m.held(r.parent) || slices.ContainsFunc(r.parent.children, m.held) {
		v.dueBy, v.anyCount = nil, true
	}
	switch {
	case parent.stays == "":
		v.stays, v.archived, v.moved = "", parent.archived, parent.moved
		v.dueBy = append(v.dueBy, parent.dueBy...)
	case inUnit && m.held(r.parent):
		v.stays = "held"
	case inUnit && parent.owner.preserves() && v.stays == "":
		v.stays = "protected"
	}
	return v
}

// forget takes rows that have gone out of the model.
func (m *model) forget(gone func(*row) bool) {
	m.rows = slices.DeleteFunc(m.rows, gone)
	for _, r := range m.rows {
		r.children = slices.DeleteFunc(r.children, gone)
	}
}
