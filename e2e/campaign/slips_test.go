package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// A slip needs more than a thousand rows for the brake to notice, so it has tables of its own, in which no row is ever rightly due.
// Their rules run only when a fault asks for it. The other lanes strike those runs like any others.

// exposed is a table with young rows, and old ones that an unless protects.
type exposed struct{ table, action string }

var exposedTables = []exposed{{"sessions", "delete, undo: 7d"}, {"statements", archives}, {"parcels", "move, to: cold"}}

const (
	exposedRows = 1100
	// kept is a table whose rule keeps it forever.
	kept = "contracts"
)

func exposedNames() (names []string) {
	for _, e := range exposedTables {
		names = append(names, e.table)
	}
	return names
}

func exposedSQL() string {
	sql := `CREATE TABLE trial.exposed (tab text, id bigint PRIMARY KEY, made timestamptz, note text);`
	for _, table := range append(exposedNames(), kept) {
		sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id));
			INSERT INTO %[1]s (made) SELECT now() - interval '20 days' FROM generate_series(1, %[3]d);
			INSERT INTO %[1]s (made, note) SELECT now() - interval '200 days', 'pinned' FROM generate_series(1, %[3]d);
			INSERT INTO trial.exposed SELECT '%[1]s', id, made, note FROM %[1]s; ANALYZE %[1]s;`, table, columns, exposedRows)
	}
	return sql
}

// slip is a mistake that makes many rows due at once.
type slip struct {
	// terms are those of the exposed tables' rules.
	terms string
	// update and mend change each table, if the slip is in the data.
	update, mend string
}

const rightTerms = `keep: 30d, unless: "note = 'pinned'"`

var (
	shorterPeriod = slip{terms: `keep: 3d, unless: "note = 'pinned'"`}
	droppedUnless = slip{terms: `keep: 30d`}
	backdatedAges = slip{
		terms:  rightTerms,
		update: `UPDATE %s SET made = made - interval '2400 hours' WHERE note <> 'pinned' AND made > now() - interval '30 days'`,
		mend:   `UPDATE %s SET made = made + interval '2400 hours' WHERE note <> 'pinned' AND made < now() - interval '30 days'`,
	}
)

func (tr *trial) setTerms(terms, update string) {
	if terms != tr.terms {
		tr.terms = terms
		tr.writePolicy()
	}
	for _, e := range exposedTables {
		if update != "" {
			tr.Exec(fmt.Sprintf(update, e.table))
		}
	}
}

const lastRunSQL = `SELECT coalesce(max(id), 0) FROM ebb.run`

// nights runs some of the exposed tables' rules until one has ended in a certain way, or enough faults have struck. It returns those that have.
func (tr *trial) nights(rules []string, ending string, before func()) (ended []string) {
	since := tr.Int(lastRunSQL)
	if !tr.await(5*time.Minute, func() bool {
		before()
		tr.night(rules)
		ended = tr.Texts(`SELECT DISTINCT rule FROM ebb.rule_run WHERE run > $1 AND rule = ANY($2) AND `+ending, since, rules)
		return len(ended) > 0
	}) && tr.striking.Err() == nil {
		tr.violation("the exposed tables' rules never end with "+ending, tr.Texts(`
			SELECT concat_ws(' ', run, rule, status, reason) FROM ebb.rule_run WHERE run > $1 AND rule = ANY($2) ORDER BY run DESC`, since, rules))
	}
	return ended
}

// night cancels its run once the rules have ended, since the erasures that follow them can take a minute.
func (tr *trial) night(rules []string) {
	since := tr.Int(lastRunSQL)
	following, leave := context.WithCancel(tr.striking)
	var command sync.WaitGroup
	defer command.Wait()
	defer leave()
	command.Go(func() {
		defer leave()
		tr.command(following, runOf(rules...)...)
	})
	for pause(following, 3*pollEvery) {
		for _, run := range tr.Texts(`SELECT run FROM ebb.rule_run WHERE run > $1 AND rule = ANY($2) GROUP BY run HAVING bool_and(ended_at IS NOT NULL)`, since, rules) {
			tr.ask("cancel", run)
			pause(following, 2*time.Second) // for its workflow to end, which the next night would join
			return
		}
	}
}

// make slips, and returns the rules that the brake has held. It runs only those whose last night was an ordinary one.
func (s slip) make(tr *trial) (held []string) {
	if others := without(exposedNames(), tr.remembered); len(others) > 0 {
		tr.remembered = append(tr.remembered, tr.nights(others, `status = 'completed'`, func() {})...)
	}
	if tr.striking.Err() != nil {
		return nil
	}
	// In the middle of a run, the brake promises no more than to stop at its limit.
	tr.endExposedRuns()
	tr.note("slip: " + s.terms + " " + s.update)
	tr.setTerms(s.terms, s.update)
	unharmed := func() { tr.checkExposed("rows went past the brake", "id, note") }
	defer unharmed()
	return tr.nights(tr.remembered, `reason LIKE '%ebb approve ' || rule || '%'`, unharmed)
}

// braked counts one fault for each rule that the brake holds.
func (s slip) braked(tr *trial, _ *rand.Rand, struck func()) {
	defer tr.setTerms(rightTerms, s.mend)
	for range s.make(tr) {
		struck()
	}
}

// approveAndUndo takes only slips in the policy, since one in the data becomes usual when it has been approved twice.
func approveAndUndo(tr *trial, random *rand.Rand, struck func()) {
	held := pick(random, shorterPeriod, droppedUnless).make(tr)
	since := tr.Int(lastRunSQL)
	if len(held) > 0 {
		tr.remembered = without(tr.remembered, held)
		tr.nights(held, `deleted[1] > 0`, func() { tr.ask(append([]string{"approve"}, held...)...) })
	}
	tr.setTerms(rightTerms, "")
	tr.endExposedRuns()
	const took = `FROM ebb.rule_run WHERE run > $1 AND rule = ANY($2) AND deleted[1] > 0`
	for range tr.Texts(`SELECT DISTINCT rule `+took, since, held) {
		struck()
	}
	for _, run := range tr.Texts(`SELECT DISTINCT run `+took, since, held) {
		tr.undo(run)
	}
	tr.checkExposed("an undo is not exact", "id, made, note")
	for _, hold := range tr.Texts(`SELECT DISTINCT name FROM ebb.hold WHERE table_name = ANY($1) AND released_at IS NULL`, held) {
		tr.release(hold)
	}
}

// endExposedRuns cancels the runs whose commands were killed, or whose workflows were lost.
func (tr *trial) endExposedRuns() {
	if !within(time.Minute, func() bool {
		open := tr.Texts(`SELECT DISTINCT run FROM ebb.rule_run JOIN ebb.run ON id = run WHERE run.ended_at IS NULL AND rule = ANY($1)`, exposedNames())
		for _, run := range open {
			tr.ask("cancel", run)
		}
		return len(open) == 0
	}) {
		tr.violation("a run cannot be cancelled", nil)
	}
}

// undo gives up after three minutes and four failures. A command that a fault has killed has not failed.
func (tr *trial) undo(run string) {
	for began, failures := time.Now(), 0; tr.t.Context().Err() == nil; time.Sleep(pollEvery) {
		failovers := tr.failovers.Load()
		last := tr.command(tr.t.Context(), "undo", run)
		if last.status == 0 && !tr.failedOverSince(failovers) {
			return
		}
		if last.status > 0 {
			failures++
		}
		if took := time.Since(began); took > 3*time.Minute && failures >= 4 || took > 10*time.Minute {
			tr.violation("ebb undo does not complete", []string{fmt.Sprint(last)})
			return
		}
	}
}

// checkExposed compares some columns with what the tables had at first.
func (tr *trial) checkExposed(damage, columns string) {
	for _, table := range exposedNames() {
		tr.checkUnchanged(damage, table, columns)
	}
}

func (tr *trial) checkUnchanged(damage, table, columns string) {
	first, now := fmt.Sprintf(`SELECT %s FROM trial.exposed WHERE tab = '%s'`, columns, table), fmt.Sprintf(`SELECT %s FROM %s`, columns, table)
	tr.none(table+": "+damage, fmt.Sprintf(`(%s EXCEPT ALL %s) UNION ALL (%[2]s EXCEPT ALL %[1]s)`, first, now))
}

// conflicts are rules that would lift another's protection, each with the words by which ebb refuses it.
var conflicts = []struct{ rule, refusal string }{
	{`table: sessions, age: made, keep: 3d, action: redact, set: {note: {sql: "'redacted'"}}`, "unless"},
	{`table: parcels, age: made, keep: 3d, action: redact, set: {made: {sql: "timestamptz '2020-01-01Z'"}}`, "made"},
	{`table: ` + kept + `, age: made, keep: 3d, action: delete`, kept},
}

// writeConflict adds a rule that must be refused, also in a run that carries on past broken rules.
func writeConflict(tr *trial, random *rand.Rand, struck func()) {
	conflict := pick(random, conflicts...)
	tr.conflict = "  - {name: conflict, " + conflict.rule + "}\n"
	tr.writePolicy()
	// The refusal comes first. What follows the rules can take long under other faults.
	briefly, cancel := context.WithTimeout(tr.t.Context(), 20*time.Second)
	defer cancel()
	done := tr.command(briefly, append(runOf("conflict"), pick(random, nil, []string{"--keep-going"})...)...)
	tr.conflict = ""
	tr.writePolicy()
	if done.status == 0 {
		tr.violation("a conflicting rule was not refused", []string{conflict.rule, fmt.Sprint(done)})
	} else if strings.Contains(done.Stdout+done.Stderr, conflict.refusal) {
		struck()
	}
	tr.checkExposed("a conflicting rule changed rows", "id, made, note")
	tr.checkUnchanged("a conflicting rule changed rows", kept, "id, made, note")
}

func editPolicy(tr *trial, random *rand.Rand, struck func()) {
	if _, _, ok := tr.atWork(random); ok {
		tr.keepDays = 30 + (tr.keepDays+1)%2 // no row's age lies between the two
		tr.writePolicy()
		struck()
	}
}
