package changes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// nightGap is in days. Nights and periods are multiples of it and ages lie halfway between, so no verdict depends on a time zone.
const nightGap = 4

const (
	deletes         = "delete"
	deletesWithUndo = "delete, undo: 7d"
	archives        = "archive"
	moves           = "move, to: cold"
	redacts         = "redact, set: {secret: null}"
)

var slipActions = []string{deletes, deletesWithUndo, archives, moves, redacts}

// wording is the part of a rule that a slip can edit. Its period is in days.
type wording struct {
	name, where, unless string
	keep                int
}

// slipRule is a rule with tables of its own.
type slipRule struct {
	wording
	action, table, child string
	shape                shape
	ageKind              *ageKind
	drops                bool
	// keys are the rule's further keys, each after a comma.
	keys string
	// lastKeep is the period with which the rule last went ahead.
	lastKeep int

	// slip is the latest one, and meant is the wording before it.
	slip                      slip
	meant                     wording
	firstExposed, lastExposed int
	toApprove, dataApproved   bool
}

func (r *slipRule) keepsCopy() bool { return r.action != deletes && r.action != redacts }

// pins is the table that the rule's subquery reads.
func (r *slipRule) pins() string { return r.table + "_pins" }

func (r *slipRule) pinSQL(where string) string {
	return fmt.Sprintf("INSERT INTO %s SELECT id FROM %s WHERE pinned AND %s ON CONFLICT DO NOTHING", r.pins(), r.table, where)
}

// dueSQL reads the column days, which ebb knows nothing of, in place of the age.
func (r *slipRule) dueSQL(today int) string {
	return fmt.Sprintf("days > %d AND (%s) AND NOT (%s)", today+r.keep, cmp.Or(r.where, "true"), cmp.Or(r.unless, "false"))
}

// period is so long that young rows are still young by the real clock, which status and approve go by.
func (tr *slipTrial) period() int { return tr.firstDay + 400 }

func (tr *slipTrial) inventRule(action string, shape shape) *slipRule {
	r := &slipRule{action: action, table: tr.freshName("table"), shape: shape, ageKind: pick(tr.trial, ageKinds...)}
	r.wording = wording{name: tr.freshName("rule"), keep: tr.period(), where: "kind IN (1, 2)", unless: "spared OR id IN (SELECT id FROM " + r.pins() + ")"}
	if r.ageKind.keys != "" {
		r.keys = ", " + r.ageKind.keys
	}
	r.keys += fmt.Sprintf(", pace: {workers: %d, batch_rows: %d}", pick(tr.trial, 1, 2), pick(tr.trial, 400, 10000))

	sql := fmt.Sprintf(`CREATE TABLE %s (id bigint PRIMARY KEY); CREATE TABLE %s (id bigint NOT NULL, made_at %s, days int,
		kind int, spared boolean, pinned boolean, secret text`, r.pins(), r.table, r.ageKind.sqlType)
	switch r.shape {
	case plain:
		sql += ", PRIMARY KEY (id));"
	case inherited:
		sql += fmt.Sprintf(", PRIMARY KEY (id)); CREATE TABLE %s_heir () INHERITS (%[1]s);", r.table)
	case partitioned:
		// The young rows have a partition to themselves, which a shorter period makes wholly due.
		sql += fmt.Sprintf(`) PARTITION BY RANGE (made_at); CREATE TABLE %s_rest PARTITION OF %[1]s DEFAULT;
			CREATE TABLE %[1]s_young PARTITION OF %[1]s FOR VALUES FROM (%s) TO (%s);`,
			r.table, tr.daysAgo(r.ageKind, tr.daysOf(young)+10), tr.daysAgo(r.ageKind, tr.daysOf(young)-10))
		if r.drops = action != redacts && tr.chance(70); r.drops {
			// Under a subquery no partition goes whole.
			r.keys, r.unless = r.keys+", partitions: drop", "spared OR pinned"
		}
	}
	if tr.chance(50) {
		sql += fmt.Sprintf("CREATE INDEX ON %s (made_at);", r.table)
	}
	if action != redacts && r.shape != inherited && tr.chance(75) && (!r.drops || tr.chance(40)) {
		r.child = r.table + "_child"
		sql += fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, parent_id bigint, body text); CREATE INDEX ON %[1]s (parent_id);", r.child)
		if r.shape == plain {
			sql += fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (parent_id) REFERENCES %s ON DELETE %s;", r.child, r.table, pick(tr.trial, "NO ACTION", onCascade))
		}
		r.keys += fmt.Sprintf(", children: [{table: %s, join: {parent_id: id}}]", r.child)
	}
	for _, name := range []string{r.table, r.child} {
		// An undo knows a moved row by its key, or by its values if the target has none.
		if action == moves && name != "" {
			sql += fmt.Sprintf("CREATE TABLE cold.%s (LIKE %[1]s %s);", name, pick(tr.trial, "", "INCLUDING INDEXES"))
		}
	}
	tr.Exec(sql)
	tr.log("%s", sql)
	return r
}

