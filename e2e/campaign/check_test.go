package campaign

import (
	"fmt"
	"strings"
)

// The checker uses none of ebb's code. It works from the writers' record, the tables and DuckDB.

// violated starts each of the checker's complaints.
const violated = "VIOLATION"

func (tr *trial) violation(what string, cases []string) {
	tr.t.Helper()
	tr.t.Errorf("%s: %s (%d):\n%s", violated, what, len(cases), strings.Join(cases[:min(len(cases), 8)], "\n"))
}

// none requires a query to find nothing.
func (tr *trial) none(what, query string) {
	tr.t.Helper()
	if cases := tr.Texts("SELECT found::text FROM (" + query + ") found"); len(cases) > 0 {
		tr.violation(what, cases)
	}
}

func (tr *trial) check() {
	var live []string
	for _, f := range tr.families {
		for _, table := range f.tables() {
			live = append(live, fmt.Sprintf(`SELECT '%[1]s' AS tab, id, parent, made, note FROM %[1]s`, table))
		}
	}
	tr.Exec(`CREATE TABLE trial.live AS ` + strings.Join(live, " UNION ALL ") + `;
		CREATE TABLE trial.fate AS
		SELECT r.*, coalesce(r.parent, r.id) AS unit, coalesce(root.made, r.made) < now() - interval '30 days' AS old,
			r.id NOT IN (SELECT id FROM trial.live) AS gone, r.id IN (TABLE trial.held) AS held
		FROM trial.record r LEFT JOIN trial.record root ON root.id = r.parent WHERE NOT r.erased`)

	tr.none("rows that were not due are gone", `SELECT tab, id FROM trial.fate WHERE gone AND NOT old`)
	tr.none("held rows are gone", `SELECT tab, id FROM trial.fate WHERE gone AND held`)
	tr.none("units are split", `SELECT unit FROM trial.fate GROUP BY unit HAVING bool_or(gone) AND NOT bool_and(gone)`)
	tr.none("live rows are not as they were last written", `TABLE trial.live EXCEPT ALL SELECT tab, id, parent, made, note FROM trial.fate`)
	for _, f := range tr.families {
		for slot, table := range f.tables() {
			tr.checkTable(f, slot, table)
		}
	}
	tr.checkNothingIsLeft()
	if tr.cluster != nil {
		tr.checkCluster()
	}
	tr.work.add("runs", int(tr.Int(`SELECT count(*) FROM ebb.run`)))
	tr.work.add("switches", int(tr.Int(`SELECT count(*) FROM ebb.rule_run WHERE switched`)))
	tr.work.add("partitions dropped", int(tr.Int(`SELECT count(*) FROM ebb.rule_run, unnest(notes) note WHERE note LIKE 'dropped partition%'`)))
	if tr.t.Failed() {
		for _, line := range tr.Texts(`SELECT concat_ws(' ', 'run', run, rule, status, deleted, reason, notes) FROM ebb.rule_run ORDER BY run, position`) {
			tr.note(line)
		}
	}
	tr.RequireTidyArchive()
}

func (tr *trial) checkTable(f family, slot int, table string) {
	rows := fmt.Sprintf(`FROM trial.fate WHERE tab = '%s' AND `, table)
	removed := rows + "gone"
	if f.restored {
		// Each old unit went once, came back, and has been held since.
		removed = rows + "old"
		tr.none(table+": rows were not restored", `SELECT id `+rows+`gone`)
		tr.checkCount(table, "restored", removed, fmt.Sprintf(`
			SELECT sum((entry->>'restored')::bigint) FROM ebb.restore, jsonb_path_query(outcome, '$.tables[*]') entry
			WHERE entry->>'table' = 'public.%s'`, table))
	} else if slot == 0 {
		// A hold whose command was cut off may be in force all the same, so here the ledger's list counts.
		spared := "false"
		for _, condition := range tr.Texts(`SELECT condition FROM ebb.hold WHERE table_name = ANY($1)`, f.tables()) {
			spared += " OR " + condition
		}
		tr.none(table+": due rows are left", `SELECT id `+rows+`old AND NOT gone AND unit NOT IN (SELECT unit FROM trial.fate WHERE `+spared+`)`)
	}
	tr.checkCount(table, "removed", removed, fmt.Sprintf(`SELECT sum(deleted[%d]) FROM ebb.rule_run WHERE rule = '%s'`, slot+1, f.root))
	if !f.archives {
		return
	}
	want := tr.Sorted(`SELECT concat_ws('|', id, coalesce(parent, 0), (extract(epoch FROM made) * 1000000)::bigint, note) ` + removed)
	archived := tr.Archived("public."+table, "id, coalesce(parent, 0), epoch_us(made), note")
	tr.work.add("rows archived", len(archived))
	if lost := without(want, archived); len(lost) > 0 {
		tr.violation(table+": removed rows are not in the archive", lost)
	}
	if extra := without(archived, want); len(extra) > 0 {
		tr.violation(table+": the archive has copies that match no removal", extra)
	}
}

func (tr *trial) checkCount(table, verb, rows, ledger string) {
	actual, counted := tr.Int(`SELECT count(*) `+rows), tr.Int(`SELECT coalesce((`+ledger+`), 0)::bigint`)
	tr.work.add("rows "+verb, int(actual))
	if actual == 0 || actual != counted {
		tr.violation(table+": the count is wrong", []string{fmt.Sprintf("%d rows were %s, and the ledger says %d", actual, verb, counted)})
	}
}

func (tr *trial) checkNothingIsLeft() {
	tr.none("jobs have not ended", `
		SELECT 'run', id, status FROM ebb.run WHERE ended_at IS NULL
		UNION ALL SELECT rule, run, status FROM ebb.rule_run WHERE status IN ('pending', 'running')
		UNION ALL SELECT 'restore', id, status FROM ebb.restore WHERE ended_at IS NULL`)
	var tables []string
	for _, f := range tr.families {
		tables = append(tables, f.tables()...)
	}
	tr.none("twins or detached partitions are left", `
		SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND (relname ~ '^ebb_' OR nspname = 'public' AND NOT relispartition AND relname <> ALL('{`+strings.Join(tables, ",")+`}'))
		UNION ALL SELECT inhrelid::regclass::name FROM pg_inherits WHERE inhdetachpending`)
	tr.none("triggers or their functions are left", `
		SELECT tgname FROM pg_trigger WHERE NOT tgisinternal AND tgname NOT IN ('gate', 'dawdle') AND tgrelid::regclass::text !~ '^ebb\.'
		UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^ebb_' OR pronamespace = 'public'::regnamespace`)
	tr.none("changes are still to be undone", `SELECT kind, rule, run FROM ebb.undo`)
}

// without takes each of some out of all, once.
func without(all, some []string) (rest []string) {
	counts := map[string]int{}
	for _, row := range some {
		counts[row]++
	}
	for _, row := range all {
		counts[row]--
		if counts[row] < 0 {
			rest = append(rest, row)
		}
	}
	return rest
}
