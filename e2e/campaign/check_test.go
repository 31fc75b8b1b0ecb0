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
	// An unlinked row is a unit of its own, and is never due. Only a redaction keeps an old row.
	tr.Exec(`CREATE TABLE trial.live AS ` + strings.Join(live, " UNION ALL ") + `;
		CREATE INDEX ON trial.live (id);
		ANALYZE trial.live, trial.record;
		CREATE TABLE trial.fate AS
		SELECT r.tab, r.id, r.parent, r.made,
			CASE WHEN r.tab = 'letters' AND NOT EXISTS (SELECT FROM trial.live WHERE id = r.id) THEN 'redacted' ELSE r.note END AS note,
			coalesce(root.id, r.id) AS unit, coalesce(root.made, r.made) < now() - interval '40 days' AS old,
			NOT EXISTS (SELECT FROM trial.live WHERE id = r.id) AS gone,
			coalesce(root.id, r.id) IN (TABLE trial.forgotten) AS forgotten
		FROM trial.record r LEFT JOIN trial.record root ON root.id = r.parent AND r.tab <> 'deployments' WHERE NOT r.erased;
		CREATE INDEX ON trial.fate (id);
		ANALYZE trial.fate`)

	tr.none("rows that were not due are gone", `SELECT tab, id FROM trial.fate WHERE gone AND NOT forgotten AND (NOT old OR tab IN ('logins', 'deployments'))`)
	tr.checkHeld("trial.live", "true")
	tr.checkExposed("rows that a slip exposed are not as they were", "id, made, note")
	tr.checkUnchanged("rows that are kept forever are not as they were", kept, "id, made, note")
	tr.none("units are split", `SELECT unit FROM trial.fate GROUP BY unit HAVING bool_or(gone) AND NOT bool_and(gone)`)
	tr.none("live rows are not as they were last written", `
		TABLE trial.live EXCEPT ALL
		SELECT f.tab, id, (SELECT id FROM trial.fate WHERE id = f.parent AND NOT gone), f.made,
			CASE WHEN f.tab IN ('logins', 'letters') AND f.old AND l.note = 'redacted' THEN l.note ELSE f.note END
		FROM trial.fate f JOIN trial.live l USING (id) WHERE NOT f.gone`)
	if tr.bucket != nil {
		tr.bucket.download()
	}
	whole := tr.checkFilesAreWhole()
	for _, f := range tr.families {
		tr.checkDue(f)
		for slot, table := range f.tables() {
			tr.checkCounts(f, slot, table)
			if f.action == moves {
				tr.checkMoved(table)
			} else if f.action == archives && whole {
				tr.checkArchived(f, table)
			}
		}
		if f.expires {
			tr.checkExpired(f)
		}
	}
	if whole {
		tr.checkUndone()
	}
	tr.checkNothingIsLeft()
	if tr.cluster != nil {
		tr.checkCluster()
	}
	for _, args := range [][]string{{"archive", "verify"}, {"receipts", "verify"}} {
		if verify := tr.Start(args...); verify.Status() != 0 {
			tr.violation("ebb "+args[0]+" verify fails", []string{fmt.Sprint(verify.Output())})
		}
	}
	tr.work.Add("people erased", int(tr.Int(`SELECT count(*) FROM trial.forgotten`)))
	tr.work.Add("runs", int(tr.Int(`SELECT count(*) FROM ebb.run`)))
	tr.work.Add("switches", int(tr.Int(`SELECT count(*) FROM ebb.rule_run WHERE switched`)))
	tr.work.Add("partitions dropped", int(tr.Int(`SELECT count(*) FROM ebb.rule_run, unnest(notes) note WHERE note LIKE 'dropped partition%'`)))
	tr.work.Add("partitions made ahead", int(tr.Int(`SELECT count(*) FROM pg_class WHERE relkind = 'r' AND relname ~ '^samples_p'`)))
	for _, kind := range []string{"compaction", "conversion"} {
		tr.work.Add(kind+"s", int(tr.Int(`SELECT count(*) FROM ebb.reshape WHERE swapped AND (table_name ~ 'clicks') = $1`, kind == "conversion")))
	}
	if tr.t.Failed() {
		for _, line := range tr.Texts(`SELECT concat_ws(' ', 'run', run, rule, status, deleted, reason, notes) FROM ebb.rule_run ORDER BY run, position`) {
			tr.note(line)
		}
		for _, line := range tr.Texts(`SELECT concat_ws(' ', 'erasure', id, report) FROM ebb.erasure ORDER BY id`) {
			tr.note(line)
		}
	}
	tr.RequireTidyArchive()
}

// spared selects the family's units that a hold may keep. A hold whose command was cut off may be in
// force all the same, so here the ledger's list counts.
func (tr *trial) spared(f family) string {
	conditions := append(tr.Texts(`SELECT condition FROM ebb.hold WHERE restore IS NULL AND released_at IS NULL AND table_name = ANY($1)`, f.tables()), "false")
	return `(SELECT coalesce(parent, id) FROM trial.fate WHERE ` + strings.Join(conditions, " OR ") + `)`
}

