package campaign

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// These faults change a rule's tables. Each counts only if the rule was running then.

func (tr *trial) isRunning(rule string) bool {
	return tr.exists(`ebb.rule_run WHERE status = 'running' AND lease_until > now() AND rule = $1`, rule)
}

// atWork chooses a family whose rule is running, among those named if any are.
func (tr *trial) atWork(random *rand.Rand, among ...string) (f family, table string, ok bool) {
	running := tr.Texts(`SELECT rule FROM ebb.rule_run WHERE status = 'running' AND lease_until > now()`)
	busy := slices.DeleteFunc(slices.Clone(tr.families), func(f family) bool {
		return !slices.Contains(running, f.root) || among != nil && !slices.Contains(among, f.root)
	})
	if len(busy) == 0 {
		return f, "", false
	}
	f = pick(random, busy...)
	return f, pick(random, f.tables()...), true
}

// migrateUnder is migrate, but gives up if the rule has ended by the time it has its locks.
func (tr *trial) migrateUnder(f family, sql string) bool {
	return tr.migrate(fmt.Sprintf(`%s; DO $$ BEGIN ASSERT EXISTS (SELECT FROM ebb.rule_run WHERE status = 'running' AND rule = '%s'); END $$`, sql, f.root))
}

// mend undoes what has broken a rule, once the rule has had a moment to meet it.
func (tr *trial) mend(f family, sql string) {
	within(600*time.Millisecond, func() bool { return !tr.isRunning(f.root) })
	require.True(tr.t, within(time.Minute, func() bool { return tr.migrate(sql) }), sql)
}

// addOrDropColumn changes the target of a move only afterwards, as someone would who had forgotten it.
func addOrDropColumn(tr *trial, random *rand.Rand, struck func()) {
	f, table, ok := tr.atWork(random)
	if !ok {
		return
	}
	change, dropped := table+" ADD IF NOT EXISTS extra int DEFAULT 7", ""
	if tr.exists(`pg_attribute WHERE attrelid = $1::text::regclass AND attname = 'extra'`, table) {
		change = table + " DROP IF EXISTS extra"
		dropped = columnGone(table)
	}
	if !tr.migrateUnder(f, dropped+"ALTER TABLE "+change+"; INSERT INTO trial.widths VALUES ('"+table+"')") {
		return
	}
	struck()
	if f.action == moves {
		tr.mend(f, "ALTER TABLE IF EXISTS cold."+change)
	}
}

// columnGone records a change to all of a table's units.
func columnGone(table string) string { return `INSERT INTO trial.changes VALUES ('` + table + `');` }

var unaligned = regexp.MustCompile(`partition (\S+) is detached, .*make the same change to the partition`)

// alignDetached does what a failed run asks for when a column came or went while a partition was detached.
// Only the user knows what else that migration did to the rows.
func (tr *trial) alignDetached(partition string) {
	table, _, _ := strings.Cut(partition, "_")
	if tr.migrate(fmt.Sprintf(`DO $$ BEGIN
		IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = '%s'::regclass AND attname = 'extra')
		THEN ALTER TABLE %[2]s ADD IF NOT EXISTS extra int DEFAULT 7; ELSE ALTER TABLE %[2]s DROP IF EXISTS extra; END IF; END $$`, table, partition)) {
		tr.work.Add("remedy: a migration repeated on a detached partition", 1)
	}
}

// addOrDropIndex gives or takes the index by which a rule finds its rows, or a unit its children.
func addOrDropIndex(tr *trial, random *rand.Rand, struck func()) {
	f, table, ok := tr.atWork(random)
	if !ok {
		return
	}
	column := "made"
	if table == f.child {
		column = "parent"
	}
	change := fmt.Sprintf(`CREATE INDEX ON %s (%s)`, table, column)
	for _, index := range tr.Texts(`SELECT indexrelid::regclass FROM pg_index WHERE indrelid = $1::text::regclass AND pg_get_indexdef(indexrelid, 1, true) = $2`, table, column) {
		change = `DROP INDEX ` + index
	}
	if tr.migrateUnder(f, change) {
		struck()
	}
}

