package campaign

import (
	"fmt"
	"time"
)

// holdNowAndThen places two holds in each 20 faults at first, and later in each 100, since none is ever released.
func (tr *trial) holdNowAndThen(fault int) {
	period := 20
	if fault >= 60 {
		period = 100
	}
	switch fault % period {
	case 0:
		tr.holdRacing()
	case period / 2:
		tables := []string{"items", "readings", "jobs", "steps", "tickets", "replies", "logins", "deployments"}
		tr.holdDue(tables[tr.random.IntN(len(tables))])
	}
}

// holdRacing holds a row that a batch is removing at that moment, if it can catch one.
func (tr *trial) holdRacing() {
	defer tr.openGates()
	table := []string{"events", "orders"}[tr.random.IntN(2)]
	if c, ok := tr.catch(table, 2*time.Second); ok {
		tr.hold(table, c.row)
	}
}

// holdDue holds a few of a table's rows that ebb has yet to remove or change.
func (tr *trial) holdDue(table string) {
	offset := tr.random.IntN(30)
	for _, f := range tr.families {
		due := fmt.Sprintf(`SELECT id FROM %s WHERE made < now() - interval '40 days' AND note <> 'redacted' AND id NOT IN (SELECT id FROM trial.held)`, f.root)
		if table == f.child {
			due = fmt.Sprintf(`SELECT id FROM %s WHERE parent IN (%s)`, table, due)
		} else if table != f.root {
			continue
		}
		if row := tr.Int(fmt.Sprintf(`SELECT coalesce((%s ORDER BY id OFFSET %d LIMIT 1), 0)`, due, offset)); row > 0 {
			tr.hold(table, row)
		}
	}
}

// hold records the rows that are there once ebb hold add has returned. They must stay, and ebb must not change them.
func (tr *trial) hold(table string, row int64) {
	tr.holds++
	where := fmt.Sprintf("id BETWEEN %d AND %d", row, row+2)
	add := tr.current().Start("hold", "add", fmt.Sprint("case-", tr.holds), "--table", table, "--where", where)
	within(time.Minute, func() bool {
		return add.Ended() || tr.Int(`SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND NOT granted`) > 0
	})
	if !add.Ended() {
		tr.openGates()
	}
	if add.Status() == 0 {
		tr.Exec(fmt.Sprintf(`INSERT INTO trial.held SELECT id, parent, note FROM %s WHERE %s`, table, where))
		tr.note("held " + table + " " + where)
		tr.work.Add("holds", 1)
	}
}
