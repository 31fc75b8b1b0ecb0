package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/draft"
	"github.com/ebb/ebb/internal/policy"
)

const (
	// wastePerLargeRow scales the least waste that is worth a finding: 10 MB for 100,000 rows.
	wastePerLargeRow = 100
	// oldTransactions is the age that counts where a role may not see when a snapshot was taken.
	oldTransactions = 1_000_000
)

func init() {
	checks = append(checks, Check{"bloat", bloat}, Check{"old-snapshot", vacuumBlockers}, Check{"no-rule", unruledTables})
}

// bloatSQL sets each table and B-tree against what its rows would take, by the planner's statistics.
// A row has 28 bytes of overhead in a table and 12 in an index, and may lose 4 to alignment.
const bloatSQL = `
WITH sized AS (
	SELECT format('%I.%I', n.nspname, c.relname) AS name, c.relkind = 'i' AS is_index, pg_relation_size(c.oid) AS bytes, t.reltuples::bigint AS rows,
		t.reltuples * (CASE c.relkind WHEN 'i' THEN 16 ELSE 32 END + columns.width) * 100
			/ coalesce((SELECT option_value::int FROM pg_options_to_table(c.reloptions) WHERE option_name = 'fillfactor'), 90) AS needed
	FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace,
		LATERAL (SELECT t.oid, NULL::int2[] UNION ALL SELECT indexrelid, indkey::int2[] FROM pg_index WHERE indrelid = t.oid AND indexprs IS NULL) part(oid, keys),
		pg_class c,
		LATERAL (SELECT coalesce(sum(s.avg_width * (1 - s.null_frac)), 0) AS width, bool_and(s.attname IS NOT NULL) AS known FROM pg_attribute a
			LEFT JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname, s.inherited) = (n.nspname, t.relname, a.attname, false)
			WHERE a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped AND (part.keys IS NULL OR a.attnum = ANY(part.keys))) columns
	WHERE t.oid = ANY($1::oid[]) AND c.oid = part.oid AND (t.reltuples = 0 OR t.reltuples > 0 AND columns.known)
		AND pg_stat_get_live_tuples(t.oid) <= 1.5 * t.reltuples -- or else the statistics are stale
		AND (c.relkind = 'r' OR c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree'))
)
SELECT name, is_index, rows, bytes, needed::bigint FROM sized WHERE bytes > 3 * needed AND bytes - needed > $2::bigint ORDER BY bytes DESC`

func bloat(ctx context.Context, e *Exam) (findings []Finding, err error) {
	var leaves []uint32
	whole := map[string]bool{} // tables that neither have partitions nor are one
	for _, rule := range e.Rules {
		for _, table := range rule.Tables {
			whole[table.Display] = len(table.Members) == 1 && len(table.Ancestors) == 0
			for _, leaf := range table.Leaves() {
				leaves = append(leaves, leaf.OID)
			}
		}
	}
	err = e.read(ctx, func(tx pgx.Tx) error {
		bloated, err := query[struct {
			Name                string
			IsIndex             bool
			Rows, Bytes, Needed int64
		}](ctx, tx, bloatSQL, leaves, e.LargeRows*wastePerLargeRow)
		for _, b := range bloated {
			finding := Finding{
				Severity: Advice, Subject: b.Name, Summary: "the table is mostly empty space, which new rows will reuse but the disk does not get back",
				Evidence: fmt.Sprintf("it takes %s, and its %s about %s", human.Size(b.Bytes), human.CountedWith(b.Rows, "row needs", "rows need"), human.Size(b.Needed)),
				Remedy:   fmt.Sprintf("VACUUM FULL %s; -- locks the table meanwhile, which pg_repack does not", b.Name),
			}
			if whole[b.Name] {
				finding.Remedy = "ebb compact " + shellWord(b.Name)
			}
			if b.IsIndex {
				finding.Summary, finding.Remedy = "the index is mostly empty space", fmt.Sprintf("REINDEX INDEX CONCURRENTLY %s;", b.Name)
			}
			findings = append(findings, finding)
		}
		return err
	})
	return findings, err
}

