package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// These faults change a rule's tables or the policy. Each counts only if the rule was running then.

func (tr *trial) isRunning(rule string) bool {
	return tr.Int(`SELECT count(*) FROM ebb.rule_run WHERE status = 'running' AND rule = $1`, rule) > 0
}

// atWork chooses a family whose rule is running, among those named if any are.
func (tr *trial) atWork(random *rand.Rand, among ...string) (f family, table string, ok bool) {
	running := tr.Texts(`SELECT rule FROM ebb.rule_run WHERE status = 'running'`)
	busy := slices.DeleteFunc(slices.Clone(tr.families), func(f family) bool {
		return !slices.Contains(running, f.root) || among != nil && !slices.Contains(among, f.root)
	})
	if len(busy) == 0 {
		return f, "", false
	}
	f = busy[random.IntN(len(busy))]
	return f, f.tables()[random.IntN(len(f.tables()))], true
}

// migrate reports whether the statements got their locks and committed.
func (tr *trial) migrate(sql string) bool {
	_, err := tr.Pool.Exec(context.Background(), "SET LOCAL lock_timeout = '700ms';"+sql)
	tr.note(fmt.Sprintf("%s: %v", strings.Join(strings.Fields(sql), " "), err))
	return err == nil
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
	change := table + " ADD IF NOT EXISTS extra int DEFAULT 7"
	if tr.Int(`SELECT count(*) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = 'extra'`, table) > 0 {
		change = table + " DROP IF EXISTS extra"
	}
	if !tr.migrateUnder(f, "ALTER TABLE "+change) {
		return
	}
	struck()
	if f.action == moves {
		tr.mend(f, "ALTER TABLE IF EXISTS cold."+change)
	}
}

// alignDetached does what ebb asks for when a column came or went while a partition was detached.
func (tr *trial) alignDetached() {
	if tr.migrate(`DO $$ DECLARE part regclass; BEGIN
		FOR part IN SELECT oid FROM pg_class WHERE relname ~ '^readings_' AND relkind = 'r' AND NOT relispartition AND relnamespace = 'public'::regnamespace LOOP
			EXECUTE format('ALTER TABLE %s %s', part, CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'readings'::regclass AND attname = 'extra')
				THEN 'ADD IF NOT EXISTS extra int DEFAULT 7' ELSE 'DROP IF EXISTS extra' END);
		END LOOP; END $$`) {
		tr.work.Add("migrations repeated on a detached partition", 1)
	}
}

func renameTable(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, fmt.Sprintf(`ALTER TABLE %s RENAME TO away`, table)) {
		struck()
		tr.mend(f, `ALTER TABLE away RENAME TO `+table)
	}
}

// renameColumn renames the age, or the column that holds name.
func renameColumn(tr *trial, random *rand.Rand, struck func()) {
	column := []string{"made", "id"}[random.IntN(2)]
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, fmt.Sprintf(`ALTER TABLE %s RENAME %s TO away`, table, column)) {
		struck()
		tr.mend(f, fmt.Sprintf(`ALTER TABLE %s RENAME away TO %s`, table, column))
	}
}

// rewriteTable gives each row a new place.
func rewriteTable(tr *trial, random *rand.Rand, struck func()) {
	if f, table, ok := tr.atWork(random); ok && tr.migrateUnder(f, fmt.Sprintf(`ALTER TABLE %s ALTER note TYPE text USING note || ''`, table)) {
		struck()
	}
}

// rebuildTable replaces a table by a copy with a new OID.
func rebuildTable(tr *trial, random *rand.Rand, struck func()) {
	f, table, ok := tr.atWork(random, "events", "visits")
	if ok && tr.migrateUnder(f, fmt.Sprintf(`LOCK %[1]s; CREATE TABLE rebuilt (LIKE %[1]s INCLUDING ALL); INSERT INTO rebuilt TABLE %[1]s;
		DROP TABLE %[1]s; ALTER TABLE rebuilt RENAME TO %[1]s; %s`, table, gateOn(table))) {
		struck()
	}
}

// refuseMoves gives the target of a move a trigger that drops inserted rows without an error.
func refuseMoves(tr *trial, random *rand.Rand, struck func()) {
	f, table, ok := tr.atWork(random, "tickets")
	if !ok {
		return
	}
	before := tr.Int(`SELECT last_value FROM trial.refusals`)
	if !tr.migrateUnder(f, fmt.Sprintf(`CREATE TRIGGER refuse BEFORE INSERT ON cold.%s FOR EACH ROW EXECUTE FUNCTION trial.refuse()`, table)) {
		return
	}
	if within(2*time.Second, func() bool { return tr.Int(`SELECT last_value FROM trial.refusals`) > before }) {
		struck()
	}
	tr.mend(f, `DROP TRIGGER refuse ON cold.`+table)
}

func editPolicy(tr *trial, random *rand.Rand, struck func()) {
	if _, _, ok := tr.atWork(random); ok {
		tr.keepDays = 30 + (tr.keepDays+1)%2 // no row's age lies between the two
		tr.writePolicy()
		struck()
	}
}
