package changes

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// violated starts each of the checker's complaints.
const violated = "VIOLATION"

// unsetNote matches a note that gives one of the likely causes of unset ages.
var unsetNote = regexp.MustCompile(`not yet|age_unit|unset_ages|version 7`)

// complaints has the cases of each broken promise.
type complaints map[string][]string

func (c complaints) add(what, format string, args ...any) {
	c[what] = append(c[what], fmt.Sprintf(format, args...))
}

func (tr *trial) complain(c complaints) {
	for _, what := range slices.Sorted(maps.Keys(c)) {
		cases := c[what]
		tr.t.Errorf("%s: %s (%d):\n%s", violated, what, len(cases), strings.Join(cases[:min(len(cases), 4)], "\n"))
	}
}

// check judges a night, and then brings the model up to date.
func (tr *trial) check(n *night) {
	c := complaints{}
	tr.checkRemoved(n, c)
	tr.checkLeft(n, c)
	tr.checkReport(n, c)
	tr.checkReferrers(n, c)
	tr.checkTraces(c)
	tr.checkRedacted(n, c)
	tr.checkDropsByID(c)
	copies := tr.copies()
	for _, r := range tr.archived {
		if copies[r.id] == 0 {
			c.add("removed rows are not in the archive", "%s", r)
		}
	}
	tr.complain(c)
	tr.forget(func(r *row) bool { return !n.atEnd[r.id] })
	tr.seen.Add("nights", 1)
}

func (tr *trial) checkRemoved(n *night, c complaints) {
	audited := tr.countIDs(tr.Texts("TABLE audit"))
	for _, r := range tr.rows {
		if n.atEnd[r.id] {
			continue
		}
		tr.seen.Add("rows removed", 1)
		// A run keeps to the policy that it began with. Any other change binds it at once.
		v := n.after[r]
		if n.change == policyEdited || !n.atChange[r.id] && n.before[r].stays == "" {
			v = n.before[r]
		}
		if v.stays != "" {
			c.add(v.stays+" rows are gone", "%s", r)
		}
		if v.moved {
			tr.moved = append(tr.moved, r)
		}
		if v.owner != nil && v.stays == "" && r.table.parent == nil {
			if v.owner.buries && r.kind == buriedKind {
				tr.buried = append(tr.buried, r)
			}
			for _, k := range v.owner.keysAtWork(r) {
				tr.seen.Add(k.atWork(), 1)
			}
		}
		if v.archived {
			r.removal = removal{by: n.before[r.root()].owner, ageKind: r.table.ageKind}
			if n.change == ageRetyped && r.table.root() == n.changed {
				r.removal.ageKind = nil // it may have gone before or after
			}
			tr.archived = append(tr.archived, r)
			tr.seen.Add("rows archived", 1)
		}
		if slices.ContainsFunc(r.children, func(child *row) bool { return n.atEnd[child.id] }) {
			c.add("rows went without their children", "%s", r)
		}
		if r.table.trigger != noTrigger && audited[r.id] != 1 {
			c.add("a trigger did not see removed rows once", "%d times: %s", audited[r.id], r)
		}
	}
}

// checkLeft finds due rows that a completed rule left. checkReport deals with the other rules.
func (tr *trial) checkLeft(n *night, c complaints) {
	for _, r := range tr.rows {
		for _, by := range n.before[r].dueBy {
			if n.atEnd[r.id] && slices.Contains(n.after[r].dueBy, by) && n.completed(by) {
				c.add("due rows are left in silence", "%s completed and left %s", by.name, r)
			}
		}
	}
}

func (tr *trial) checkReport(n *night, c complaints) {
	wantExit := 0
	for _, r := range tr.running() {
		result := n.resultOf(r)
		tr.seen.Add("rules "+string(result.Status), 1)
		switch {
		case n.completed(r) && r.redacts:
		case n.completed(r):
			tr.checkKept(n, r, c)
		case !n.excused(r):
			c.add("a rule stopped without a true cause", "%s is %s: %q; it could name %q", r.name, result.Status, result.Reason, n.causes[r])
		}
		if result.Status == job.StatusFailed {
			wantExit = 1
		} else if result.Status != job.StatusCompleted && wantExit == 0 {
			wantExit = 3
		}
		for technique := range strings.FieldsFuncSeq(result.Technique, func(r rune) bool { return r < 'a' || r > 'z' }) {
			tr.seen.Add("rules by "+technique, 1)
		}
	}
	if n.exit != wantExit {
		c.add("the exit status belies the rules", "%d, not %d", n.exit, wantExit)
	}
}