// blockersSQL leaves out the text of queries, which may hold anything. A logical slot holds back only the catalog's rows.
const blockersSQL = `
SELECT format('session %s', pid),
	concat_ws(', ', 'role ' || usename, 'application ' || nullif(application_name, ''), state, 'since ' || date_trunc('second', xact_start),
		greatest(age(backend_xmin), age(backend_xid)) || ' transactions old'),
	format('SELECT pg_terminate_backend(%s);', pid)
FROM pg_stat_activity
WHERE (datname = current_database() OR backend_type = 'walsender' AND datname IS NULL) AND pid <> pg_backend_pid()
	AND backend_type IS DISTINCT FROM 'autovacuum worker' AND coalesce(backend_xmin, backend_xid) IS NOT NULL
	AND coalesce(xact_start < now() - $1::interval, greatest(age(backend_xmin), age(backend_xid)) > $2)
UNION ALL
SELECT format('prepared transaction %s', gid), 'prepared at ' || date_trunc('second', prepared),
	format('COMMIT PREPARED %L; -- or ROLLBACK PREPARED, as its coordinator decided', gid)
FROM pg_prepared_xacts WHERE database = current_database() AND prepared < now() - $1::interval
UNION ALL
SELECT format('slot %s', slot_name),
	format('it is %s, and %s transactions old', CASE WHEN active THEN 'in use' ELSE 'not in use' END, age(xmin)),
	format('SELECT pg_drop_replication_slot(%L); -- unless its consumer can catch up', slot_name)
FROM pg_replication_slots
WHERE xmin IS NOT NULL AND (NOT active OR age(xmin) > $2)`

func vacuumBlockers(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	blockers, err := query[struct{ Subject, Evidence, Remedy string }](ctx, e.Pool, blockersSQL, e.OldSnapshot, oldTransactions)
	for _, b := range blockers {
		findings = append(findings, Finding{
			Severity: Advice, Subject: b.Subject, Summary: "it keeps VACUUM from freeing removed rows", Evidence: b.Evidence, Remedy: b.Remedy,
		})
	}
	return findings, err
}

func unruledTables(ctx context.Context, e *Exam) (findings []Finding, err error) {
	err = e.read(ctx, func(tx pgx.Tx) error {
		var names []policy.TableName
		var addChildren func([]policy.Child)
		addChildren = func(children []policy.Child) {
			for _, child := range children {
				names = append(names, child.Table)
				addChildren(child.Children)
			}
		}
		for _, rule := range e.Policy.Rules {
			if !rule.Redacts() {
				names = append(names, rule.Table)
			}
			addChildren(rule.Children)
		}
		known, ruled := catalog.New(tx), map[uint32]bool{}
		for _, rule := range e.Rules {
			for _, child := range rule.Tables[1:] {
				ruled[child.OID] = true // a cascade's children are not in the file
			}
		}
		for _, name := range names {
			table, err := known.Find(ctx, name.Schema, name.Name)
			if errors.Is(err, catalog.ErrNotFound) {
				continue // the check for broken rules tells of it
			}
			if err != nil {
				return err
			}
			ruled[table.OID] = true
		}
		tables, err := draft.UserTables(ctx, tx)
		for _, t := range tables {
			growing := t.Inserted > 2*t.Deleted && t.Inserted-t.Deleted > t.Rows/100
			if t.Rows >= e.LargeRows && growing && !slices.ContainsFunc(t.Members, func(oid uint32) bool { return ruled[oid] }) {
				findings = append(findings, Finding{
					Severity: Advice, Subject: t.Name, Summary: "it is large and growing, and has no rule",
					Evidence: fmt.Sprintf("it has about %s; the statistics count %s inserted and %s deleted", human.Counted(t.Rows, "row"), human.Count(t.Inserted), human.Count(t.Deleted)),
					Remedy:   "add its rule from ebb init --stdout, with a period, or with keep: forever if it is meant to grow",
				})
			}
		}
		return err
	})
	return findings, err
}
