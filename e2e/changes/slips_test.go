package changes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

// A slip needs thousands of rows and a clock that moves, so these trials have a model of their own, in slips_model_test.go.

// slip is a mistake that makes many rows due at once.
type slip struct {
	name string
	// exposes are the rows that are safe until the slip.
	exposes cohort
	// A slip edits the rule, or else the data.
	edit func(*slipTrial, *slipRule)
	data func(tr *slipTrial, r *slipRule, mend bool)
}

var slips = []slip{
	{name: "a shorter period", exposes: young, edit: (*slipTrial).shorten},
	{name: "a shorter period under a new name", exposes: young, edit: func(tr *slipTrial, r *slipRule) {
		tr.shorten(r)
		r.name = tr.freshName("rule")
	}},
	{name: "a dropped where", exposes: unowned, edit: func(_ *slipTrial, r *slipRule) { r.where = "" }},
	{name: "a wider where", exposes: unowned, edit: func(_ *slipTrial, r *slipRule) { r.where = "kind IN (1, 2, 3)" }},
	{name: "a dropped unless", exposes: sparedByFlag, edit: func(_ *slipTrial, r *slipRule) { r.unless = "" }},
	{name: "an emptied subquery", exposes: pinned, data: func(tr *slipTrial, r *slipRule, mend bool) {
		if mend {
			tr.Exec(r.pinSQL("true"))
		} else {
			tr.Exec(pick(tr.trial, "TRUNCATE ", "DELETE FROM ") + r.pins())
		}
	}},
	{name: "backdated ages", exposes: young, data: func(tr *slipTrial, r *slipRule, mend bool) {
		days := tr.daysOf(overdue)
		if mend {
			days = tr.daysOf(young)
		}
		tr.Exec(fmt.Sprintf("UPDATE %s SET made_at = %s, days = %d WHERE id BETWEEN $1 AND $2", r.table, tr.daysAgo(r.ageKind, days), days),
			r.firstExposed, r.lastExposed)
	}},
}

func (tr *slipTrial) shorten(r *slipRule) { r.keep = nightGap * pick(tr.trial, 1, 3, 10) }

type slipTrial struct {
	*trial
	// slipping has a rule for each action, and all has one more, which never slips.
	slipping, all []*slipRule
	undealt       []slip
	// today and the first day are in days before the trial began.
	today, firstDay int
}

func TestSlips(t *testing.T) {
	first, last, nights := seedsAndNights(t)
	// In two rounds the deck of slips is dealt, and each action is both mended and approved.
	rounds := max(2, nights/2)
	seen := &ebbtest.Tally{}
	t.Cleanup(func() { t.Logf("%d trials:\n%s", last-first+1, seen) })
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			tr := newSlipTrial(t, uint64(seed), rounds, seen)
			tr.ordinaryNight()
			for round := range rounds {
				tr.slipAndBrake(round)
				tr.mendOrApprove()
			}
			// A whole run, whose tables have been through slips and undos, comes back as well.
			before, run := tr.ordinaryNight()
			tr.undo(run, before, tr.all)
		})
	}
}

func newSlipTrial(t *testing.T, seed uint64, rounds int, seen *ebbtest.Tally) *slipTrial {
	const nightsInRound = 3
	tr := &slipTrial{trial: &trial{Project: ebbtest.New(t, "CREATE SCHEMA cold", ""), t: t,
		rand: rand.New(rand.NewPCG(seed, 0)), seen: seen, began: time.Now().UTC()}}
	tr.firstDay = nightGap * (nightsInRound*rounds + 3)
	tr.today = tr.firstDay
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s\n\nthe last policy:\n%s", strings.Join(tr.story, "\n"), tr.policy)
		}
	})
	// The shapes take turns, so that each three seeds give each action all of them.
	shapes := []shape{inherited, plain, partitioned}
	for _, i := range tr.rand.Perm(len(slipActions)) {
		tr.slipping = append(tr.slipping, tr.inventRule(slipActions[i], shapes[(i+int(seed)+2)%len(shapes)]))
	}
	tr.all = slices.Insert(slices.Clone(tr.slipping), tr.rand.IntN(len(tr.slipping)+1), tr.inventRule(pick(tr.trial, slipActions...), plain))
	return tr
}