func (tr *slipTrial) writeRules() {
	tr.policy = "archive: {url: archive}\nrules:\n"
	for _, r := range tr.all {
		keys := r.keys
		if r.where != "" {
			keys += fmt.Sprintf(", where: %q", r.where)
		}
		if r.unless != "" {
			keys += fmt.Sprintf(", unless: %q", r.unless)
		}
		tr.policy += fmt.Sprintf("  - {name: %s, table: %s, age: made_at, keep: %dd, action: %s%s}\n", r.name, r.table, r.keep, r.action, keys)
	}
	tr.WritePolicy(tr.policy)
}

// cohort is a kind of rows. The last three are as old as overdue ones, and each is kept by one condition.
type cohort int

const (
	recent cohort = iota
	young
	comingOfAge
	overdue
	unowned
	sparedByFlag
	pinned
)

func (tr *slipTrial) daysOf(c cohort) int {
	return nightGap/2 + cmp.Or(map[cohort]int{recent: tr.today, young: tr.firstDay + 100, comingOfAge: tr.today + tr.period()}[c], 2*tr.period())
}

// flood is a number of units just above both of the brake's floors.
func (tr *slipTrial) flood(r *slipRule) int {
	return max(1000, int(tr.Int("SELECT count(*) FROM "+r.table))/4) + 50 + tr.rand.IntN(200)
}

// add inserts units with no, one or two children, and returns the range of their ids.
func (tr *slipTrial) add(r *slipRule, c cohort, units int) (first, last int) {
	first, last = tr.lastRow+1, tr.lastRow+units
	tr.lastRow = last
	into, days, kind := r.table, tr.daysOf(c), "1 + n % 2"
	if r.shape == inherited && tr.chance(50) {
		into += "_heir"
	}
	if c == unowned {
		kind = "3"
	}
	sql := fmt.Sprintf("INSERT INTO %s SELECT n, %s, %d, %s, %t, %t, md5(n::text) FROM generate_series(%d, %d) n;",
		into, tr.daysAgo(r.ageKind, days), days, kind, c == sparedByFlag, c == pinned, first, last)
	if r.child != "" {
		sql += fmt.Sprintf("INSERT INTO %s SELECT 2 * n + k, n, md5(k || '.' || n) FROM generate_series(%d, %d) n, generate_series(1, n %% 3) k;", r.child, first, last)
	}
	tr.Exec(sql + r.pinSQL(fmt.Sprint("id >= ", first)))
	return first, last
}

// contents has the rows of each rule's tables and targets, as sorted text that begins with the table's name.
type contents map[*slipRule][]string

func (tr *slipTrial) contents() contents {
	all := contents{}
	for _, r := range tr.all {
		all[r] = tr.once(r, "false")
	}
	return all
}

// once lists a rule's rows as they must be once it has taken the units that match.
func (tr *slipTrial) once(r *slipRule, taken string) []string {
	var selects []string
	list := func(label, value, from, where string) {
		selects = append(selects, fmt.Sprintf("SELECT %s || ' ' || %s::text FROM %s t WHERE %s", label, value, from, where))
	}
	for name, goes := range map[string]string{r.table: taken, r.child: fmt.Sprintf("parent_id IN (SELECT id FROM %s WHERE %s)", r.table, taken)} {
		if name == "" {
			continue
		}
		label := "'" + name + "'"
		// A row must come back to its heir, but a moved one goes back to the table itself.
		if r.shape == inherited && r.action != moves {
			label = "tableoid::regclass"
		}
		list(label, "t", name, "NOT ("+goes+")")
		switch r.action {
		case redacts:
			list(label, "(id, made_at, days, kind, spared, pinned, NULL)", name, goes)
		case moves:
			list("'cold."+name+"'", "t", name, goes)
			list("'cold."+name+"'", "t", "cold."+name, "true")
		}
	}
	return tr.Sorted(strings.Join(selects, " UNION ALL "))
}

func (c complaints) compare(what string, r *slipRule, want, got []string) {
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	for _, row := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[row] > 0 {
			c.add(what+": rows too many", "%s: %s", r.name, row)
		} else {
			c.add(what+": rows missing", "%s: %s", r.name, row)
		}
	}
}
