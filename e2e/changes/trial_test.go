package changes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	// runLimit only has to tell a run that never ends from a busy machine.
	runLimit = 2 * time.Minute
	landed   = "changes that landed in mid-run"
)

// trial is one seed's database, policy and nights.
type trial struct {
	*ebbtest.Project
	model
	// server is the trial's own, so that it can fail over.
	server *local.Postgres
	t      *testing.T
	rand   *rand.Rand
	deck   []change
	seen   *ebbtest.Tally
	began  time.Time
	story  []string

	policy, pace      string
	lastName, lastRow int
	midRun            bool
	// archived has the removed rows that must be in the files.
	archived []*row
	// moved rows must be in a target, and buried ones must have a tombstone.
	moved, buried []*row
}

func newTrial(t *testing.T, seed uint64, deck []change, seen *ebbtest.Tally) *trial {
	server := pgtest.Server(t, nil)
	tr := &trial{Project: ebbtest.On(t, pgtest.On(t, server), "", ""), server: server, t: t,
		rand: rand.New(rand.NewPCG(seed, 0)), deck: deck, seen: seen, began: time.Now(), pace: "{}"}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s\n\nthe last policy:\n%s", strings.Join(tr.story, "\n"), tr.policy)
		}
	})
	tr.inventSchema(int(seed))
	tr.inventPolicy()
	tr.command("migrate")
	return tr
}

// live goes through the nights. Before the last, all is mended, so that no excuse is left.
// Then come a clone, a failover, migrations and restores.
func (tr *trial) live(nights int) {
	for n := 1; n <= nights && !tr.t.Failed(); n++ {
		tr.log("--- day %d", n)
		tr.fill()
		if n == 1 {
			tr.addActingKeys()
			tr.addHold(pick(tr, tr.tables...))
			tr.addHold(pick(tr, tr.tables...))
		} else {
			tr.seen.Add("by day: "+tr.change(tr.tables), 1)
			tr.seen.Add("by day: "+tr.change(tr.tables), 1)
		}
		if n == nights {
			tr.mend(100)
		} else {
			tr.mend(pick(tr, 0, 50, 100))
		}
		tr.check(tr.runNight(n < nights && tr.chance(80)))
	}
	for _, step := range []func(){
		tr.checkArchiveIsExact, tr.fill, tr.clone, func() { tr.check(tr.failOver()) }, tr.checkArchiveIsExact, tr.migrateAndRestore,
	} {
		if !tr.t.Failed() {
			step()
		}
	}
}

// change applies a random change to one of the tables, and returns its name.
func (tr *trial) change(tables []*table) string {
	for range 100 {
		if c := pick(tr, tr.deck...); c.apply(tr, pick(tr, tables...)) {
			return c.name
		}
	}
	return "nothing"
}

// mend repairs about this share of the broken rules and holds.
func (tr *trial) mend(percent int) {
	for _, r := range tr.rules {
		if (len(r.outdated()) > 0 || r.outgrewTarget()) && tr.chance(percent) {
			tr.log("%s is mended", r.name)
			tr.mendRules(r)
		}
	}
	for _, h := range slices.Clone(tr.holds) {
		if (h.outdated() || h.lost()) && tr.chance(percent) {
			tr.mendHold(h)
		}
	}
}

// night is what the checker knows of one run.
type night struct {
	// before and after are the verdicts on each side of the change in mid-run. Without one they are equal.
	before, after map[*row]verdict
	// change names that change, and changed is the root of the tables that it was made to.
	change  string
	changed *table
	// atChange and atEnd have the rows that were there just after the change, and after the run.
	atChange, atEnd map[int]bool
	secretsAtChange map[int]bool
	// causes are the words by which each rule may explain that it did not complete.
	causes map[*rule][]string
	exit   int
	report job.Report
}

