package changes

import (
	"cmp"
	"slices"
)

func (tr *trial) hasHold(t *table) bool {
	return slices.ContainsFunc(tr.holds, func(h *hold) bool { return h.table == t })
}

func (tr *trial) addHold(t *table) bool {
	part := ""
	// A run may drop a partition before the hold can name it.
	if t.shape != plain && tr.chance(35) && !tr.midRun {
		part = pick(tr, t.parts()...)
	}
	tr.place(t, part, tr.rand.IntN(tags))
	return true
}

func (tr *trial) place(t *table, part string, tag int) {
	h := &hold{name: tr.freshName("case"), table: t, part: part, tag: tag, tableName: t.String(), condition: t.tag.in(tag), rebuilds: t.rebuilds}
	tr.command("hold", "add", h.name, "--table", cmp.Or(part, h.tableName), "--where", h.condition)
	tr.holds = append(tr.holds, h)
}

func (tr *trial) releaseHold(t *table) bool {
	i := slices.IndexFunc(tr.holds, func(h *hold) bool { return h.table == t })
	if i >= 0 {
		tr.release(tr.holds[i])
	}
	return i >= 0
}

func (tr *trial) release(h *hold) {
	tr.command("hold", "release", h.name)
	tr.holds = slices.DeleteFunc(tr.holds, func(other *hold) bool { return other == h })
}

// mendHold places the hold anew in today's words, and only then releases the old one.
func (tr *trial) mendHold(h *hold) {
	tr.place(h.table, h.part, h.tag)
	tr.release(h)
}

// outdated reports whether the hold's column has been renamed, or retyped beyond its condition.
func (h *hold) outdated() bool { return h.condition != h.table.tag.in(h.tag) }

// lost reports whether neither the table's OID nor its name is as the hold knew it.
func (h *hold) lost() bool { return h.rebuilds != h.table.rebuilds && h.tableName != h.table.String() }