// addCascadingKey has another table refer to due rows for a while. The writers delete no roots of these families.
func addCascadingKey(tr *trial, random *rand.Rand, struck func()) {
	f, _, ok := tr.atWork(random, "jobs", "invoices", "tickets", "builds")
	if !ok || !tr.migrateUnder(f, fmt.Sprintf(`
		ALTER TABLE trial.referrers ADD CONSTRAINT refers FOREIGN KEY (id) REFERENCES %[1]s ON DELETE CASCADE;
		INSERT INTO trial.referrers SELECT id FROM %[1]s WHERE id %% 2 = 0;
		INSERT INTO trial.referred TABLE trial.referrers`, f.root)) {
		return
	}
	struck()
	time.Sleep(time.Second) // a few batches
	tr.none("a cascade has removed rows that the policy does not name", `TABLE trial.referred EXCEPT TABLE trial.referrers`)
	tr.Exec(`ALTER TABLE trial.referrers DROP CONSTRAINT IF EXISTS refers; DELETE FROM trial.referrers; DELETE FROM trial.referred`)
}

func renameTable(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, fmt.Sprintf(`ALTER TABLE %s RENAME TO away`, table)) {
		struck()
		tr.mend(f, `ALTER TABLE away RENAME TO `+table)
	}
}

// renameColumn renames the age, or the column that holds name.
func renameColumn(tr *trial, random *rand.Rand, struck func()) {
	column := pick(random, "made", "id")
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, columnGone(table)+fmt.Sprintf(`ALTER TABLE %s RENAME %s TO away`, table, column)) {
		struck()
		tr.mend(f, columnGone(table)+fmt.Sprintf(`ALTER TABLE %s RENAME away TO %s`, table, column))
	}
}

// rewriteTable gives each row a new place.
func rewriteTable(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, fmt.Sprintf(`ALTER TABLE %s ALTER note TYPE text USING note || ''`, table)) {
		struck()
	}
}

func rebuildTable(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random, "events", "visits"); ok && tr.migrateUnder(f, rebuildSQL(table)+gateOn(table)) {
		struck()
	}
}

// rebuildSQL replaces a table by a plain copy with a new OID.
func rebuildSQL(table string) string {
	return fmt.Sprintf(`LOCK %[1]s; CREATE TABLE rebuilt (LIKE %[1]s INCLUDING ALL); INSERT INTO rebuilt TABLE %[1]s;
		DROP TABLE %[1]s; ALTER TABLE rebuilt RENAME TO %[1]s;`, table)
}

// refuseMoves gives the target of a move a trigger that drops inserted rows without an error.
func refuseMoves(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random, "tickets"); ok {
		tr.addTrigger(f, "BEFORE INSERT", "cold."+table, "refuse", struck)
	}
}

// deleteByTrigger has each removal take a row of the table that is kept forever.
func deleteByTrigger(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random, "events", "jobs", "visits", "tickets", "letters"); ok {
		tr.addTrigger(f, "AFTER DELETE", table, "tidy", struck)
		tr.checkUnchanged("a trigger has removed protected rows", kept, "id")
	}
}

// addTrigger keeps a trigger until one of ebb's statements has fired it.
func (tr *trial) addTrigger(f family, event, table, function string, struck func()) {
	const firings = `SELECT last_value FROM trial.firings`
	before := tr.Int(firings)
	if !tr.migrateUnder(f, fmt.Sprintf(`CREATE TRIGGER harm %s ON %s FOR EACH ROW WHEN (current_setting('application_name') LIKE 'worker%%')
		EXECUTE FUNCTION trial.%s()`, event, table, function)) {
		return
	}
	if tr.await(2*time.Second, func() bool { return tr.Int(firings) > before }) {
		struck()
	}
	tr.mend(f, `DROP TRIGGER harm ON `+table)
}