func (tr *slipTrial) nextDay() {
	tr.today -= nightGap
	tr.log("--- %d days ago", tr.today)
	for _, r := range tr.all {
		for _, c := range []cohort{recent, comingOfAge, unowned, sparedByFlag, pinned} {
			tr.add(r, c, 1+tr.rand.IntN(10))
		}
	}
}

// ordinaryNight has floods that are no surprise: a first backlog, and rows that have grown old since the last night.
func (tr *slipTrial) ordinaryNight() (before contents, run int64) {
	isFirst := tr.today == tr.firstDay
	tr.nextDay()
	for _, r := range tr.all {
		switch {
		case isFirst:
			tr.add(r, overdue, tr.flood(r))
		// By a shorter period these rows were old last night, so the brake would rightly find that old rows were added.
		case tr.chance(50) && r.lastKeep == r.keep:
			tr.add(r, comingOfAge, tr.flood(r))
			tr.seen.Add("floods that came of age", 1)
		}
	}
	tr.writeRules()
	return tr.night(nil)
}

// slipAndBrake lets an ordinary night see the rows that are at stake, and then makes a slip in each rule.
func (tr *slipTrial) slipAndBrake(round int) {
	for place, r := range tr.slipping {
		r.toApprove = (place+round)%2 == 1
		r.slip = tr.dealSlip(r)
		r.firstExposed, r.lastExposed = tr.add(r, r.slip.exposes, tr.flood(r))
	}
	tr.ordinaryNight()
	tr.nextDay()
	for _, r := range tr.slipping {
		tr.log("%s on %s: %s", r.name, r.table, r.slip.name)
		tr.seen.Add("slip: "+r.slip.name, 1)
		if r.meant = r.wording; r.slip.edit != nil {
			r.slip.edit(tr, r)
		} else {
			r.slip.data(tr, r, false)
		}
	}
	tr.writeRules()
	tr.night(tr.slipping)
}

// dealSlip takes the first slip in the deck that fits the rule.
func (tr *slipTrial) dealSlip(r *slipRule) slip {
	fits := func(s slip) bool {
		// Only an approved shorter period drops a partition, and chance alone seldom brings the two together.
		if r.drops && r.toApprove {
			return s.exposes == young && s.edit != nil
		}
		return !r.drops || s.exposes != pinned
	}
	if !slices.ContainsFunc(tr.undealt, fits) {
		for _, i := range tr.rand.Perm(len(slips)) {
			tr.undealt = append(tr.undealt, slips[i])
		}
	}
	i := slices.IndexFunc(tr.undealt, fits)
	dealt := tr.undealt[i]
	tr.undealt = slices.Delete(tr.undealt, i, i+1)
	return dealt
}

// mendOrApprove mends half of the slips. The others are approved, run, undone and only then mended.
func (tr *slipTrial) mendOrApprove() {
	tr.nextDay()
	var approved []*slipRule
	approve := []string{"approve"}
	for _, r := range tr.slipping {
		// A second approved slip in the data would become usual, and the brake would rightly let a third pass.
		if inData := r.slip.data != nil; !r.toApprove || inData && r.dataApproved {
			tr.mendSlip(r)
			tr.seen.Add("mended: "+r.action, 1)
		} else {
			r.dataApproved = r.dataApproved || inData
			approved, approve = append(approved, r), append(approve, r.name)
			tr.seen.Add("approved: "+r.action, 1)
		}
	}
	tr.writeRules()
	if approved == nil {
		tr.night(nil)
		return
	}
	tr.command(approve...)
	before, run := tr.night(nil)
	for _, r := range approved {
		if r.drops && tr.Int("SELECT count(to_regclass($1))", r.table+"_young") == 0 {
			tr.seen.Add("undos after a partition was dropped", 1)
		}
		tr.undo(run, before, []*slipRule{r}, "--rule", r.name)
		tr.mendSlip(r)
	}
	tr.writeRules()
	for _, h := range ebbtest.Decode[struct{ Holds []struct{ Name string } }](tr.t, tr.Ebb(0, "hold", "list", "--json")).Holds {
		tr.command("hold", "release", h.Name)
	}
}

func (tr *slipTrial) mendSlip(r *slipRule) {
	if r.slip.data != nil {
		r.slip.data(tr, r, true)
	}
	r.meant.name = pick(tr.trial, r.meant.name, r.name)
	r.wording = r.meant
	tr.log("%s on %s is mended", r.name, r.table)
}