func (tr *trial) runNight(disturbed bool) *night {
	tr.pace = fmt.Sprintf("{workers: %d, batch_rows: %d}", pick(tr, 1, 2), pick(tr, 40, 10000))
	if disturbed {
		tr.pace = fmt.Sprintf("{workers: %d, batch_rows: 25, rows_per_second: 100}", pick(tr, 1, 2))
	}
	tr.writePolicy()
	tr.checkPlainRunIsRefused()

	n := &night{before: tr.verdicts(), causes: map[*rule][]string{}}
	tr.addCauses(n.causes)
	run := tr.StartRun("--keep-going")
	if disturbed {
		tr.disturb(n, run)
	}
	n.after = tr.verdicts()
	tr.addCauses(n.causes)
	if !await(run.Ended) {
		tr.t.Fatalf("%s: the run did not end:\n%s", violated, run.Output().Stderr)
	}
	n.exit, n.report, n.atEnd = run.Status(), ebbtest.Decode[job.Report](tr.t, run.Output()), tr.present()
	if len(n.report.Rules) == 0 {
		tr.t.Fatalf("%s: the run reported on no rule:\n%+v", violated, run.Output())
	}
	tr.logReport(n)
	return n
}

func (tr *trial) logReport(n *night) {
	for _, r := range n.report.Rules {
		tr.log("%s %s by %q: %+v, kept %+v %s %q", r.Rule, r.Status, r.Technique, r.Tables, r.Kept, r.Reason, r.Notes)
	}
}

// disturb waits until one rule is at work, and changes its tables. The ledger serves only for the timing.
func (tr *trial) disturb(n *night, run *ebbtest.Process) {
	target := pick(tr, tr.likelyToWork(n)...)
	is := func(condition string) bool {
		return tr.Int(`SELECT count(*) FROM ebb.rule_run JOIN ebb.run r ON r.id = run
			WHERE r.ended_at IS NULL AND rule = $1 AND `+condition, target.name) > 0
	}
	await(func() bool {
		return run.Ended() || is("(deleted[1] > 0 OR step <> '' OR rule_run.ended_at IS NOT NULL)")
	})
	tr.log("--- in the night, aimed at %s", target.name)
	n.changed = target.table.root()
	tr.midRun = true
	n.change = tr.change(slices.DeleteFunc(slices.Clone(tr.tables), func(t *table) bool { return t.root() != n.changed }))
	tr.midRun = false
	if n.change != "nothing" && is("rule_run.status = 'running'") {
		tr.seen.Add(landed, 1)
		tr.seen.Add("in mid-run: "+n.change, 1)
	} else {
		tr.seen.Add("changes that came after their rule had ended", 1)
	}
	n.atChange, n.secretsAtChange = tr.present(), tr.secrets()
}

// likelyToWork lists the rules that are sound and have rows to be paced over, or else all.
func (tr *trial) likelyToWork(n *night) []*rule {
	likely := slices.DeleteFunc(tr.running(), func(r *rule) bool {
		return len(n.causes[r]) > 0 || r.table.empty || r.table.parent != nil || len(r.kinds) == 1
	})
	if len(likely) == 0 {
		return tr.running()
	}
	return likely
}

func await(done func() bool) bool {
	for limit := time.Now().Add(runLimit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			return false
		}
	}
	return true
}

func (tr *trial) command(args ...string) {
	tr.log("ebb %s", strings.Join(args, " "))
	tr.Ebb(0, args...)
}

func (tr *trial) log(format string, args ...any) {
	tr.story = append(tr.story, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// freshName never repeats a name, so a word in a reason points at one thing.
func (tr *trial) freshName(prefix string) string {
	tr.lastName++
	return fmt.Sprintf("%s_%d", prefix, tr.lastName)
}

func (tr *trial) chance(percent int) bool { return tr.rand.IntN(100) < percent }

func pick[T any](tr *trial, choices ...T) T { return choices[tr.rand.IntN(len(choices))] }