func (tr *trial) checkDue(f family) {
	left := fmt.Sprintf(`SELECT id FROM trial.fate WHERE tab = '%s' AND NOT gone AND unit NOT IN %s AND `, f.root, tr.spared(f))
	switch {
	case f.restored:
		tr.none(f.root+": rows were not restored", `SELECT id FROM trial.fate WHERE gone AND tab = '`+f.root+`'`)
	case f.action == redacts:
		tr.none(f.root+": due rows are not redacted", left+`old AND id IN (SELECT id FROM trial.live WHERE note <> 'redacted')`)
	default:
		tr.none(f.root+": due rows are left", left+"old")
		tr.none(f.root+": erased rows are live", left+"forgotten")
	}
}

// removed is "FROM … WHERE …" for the rows that have left a table.
func (f family) removed(table string) string {
	if f.restored { // each old unit went once, came back, and has been held since
		return fmt.Sprintf(`FROM trial.fate WHERE tab = '%s' AND old`, table)
	}
	return fmt.Sprintf(`FROM trial.fate WHERE tab = '%s' AND gone`, table)
}

func (tr *trial) checkCounts(f family, slot int, table string) {
	sum := func(column string) string {
		return fmt.Sprintf(`SELECT sum(%s) FROM ebb.rule_run WHERE rule = '%s'`, column, f.root)
	}
	redactions := `FROM trial.redactions WHERE tab = '` + table + `'`
	if f.redactedFirst {
		tr.checkCount(table, "redacted", redactions, `SELECT sum(deleted[1]) FROM ebb.rule_run WHERE rule = '`+table+`-notes'`)
	}
	switch {
	case f.action == redacts:
		tr.checkCount(table, "redacted", redactions, sum("deleted[1]"))
	case f.unlinks && table == f.child:
		// A writer that waited for the unlink may then have deleted the row. It had no parent by then, and so was its own unit.
		tr.checkCount(table, "unlinked", `FROM trial.record WHERE tab = '`+table+`' AND (id IN (SELECT id FROM trial.live WHERE parent IS NULL)
			OR erased AND id IN (SELECT unit FROM trial.changes))`, sum("unlinked"))
	default:
		tr.checkCount(table, "removed", f.removed(table), fmt.Sprintf(`
			SELECT (%s) + coalesce(sum((entry->'live'->>'deleted')::bigint), 0) FROM ebb.erasure, jsonb_path_query(report, '$.tables[*]') entry
			WHERE entry->>'table' IN ('%[2]s', 'public.%[2]s')`, sum(fmt.Sprintf("deleted[%d]", slot+1)), table))
	}
	if f.restored {
		tr.checkCount(table, "restored", f.removed(table), fmt.Sprintf(`
			SELECT sum((entry->>'restored')::bigint) FROM ebb.restore, jsonb_path_query(outcome, '$.tables[*]') entry
			WHERE entry->>'table' = 'public.%s'`, table))
	}
}

func (tr *trial) checkMoved(table string) {
	const columns = `SELECT id, parent, made, note `
	gone, moved := columns+family{}.removed(table), columns+`FROM cold.`+table
	tr.none(table+": removed rows are not in the target", gone+` EXCEPT ALL `+moved)
	tr.none(table+": the target has rows that match no removal", moved+` EXCEPT ALL `+gone)
	tr.work.Add("rows moved", int(tr.Int(`SELECT count(*) FROM cold.`+table)))
}

func (tr *trial) checkCount(table, verb, rows, ledger string) {
	actual, counted := tr.Int(`SELECT count(*) `+rows), tr.Int(`SELECT coalesce((`+ledger+`), 0)::bigint`)
	tr.work.Add("rows "+verb, int(actual))
	if actual == 0 || actual != counted {
		tr.violation(table+": the count is wrong", []string{fmt.Sprintf("%d rows were %s, and the ledger says %d", actual, verb, counted)})
	}
}

func (tr *trial) checkNothingIsLeft() {
	tr.none("jobs have not ended", `
		SELECT 'run', id, status FROM ebb.run WHERE ended_at IS NULL
		UNION ALL SELECT rule, run, status FROM ebb.rule_run WHERE status IN ('pending', 'running')
		UNION ALL SELECT 'restore', id, status FROM ebb.restore WHERE ended_at IS NULL
		UNION ALL SELECT kind, 0, table_name FROM ebb.reshape WHERE status = 'running'`)
	tables := append(exposedNames(), kept)
	for _, f := range tr.families {
		tables = append(tables, f.tables()...)
	}
	tr.none("twins or detached partitions are left", `
		SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND (relname ~ '^ebb_' OR nspname = 'public' AND NOT relispartition AND relname <> ALL('{`+strings.Join(tables, ",")+`}'))
		UNION ALL SELECT inhrelid::regclass::name FROM pg_inherits WHERE inhdetachpending`)
	tr.none("triggers or their functions are left", `
		SELECT tgname FROM pg_trigger WHERE NOT tgisinternal AND tgname NOT IN ('gate', 'dawdle', 'witness') AND tgrelid::regclass::text !~ '^ebb\.'
		UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^ebb_' OR pronamespace = 'public'::regnamespace`)
	tr.none("checks are left", `SELECT conname, conrelid::regclass FROM pg_constraint WHERE conname ~ '^ebb_' OR NOT convalidated`)
	tr.none("changes are still to be undone", `SELECT kind, rule, run FROM ebb.undo`)
}
