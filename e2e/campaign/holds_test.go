package campaign

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// The first holds stay for good, and so do those on partitioned tables. Of the others, the oldest is released when there are more than these.
const passingHolds = 3

// holdRacing holds a row that a batch is removing at that moment, if it can catch one.
func holdRacing(tr *trial, random *rand.Rand, struck func()) {
	f, _, ok := tr.atWork(random, "events", "orders")
	if !ok {
		return
	}
	table := f.root
	g := tr.shut(table)
	defer g.open()
	if c, ok := g.catch(6 * time.Second); ok && tr.hold(table, c.row, g.open) {
		struck()
		tr.releaseOldest()
	}
}

// holdAhead holds rows that a rule at work is about to come to.
func holdAhead(tr *trial, random *rand.Rand, struck func()) {
	f, table, ok := tr.atWork(random)
	// A restore's own holds keep its family, and each held partition stays to the end.
	if !ok || f.restored || f.layout != plain && tr.Int(`SELECT count(DISTINCT hold) FROM trial.held WHERE tab = $1`, table) >= 2 {
		return
	}
	if tr.holdDue(f, table, random.IntN(30)) && tr.isRunning(f.root) {
		struck()
	}
	tr.releaseOldest()
}

// holdDue holds a few of a table's rows that ebb has yet to remove or change.
func (tr *trial) holdDue(f family, table string, offset int) bool {
	due := fmt.Sprintf(`SELECT id FROM %s WHERE made < now() - interval '40 days' AND %s AND id NOT IN (SELECT id FROM trial.held)`, f.root, f.undone())
	if table == f.child {
		due = fmt.Sprintf(`SELECT id FROM %s WHERE parent IN (%s)`, table, due)
	}
	row := tr.Int(fmt.Sprintf(`SELECT coalesce((%s ORDER BY id OFFSET $1 LIMIT 1), 0)`, due), offset)
	return row > 0 && tr.hold(table, row, func() {})
}

// hold records the rows that are there once ebb hold add has returned. They must stay, and ebb must not change them.
// It calls letGo when the command waits for the batches under way.
func (tr *trial) hold(table string, row int64, letGo func()) bool {
	tr.holds++
	name, where := fmt.Sprint("case-", tr.holds), fmt.Sprintf("id BETWEEN %d AND %d", row, row+2)
	failovers := tr.failovers.Load()
	add := tr.current().Start("hold", "add", name, "--table", table, "--where", where)
	within(time.Minute, func() bool {
		return add.Ended() || tr.exists(`pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND NOT granted`)
	})
	if !add.Ended() {
		letGo()
	}
	if add.Status() != 0 || tr.failedOverSince(failovers) {
		return false
	}
	tr.Exec(fmt.Sprintf(`INSERT INTO trial.held SELECT id, parent, note, '%s', '%[2]s' FROM %[2]s WHERE %s`, name, table, where))
	tr.note("held " + table + " " + where)
	tr.work.Add("holds placed", 1)
	if tr.familyOf(table).layout == plain {
		tr.passing = append(tr.passing, passingHold{name, table})
	}
	return true
}

type passingHold struct{ name, table string }

// releaseOldest judges a hold's rows for the last time, and lets them go.
func (tr *trial) releaseOldest() {
	if len(tr.passing) <= passingHolds {
		return
	}
	h := tr.passing[0]
	tr.passing = tr.passing[1:]
	tr.checkHeld(h.table, "hold = '"+h.name+"'")
	tr.Exec(`DELETE FROM trial.held WHERE hold = $1`, h.name)
	tr.release(h.name)
}

func (tr *trial) release(hold string) {
	if !within(time.Minute, func() bool {
		tr.ask("hold", "release", hold)
		return !tr.exists(`ebb.hold WHERE name = $1 AND released_at IS NULL`, hold)
	}) {
		tr.violation("a hold cannot be released", []string{hold})
	}
	tr.work.Add("holds released", 1)
}

// checkHeld judges some of the held rows in a table, or in the checker's copy of all tables.
func (tr *trial) checkHeld(table, which string) {
	held := fmt.Sprintf(`SELECT id, hold FROM trial.held h LEFT JOIN %s l USING (id) WHERE %s AND `, table, which)
	tr.none("held rows are gone", held+`l.id IS NULL AND NOT EXISTS (SELECT FROM trial.record WHERE id = h.id AND erased)`)
	tr.none("held rows were redacted", held+`l.note = 'redacted' AND h.note <> 'redacted'`)
	tr.none("held rows were unlinked", held+`l.id IS NOT NULL AND l.parent IS DISTINCT FROM h.parent`)
}