// night requires the brake to hold these rules, and all others to take exactly their due rows.
func (tr *slipTrial) night(braked []*slipRule) (before contents, run int64) {
	asOf := tr.began.AddDate(0, 0, -tr.today).Format(time.RFC3339)
	before, want := tr.contents(), contents{}
	for _, r := range tr.all {
		if slices.Contains(braked, r) {
			want[r] = before[r]
		} else {
			want[r], r.lastKeep = tr.once(r, r.dueSQL(tr.today)), r.keep
			require.NotEqual(tr.t, before[r], want[r], "%s has nothing to do", r.name)
		}
	}
	plan := tr.Plan("--as-of", asOf)
	process := tr.StartRun("--as-of", asOf)
	exit := process.Status()
	n := &night{report: ebbtest.Decode[job.Report](tr.t, process.Output())}
	tr.logReport(n)

	c, got := complaints{}, tr.contents()
	for _, r := range tr.all {
		holds, damage := slices.Contains(braked, r), "a rule did not take exactly its due rows"
		if holds {
			damage = "rows went past the brake after " + r.slip.name
		}
		c.compare(damage, r, want[r], got[r])
		if !slices.ContainsFunc(plan.Rules, func(p survey.Preview) bool { return p.Rule == r.name && (p.Brake != "") == holds }) {
			c.add("the plan is wrong about the brake", "%s: it holds: %t", r.name, holds)
		}
		i := slices.IndexFunc(n.report.Rules, func(done job.RuleReport) bool { return done.Rule == r.name })
		require.NotEqual(tr.t, -1, i, "%s: the run did not report on %s:\n%+v", violated, r.name, process.Output())
		switch done := n.report.Rules[i]; {
		case holds && !strings.Contains(done.Reason, "ebb approve "+r.name):
			c.add("a rule did not ask for an approval", "%s: %s %s", r.name, done.Status, done.Reason)
		case !holds && done.Status != job.StatusCompleted:
			c.add("a rule stopped for no slip", "%s: %s %s", r.name, done.Status, done.Reason)
		}
	}
	wantExit := 0
	if braked != nil {
		wantExit = 3
		tr.checkStatus(c, braked)
	}
	if exit != wantExit {
		c.add("the run's exit status is wrong", "%d, not %d", exit, wantExit)
	}
	tr.stopAt(c)
	tr.seen.Add("nights", 1)
	return before, n.report.Run
}

func (tr *slipTrial) checkStatus(c complaints, braked []*slipRule) {
	// The nights lie in the past. Without --allow, every rule might be behind for that alone.
	process := tr.Start("status", "--check", "--json", "--allow", "100y")
	if exit := process.Status(); exit != 1 {
		c.add("status --check does not fail under the brake", "it exits with %d", exit)
	}
	rules := ebbtest.Decode[status.Status](tr.t, process.Output()).Rules
	for _, r := range tr.all {
		holds := slices.Contains(braked, r)
		if !slices.ContainsFunc(rules, func(s status.Rule) bool { return s.Rule == r.name && s.Braked == holds && s.Behind == holds }) {
			c.add("the status is wrong about the brake", "%s: it holds: %t", r.name, holds)
		}
	}
}

// undo requires these rules' tables to be as before the run, if they keep a copy, and all others to stay as they are.
func (tr *slipTrial) undo(run int64, before contents, rules []*slipRule, flags ...string) {
	want, wantExit := tr.contents(), 0
	for _, r := range rules {
		if r.keepsCopy() {
			want[r] = before[r]
			tr.seen.Add("undone: "+r.action, 1)
		} else {
			wantExit = 1
		}
	}
	process := tr.Start(append([]string{"undo", fmt.Sprint(run), "--json", "--with-worker"}, flags...)...)
	exit := process.Status()
	tr.log("ebb undo %d %s: %+v", run, strings.Join(flags, " "), process.Output())
	c, got := complaints{}, tr.contents()
	for _, r := range tr.all {
		c.compare("an undo is not exact", r, want[r], got[r])
	}
	if exit != wantExit {
		c.add("an undo's exit status is wrong", "%d, not %d", exit, wantExit)
	}
	tr.stopAt(c)
}

// stopAt ends a trial that has complaints, since later nights would only repeat them.
func (tr *slipTrial) stopAt(c complaints) {
	if tr.complain(c); len(c) > 0 {
		tr.t.FailNow()
	}
}