// checkKept bounds each count by the rows that were kept all night, and those that were at some time.
// The bounds are equal unless the night's change, or a rule on the parent, came between.
func (tr *trial) checkKept(n *night, owner *rule, c complaints) {
	result := n.resultOf(owner)
	counts := map[keptAs]int64{
		asHeld: result.Kept.Held, asUnless: result.Kept.Unless, asReferenced: result.Kept.Referenced, asNoAge: result.Kept.NoAge, asNewest: result.Kept.Newest,
	}
	for as, count := range counts {
		var least, most int64
		var unset bool
		for r, before := range n.before {
			after := n.after[r]
			if before.owner != owner {
				continue
			}
			open := (before.anyCount || after.anyCount) && as != asNoAge
			if before.kept == as && after.kept == as && n.atEnd[r.id] && !open {
				least++
				unset = unset || r.unset
			}
			if before.kept == as || after.kept == as || open {
				most++
			}
		}
		if count < least || count > most {
			c.add("kept counts are wrong", "%s has %s %d, not %d to %d", owner.name, as, count, least, most)
		}
		if unset && !slices.ContainsFunc(result.Notes, unsetNote.MatchString) {
			c.add("unset ages got no note", "%s has %q", owner.name, result.Notes)
		}
		tr.seen.Add("units kept as "+string(as), int(count))
	}
}

// checkReferrers requires that a key has acted on just the rows whose targets have gone. checkRemoved judges whether it might.
func (tr *trial) checkReferrers(n *night, c complaints) {
	for _, t := range tr.tables {
		for _, r := range t.referrers {
			linked := tr.countIDs(tr.Texts("SELECT id FROM " + r.name + " WHERE target = id"))
			for id := range r.targets {
				if n.atEnd[id] != (linked[id] == 1) {
					c.add("references do not match their targets", "%s has %d to row %d", r.name, linked[id], id)
				}
			}
			if left := tr.Int("SELECT count(*) FROM " + r.name); r.onDelete != onCascade && left != int64(len(r.targets)) {
				c.add("a removal cascaded", "%s has %d of %d rows", r.name, left, len(r.targets))
			}
		}
	}
}

// checkPlainRunIsRefused requires that without --keep-going, one broken rule stops all of them.
func (tr *trial) checkPlainRunIsRefused() {
	if !slices.ContainsFunc(tr.running(), func(r *rule) bool { return len(r.outdated()) > 0 }) {
		return
	}
	exit := tr.StartRun().Status()
	if left := len(tr.present()); exit != 2 || left != len(tr.rows) {
		tr.t.Fatalf("%s: a plain run of a broken policy exited %d, and left %d of %d rows", violated, exit, left, len(tr.rows))
	}
	tr.seen.Add("plain runs refused", 1)
}

// copies counts each row's intact copies in the archive, as DuckDB reads it.
func (tr *trial) copies() map[int]int {
	pattern := tr.Path("archive", "*.*", "*", "*.parquet")
	if files, _ := filepath.Glob(pattern); len(files) == 0 {
		return nil
	}
	return tr.countIDs(pgtest.DuckDB(tr.t, fmt.Sprintf("SELECT id FROM read_parquet('%s') WHERE body = "+bodySQL, pattern, "id")))
}

// checkArchiveIsExact holds only after a completed run, which settles what earlier ones left.
func (tr *trial) checkArchiveIsExact() {
	c, copies := complaints{}, tr.copies()
	for _, r := range tr.archived {
		if copies[r.id] != 1 {
			c.add("removed rows are not in the archive once", "%d times: %s", copies[r.id], r)
		}
		delete(copies, r.id)
	}
	for id := range copies {
		c.add("the archive has rows that no archive rule removed", "row %d", id)
	}
	tr.complain(c)
	tr.RequireTidyArchive()
}
