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
	keep                              int
	archives, unless, drops, switches bool
	after                             *rule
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

func (tr *trial) inventPolicy() {
	for _, t := range tr.tables {
		if tr.chance(35) {
			first := tr.inventRule(t, []int{1})
			if t.parent != nil || tr.chance(50) {
				*first = rule{name: first.name, table: t, kinds: first.kinds}
			}
		}
		if t.parent == nil || tr.chance(50) {
			tr.inventRule(t, pick(tr, nil, nil, []int{1, 2}))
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
	all["age"] = phrase{"age: " + t.age.name, []string{t.age.name}}
	all["age type"] = phrase{t.ageKind.keys, []string{t.age.name, "time_zone", "age_unit"}}
	if r.unless {
		all["unless"] = phrase{"unless: " + t.spared.name, []string{t.spared.name}}
	}
	if t.child != nil {
		entry, names := "table: "+t.child.inPolicy(), []string{t.child.name}
		if t.child.onDelete == "" {
			entry, names = entry+", join: {"+t.child.link.name+": id}", append(names, t.child.link.name)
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

// mendRules brings the rules up to date, and writes the file.
func (tr *trial) mendRules(rules ...*rule) {
	for _, r := range rules {
		r.written = r.phrases()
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
	lines = append(lines, fmt.Sprintf("keep: %dd", r.keep))
	if r.archives {
		lines = append(lines, "action: archive")
	} else {
		lines = append(lines, "action: delete")
	}
	if r.switches && !r.archives {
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
