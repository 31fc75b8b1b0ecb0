package changes

import (
	"fmt"
	"slices"
	"strings"
)

type rule struct {
	name  string
	table *table
	// kinds are those that the rule's where selects. Without any, it has no where.
	kinds []int
	// keep is in days, or 0 for ever.
	keep                                             int
	archives, unless, drops, switches                bool
	after                                            *rule
	moves, redacts, cascades, unlinks, buries, noAge bool
	// keepLast is the number of rows of each kind that stay.
	keepLast int
	// unlinked are the tables that unlink lists.
	unlinked []*referrer
	// to is a move's schema, and layout is the table's count of layouts when that was chosen.
	to     string
	layout int
	// written is what the file says about the database, which may since have changed.
	written map[string]phrase
}

// phrase is a part of a rule that a change can outdate.
type phrase struct {
	yaml string
	// names are the words by which a reason can point at it.
	names []string
}

func (r *rule) forever() bool { return r.keep == 0 }

// preserves reports whether the rows that the rule removes live on elsewhere.
func (r *rule) preserves() bool { return r.archives || r.moves }

// outgrewTarget reports whether a migration may have left a move's tables behind.
func (r *rule) outgrewTarget() bool { return r.moves && r.layout != r.table.layouts }

// buriedKind is that of the rows that leave a tombstone.
const buriedKind = 2

func (tr *trial) inventPolicy() {
	for _, t := range tr.tables {
		if tr.chance(35) {
			first := tr.inventRule(t, []int{1})
			if t.parent != nil || tr.chance(50) {
				*first = rule{name: first.name, table: t, kinds: first.kinds}
			}
		}
		if t.parent == nil || tr.chance(50) {
			tr.useKeys(tr.inventRule(t, pick(tr, nil, nil, []int{1, 2})))
		}
		if t.keys[redactKey] {
			// The shorter period leaves it rows that no other rule removes.
			tr.rules = append(tr.rules, &rule{name: tr.freshName("rule"), table: t, redacts: true,
				kinds: pick(tr, nil, []int{2, 3}), keep: periods[0], unless: tr.chance(30)})
		}
	}
	tr.mendRules(tr.rules...)
}

func (tr *trial) inventRule(t *table, kinds []int) *rule {
	r := &rule{
		name: tr.freshName("rule"), table: t, kinds: kinds, keep: pick(tr, periods...),
		archives: t.parent == nil && tr.chance(45), unless: tr.chance(40),
		drops: t.shape == partitioned && tr.chance(65), switches: t.shape == plain && tr.chance(50),
	}
	if earlier := tr.running(); len(earlier) > 0 && tr.chance(20) {
		r.after = pick(tr, earlier...)
	}
	tr.rules = append(tr.rules, r)
	return r
}

// running lists the rules that a run reports on.
func (m *model) running() []*rule { return slices.DeleteFunc(slices.Clone(m.rules), (*rule).forever) }

// phrases is what the rule should say about the database as it is now.
func (r *rule) phrases() map[string]phrase {
	t := r.table
	all := map[string]phrase{"table": {"table: " + t.inPolicy(), []string{t.name}}}
	if r.kinds != nil {
		all["where"] = phrase{"where: " + t.kind.in(r.kinds...), []string{t.kind.name, "where"}}
	}
	if r.forever() {
		return all
	}
	if !r.noAge {
		all["age"] = phrase{"age: " + t.age.name, []string{t.age.name}}
		all["age type"] = phrase{t.ageKind.keys, []string{t.age.name, "time_zone", "age_unit"}}
	}
	if r.keepLast > 0 {
		all["keep_last"] = phrase{fmt.Sprintf("keep_last: {rows: %d, per: [%s]}", r.keepLast, t.kind.name), []string{t.kind.name}}
	}
	if r.buries {
		all["tombstone"] = phrase{"tombstone: {table: graves, columns: {row_id: id}, where: " + t.kind.in(buriedKind) + "}", []string{t.kind.name, "where"}}
	}
	if r.unless {
		all["unless"] = phrase{"unless: " + t.spared.name, []string{t.spared.name}}
	}
	if t.child != nil && !r.redacts && (!r.cascades || t.child.onDelete != onCascade) {
		entry, names := "table: "+t.child.inPolicy(), []string{t.child.name}
		if t.child.onDelete == "" {
			entry, names = entry+", join: {"+t.child.link.name+": id}", append(names, t.child.link.name)
		}
		if t.keys[childWhere] {
			entry, names = entry+", where: \""+t.child.kind.in(belongingKinds...)+"\"", append(names, t.child.kind.name, "where")
		}
		all["children"] = phrase{"children: [{" + entry + "}]", names}
	}
	return all
}

func (t *table) inPolicy() string { return strings.TrimPrefix(t.String(), "public.") }

// outdated lists the names in the rule that no longer fit the database. A rule with any is broken.
func (r *rule) outdated() (names []string) {
	for key, now := range r.phrases() {
		if r.written[key].yaml != now.yaml {
			names = append(names, r.written[key].names...)
		}
	}
	return names
}

// lost reports whether the rule's table is no longer where the file says.
func (r *rule) lost() bool { return r.written["table"].yaml != r.phrases()["table"].yaml }

// lostJoinedChild reports the same of a child that no foreign key leads to.
func (r *rule) lostJoinedChild() bool {
	written := r.written["children"].yaml
	return strings.Contains(written, "join") && !strings.Contains(written, "table: "+r.table.child.inPolicy()+",")
}

// mendRules brings the rules up to date, and writes the file.
func (tr *trial) mendRules(rules ...*rule) {
	for _, r := range rules {
		r.written, r.unlinked = r.phrases(), nil
		for _, t := range tr.tables {
			for _, by := range t.referrers {
				if r.unlinks && t.root() == r.table && by.onDelete == onSetNull {
					r.unlinked = append(r.unlinked, by)
				}
			}
		}
		if r.moves && r.to == "" || r.outgrewTarget() {
			r.to, r.layout = tr.freshName("cold"), r.table.layouts
		}
	}
	tr.writePolicy()
}

func (tr *trial) writePolicy() {
	tr.policy = "archive: {url: ./archive}\npace: " + tr.pace + "\nrules:\n"
	for _, r := range tr.rules {
		tr.policy += "  - " + strings.Join(r.lines(), "\n    ") + "\n"
	}
	tr.WritePolicy(tr.policy)
}

func (r *rule) lines() []string {
	var lines []string
	for _, written := range r.written {
		if written.yaml != "" {
			lines = append(lines, written.yaml)
		}
	}
	slices.Sort(lines)
	lines = slices.Insert(lines, 0, "name: "+r.name)
	if r.forever() {
		return append(lines, "keep: forever")
	}
	if r.noAge {
		lines = append(lines, "keep: 0")
	} else {
		lines = append(lines, fmt.Sprintf("keep: %dd", r.keep))
	}
	switch {
	case r.archives:
		lines = append(lines, "action: archive")
	case r.moves:
		lines = append(lines, "action: move", "to: "+r.to)
	case r.redacts:
		lines = append(lines, "action: redact", "set: {secret: null}")
	default:
		lines = append(lines, "action: delete")
	}
	lines = append(lines, r.keyLines()...)
	if r.switches && !r.preserves() {
		lines = append(lines, "switch: {above: 10%}")
	}
	if r.drops {
		lines = append(lines, "partitions: drop")
	}
	if r.after != nil {
		lines = append(lines, "after: "+r.after.name)
	}
	return lines
}
