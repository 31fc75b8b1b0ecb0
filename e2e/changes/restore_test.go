package changes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const (
	rowsRestored = "rows restored"
	// listedConflicts is how many of the units that stay out a restore names.
	listedConflicts = 100
)

// migrations come between the last removal and the restore. The last two make some archived rows unfit.
var migrations = []change{
	{"table renamed", (*trial).renameTable},
	{"table moved", (*trial).moveTable},
	{"table rebuilt", (*trial).rebuild},
	{"column renamed", func(tr *trial, t *table) bool { return tr.renameColumn(t, pick(tr, t.columns()...), false) }},
	{"column replaced", func(tr *trial, t *table) bool { return tr.renameColumn(t, &t.tag, true) }},
	{"column retyped", (*trial).retypeColumn},
	{ageRetyped, (*trial).retypeAge},
	{"column narrowed", func(tr *trial, t *table) bool {
		t.narrowed = true
		return tr.alter("ALTER TABLE %s ALTER body TYPE varchar(100) USING left(body, 100)", t)
	}},
	{"insert trigger added", func(tr *trial, t *table) bool {
		if t.shape == inherited || t.stamps {
			return false
		}
		t.stamps = true
		return tr.alter("%s", t.stampSQL())
	}},
}

// columns lists those that are ever renamed, in the order in which they follow id.
func (t *table) columns() []*column { return []*column{&t.age, &t.kind, &t.spared, &t.tag, &t.link} }

// stampSQL makes a trigger that overwrites the body of each fifth row.
func (t *table) stampSQL() string {
	if !t.stamps {
		return ""
	}
	return "CREATE TRIGGER stamp BEFORE INSERT ON " + t.String() + " FOR EACH ROW EXECUTE FUNCTION stamp();"
}

// removal is how a row's table stood when the row went into the archive.
type removal struct {
	by      *rule
	ageKind *ageKind
}

// values reads every row in a form that no rename or retype alters. It leaves out the one column that is ever updated.
func (tr *trial) values() map[int]string {
	all := map[int]string{}
	for _, t := range tr.tables {
		heir := "''"
		if t.shape == inherited {
			heir = fmt.Sprintf("nullif(tableoid, '%s'::regclass)::regclass", t)
		}
		for _, text := range tr.Texts(fmt.Sprintf("SELECT ROW(id, %s, %s, %s, %s, %s, %s, parent_copy, md5(body)) FROM %s",
			heir, fmt.Sprintf(t.ageKind.toInstant, t.age.name), t.kind.name, t.spared.name, t.tag.name, t.link.name, t)) {
			first, _, _ := strings.Cut(text[1:], ",")
			id, err := strconv.Atoi(first)
			require.NoError(tr.t, err)
			all[id] += text // a row that is there twice equals nothing
		}
	}
	return all
}

// migrateAndRestore changes the tables that have archived rows, and then asks for all of those rows back.
func (tr *trial) migrateAndRestore() {
	if len(tr.archived) == 0 {
		return
	}
	tr.log("--- migrations, and then restores")
	for range 3 {
		if m := pick(tr, migrations...); m.apply(tr, pick(tr, tr.archived...).table) {
			tr.seen.Add("before a restore: "+m.name, 1)
		}
	}
	tr.mend(100)
	for _, t := range tr.tables {
		if t.shape == partitioned {
			tr.addPartitions(t)
		}
	}
	for _, r := range tr.rules {
		units := map[*row][]*row{}
		for _, archived := range tr.archived {
			if archived.removal.by == r {
				units[archived.root()] = append(units[archived.root()], archived)
			}
		}
		if len(units) > 0 {
			tr.restore(r, units)
		}
	}
}

// restoreOutput is the part of ebb restore --json that the checker reads.
type restoreOutput struct {
	Restored, Present, Conflicts int
	Listed                       []struct{ Unit, Reason string } `json:"conflict_examples"`
}

func (tr *trial) restore(r *rule, units map[*row][]*row) {
	before, c := tr.values(), complaints{}
	flags, expressible := tr.mapFlags(r)
	if !expressible {
		tr.seen.Add("restores only beside the tables, since an archived name has two meanings", 1)
		tr.restoreBeside(r, units, c)
		tr.complain(c)
		return
	}
	args := append([]string{"restore", "--with-worker", "--json", "--all", "--rule", r.name}, flags...)
	tr.log("ebb %s", strings.Join(args, " "))
	command := tr.Start(args...)
	status := command.Status()
	output := ebbtest.Decode[restoreOutput](tr.t, command.Output())
	after, out := tr.values(), 0
	for root, unit := range units {
		var missing int
		for _, member := range unit {
			switch values, back := after[member.id]; {
			case !back:
				missing++
			case values != member.values:
				c.add("restored rows differ from the rows that were removed", "%s is %s, and was %s", member, values, member.values)
			default:
				tr.seen.Add(rowsRestored, 1)
			}
			delete(after, member.id)
		}
		if missing > 0 && missing < len(unit) {
			c.add("units were restored in part", "%s", root)
		}
		if missing > 0 {
			out++
			output.checkNamed(root, unit, c)
		}
	}
	for id, values := range after {
		if before[id] != values {
			c.add("a restore added or changed other rows", "%s", values)
		}
	}
	if output.Conflicts != out || output.Restored != len(units)-out || len(after) != len(before) {
		c.add("a restore's counts belie the tables", "%d restored and %d conflicts, where %d of %d units stayed out",
			output.Restored, output.Conflicts, out, len(units))
	}
	if status != min(out, 1) {
		c.add("a restore's exit status belies the tables", "%d, where %d units stayed out: %s", status, out, command.Output().Stderr)
	}
	if out > 0 {
		tr.seen.Add("units that stayed out of a restore", out)
		tr.restoreBeside(r, units, c)
	}
	tr.complain(c)
}

// checkNamed requires a unit that stayed out to have a cause that the model knows, and the restore to give it.
func (o restoreOutput) checkNamed(root *row, unit []*row, c complaints) {
	var causes []string
	for _, r := range unit {
		if r.removal.ageKind != r.table.ageKind {
			causes = append(causes, r.table.age.name)
		}
		if r.table.narrowed || r.table.stamps && r.id%5 == 0 {
			causes = append(causes, "body")
		}
	}
	if len(causes) == 0 {
		c.add("units stayed out without a true cause", "%s: %+v", root, o.Listed[:min(len(o.Listed), 1)])
		return
	}
	for _, listed := range o.Listed {
		if slices.Contains(strings.FieldsFunc(listed.Unit, func(r rune) bool { return r < '0' || r > '9' }), strconv.Itoa(root.id)) {
			if !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(listed.Reason, cause) }) {
				c.add("units stayed out under a false cause", "%s: %q names none of %q", root, listed.Reason, causes)
			}
			return
		}
	}
	// A root without a primary key has nothing to be named by.
	if len(o.Listed) < listedConflicts && root.table.shape != partitioned {
		c.add("units stayed out and were not named", "%s", root)
	}
}

// restoreBeside requires --into to give each row once, whatever has become of its table.
func (tr *trial) restoreBeside(r *rule, units map[*row][]*row, c complaints) {
	schema := tr.freshName("beside")
	tr.command("restore", "--with-worker", "--all", "--rule", r.name, "--into", schema)
	var ids []string
	for _, name := range tr.Texts("SELECT oid::regclass FROM pg_class WHERE relnamespace = $1::text::regnamespace AND relkind = 'r'", schema) {
		ids = append(ids, tr.Texts(fmt.Sprintf("SELECT id FROM ONLY %s WHERE body = "+bodySQL, name, "id"))...)
	}
	copies := tr.countIDs(ids)
	for _, unit := range units {
		for _, member := range unit {
			if copies[member.id] != 1 {
				c.add("--into did not give archived rows once", "%d times: %s", copies[member.id], member)
			}
		}
	}
}
