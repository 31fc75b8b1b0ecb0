package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// family is one rule's tables. All tables have the same columns, and no id is used twice.
type family struct {
	root, child string
	action      string
	layout      layout
	// shift is the run that has the rule.
	shift int
	// redactedFirst means that a second rule redacts the rows before they go.
	redactedFirst bool
	// restored families have no writers, and are restored while they are archived.
	restored bool
	// unlinks means that the child's rows stay, and lose their parent.
	unlinks bool
	// expires means that the archive keeps the family's rows for a year.
	expires bool
	// backlog is the due units that each round adds.
	backlog int
	keys    string
}

type layout int

const (
	plain layout = iota
	// byDay has partitions that the application makes, and byID those that ebb makes ahead.
	byDay
	byID
	// converted is plain until ebb partition comes to it.
	converted
)

const shifts = 3

const (
	deletes  = "delete"
	archives = "archive"
	moves    = "move"
	redacts  = "redact"
)

// releasedFamilies counts the families, from the first, whose rules the released binary knows.
const releasedFamilies = 5

func familiesOf(seed uint64) []family {
	return []family{
		{root: "events", action: deletes, shift: 1, backlog: 300, keys: "pace: {batch_rows: 20, rows_per_second: 35}"},
		{root: "orders", child: "items", action: archives, backlog: 160, keys: "pace: {workers: 1, batch_rows: 15, rows_per_second: 50}"},
		{root: "readings", action: []string{archives, deletes}[seed%2], layout: byDay, backlog: 120, keys: "partitions: drop, pace: {batch_rows: 20, rows_per_second: 20}"},
		{root: "jobs", child: "steps", action: deletes, shift: 1, backlog: 300, keys: "switch: {above: 30%}, pace: {batch_rows: 40, rows_per_second: 50}"},
		{root: "invoices", child: "lines", action: archives, restored: true, backlog: 30, keys: "pace: {workers: 1, batch_rows: 15, rows_per_second: 20}"},
		{root: "visits", action: archives, expires: true, backlog: 60, keys: "archive: {keep: 1y}, pace: {workers: 1, batch_rows: 20, rows_per_second: 20}"},
		{root: "tickets", child: "replies", action: moves, backlog: 60, keys: "to: cold, branch: control, pace: {batch_rows: 15, rows_per_second: 35}"},
		{root: "logins", action: redacts, shift: 1, backlog: 60, keys: redaction + ", branch: control, pace: {batch_rows: 10, rows_per_second: 20}"},
		{root: "builds", child: "deployments", action: deletes, shift: 1, unlinks: true, backlog: 60, keys: "unlink: deployments, branch: control, pace: {batch_rows: 10, rows_per_second: 20}"},
		{root: "letters", action: []string{moves, archives}[seed%2], shift: 2, redactedFirst: true, backlog: 80, keys: []string{"to: cold, ", ""}[seed%2] + "pace: {workers: 1, batch_rows: 15, rows_per_second: 25}"},
		{root: "clicks", action: deletes, shift: 2, layout: converted, backlog: 100, keys: "pace: {batch_rows: 15, rows_per_second: 25}"},
		{root: "samples", action: deletes, shift: 2, layout: byID, backlog: 80, keys: "partitions: {drop: true, every: 1000, ahead: 2}, pace: {batch_rows: 15, rows_per_second: 25}"},
	}
}

const redaction = `set: {note: {sql: "'redacted'"}}`

func (tr *trial) familyOf(table string) family {
	return tr.families[slices.IndexFunc(tr.families, func(f family) bool { return f.root == table || f.child == table })]
}

func (f family) rules() []string {
	if f.redactedFirst {
		return []string{f.root, f.root + "-notes"}
	}
	return []string{f.root}
}

// undone is true of the old rows on which a rule has yet to work.
func (f family) undone() string {
	if f.action == redacts {
		return "note <> 'redacted'"
	}
	return "true"
}

func (f family) tables() []string { return strings.Fields(f.root + " " + f.child) }

func (tr *trial) writePolicy() {
	families, text := tr.families[:releasedFamilies], fmt.Sprintf("archive: {url: %q}\n", tr.archiveURL)
	if !tr.released.Load() {
		families, text = tr.families, fmt.Sprintf("archive: {url: %q, grace: 0}\n", tr.archiveURL)
		text += "pace: {rules_at_once: 9}\nsubjects: {customer: [{table: orders, by: id, erase: delete, children: [{table: items}]}]}\n"
	}
	if tr.subscriber != nil && tr.subscriber.keepsHistory {
		text += "replication: {origin: ebb, message: ebb}\n"
	}
	text += "rules:\n"
	for _, f := range families {
		children := ""
		if f.child != "" && !f.unlinks {
			children = "children: [{table: " + f.child + "}], "
		}
		text += fmt.Sprintf("  - {name: %[1]s, table: %[1]s, age: made, keep: %dd, action: %s, %s%s}\n", f.root, tr.keepDays, f.action, children, f.keys)
		if f.redactedFirst {
			text += fmt.Sprintf("  - {name: %[1]s-notes, table: %[1]s, age: made, keep: 25d, action: redact, %s, branch: control, pace: {batch_rows: 15, rows_per_second: 40}}\n", f.root, redaction)
		}
	}
	if !tr.released.Load() {
		for _, e := range exposedTables {
			text += fmt.Sprintf("  - {name: %[1]s, table: %[1]s, age: made, %s, action: %s, pace: {workers: 1, batch_rows: 200, rows_per_second: 600}}\n", e.table, tr.terms, e.action)
		}
		text += fmt.Sprintf("  - {name: %[1]s, table: %[1]s, keep: forever}\n", kept) + tr.conflict
	}
	tr.WritePolicy(text)
}

// The record has the last form that a writer gave each row. It is written by the statement that
// writes the row, so it also settles whether a commit without an answer took place.
const recordSQL = `
	CREATE SCHEMA trial;
	CREATE SEQUENCE trial.ids;
	CREATE TABLE trial.record (tab text, id bigint PRIMARY KEY, parent bigint, made timestamptz, note text, erased boolean);
	CREATE TABLE trial.held (id bigint, parent bigint, note text, hold text, tab text);
	CREATE TABLE trial.changes (tab text, unit bigint, at timestamptz DEFAULT clock_timestamp());
	CREATE TABLE trial.doubtful (unit bigint);
	CREATE TABLE trial.asked (id bigint, at timestamptz DEFAULT clock_timestamp());
	CREATE TABLE trial.widths (tab text, changed_at timestamptz DEFAULT clock_timestamp());
	CREATE TABLE trial.forgotten (id bigint);
	CREATE TABLE trial.referrers (id bigint PRIMARY KEY);
	CREATE TABLE trial.referred (id bigint);`

// These triggers count redactions, and how often one that does harm has fired.
const countersSQL = `
	CREATE TABLE trial.redactions (tab text, id bigint);
	CREATE FUNCTION trial.witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO trial.redactions VALUES (TG_TABLE_NAME, NEW.id); RETURN NULL; END $$;
	CREATE TRIGGER witness AFTER UPDATE ON logins FOR EACH ROW WHEN (NEW.note = 'redacted' AND OLD.note <> 'redacted') EXECUTE FUNCTION trial.witness();
	CREATE TRIGGER witness AFTER UPDATE ON letters FOR EACH ROW WHEN (NEW.note = 'redacted' AND OLD.note <> 'redacted') EXECUTE FUNCTION trial.witness();
	CREATE SEQUENCE trial.firings;
	SELECT nextval('trial.firings');
	CREATE FUNCTION trial.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('trial.firings'); RETURN NULL; END $$;
	CREATE FUNCTION trial.tidy() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM nextval('trial.firings');
		DELETE FROM public.` + kept + ` WHERE id = (SELECT min(id) FROM public.` + kept + `);
		RETURN NULL;
	END $$;`

// recorded adds the record to a write.
func recorded(table, write string) string {
	return fmt.Sprintf(`
		WITH written AS (%s RETURNING *), changed AS (INSERT INTO trial.changes SELECT '%s', coalesce(parent, id) FROM written WHERE %t)
		INSERT INTO trial.record SELECT '%[2]s', id, parent, made, note, %[4]t FROM written
		ON CONFLICT (id) DO UPDATE SET made = excluded.made, note = excluded.note, erased = excluded.erased;`,
		write, table, !strings.HasPrefix(write, "INSERT"), strings.HasPrefix(write, "DELETE"))
}

const columns = `id bigint NOT NULL DEFAULT nextval('trial.ids'), parent bigint, made timestamptz NOT NULL DEFAULT now(),
	note text NOT NULL DEFAULT md5(random()::text)`

func schemaOf(families []family, seed uint64) string {
	sql := recordSQL + exposedSQL()
	for _, f := range families {
		switch f.layout {
		case byDay:
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id, made)) PARTITION BY RANGE (made);
				CREATE TABLE %[1]s_young PARTITION OF %[1]s FOR VALUES FROM ('2024-01-01Z') TO (MAXVALUE);`, f.root, columns)
			if seed%4 == 3 { // a default partition rules out the concurrent detach
				sql += fmt.Sprintf(`CREATE TABLE %[1]s_rest PARTITION OF %[1]s DEFAULT;`, f.root)
			}
		case byID:
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id)) PARTITION BY RANGE (id);
				CREATE TABLE %[1]s_open PARTITION OF %[1]s FOR VALUES FROM (0) TO (MAXVALUE);`, f.root, columns)
		default:
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id)); CREATE INDEX ON %[1]s (made);`, f.root, columns)
		}
		if f.child != "" {
			onDelete := "CASCADE"
			if f.unlinks {
				onDelete = "SET NULL"
			}
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id), FOREIGN KEY (parent) REFERENCES %[3]s ON DELETE %[4]s);
				CREATE INDEX ON %[1]s (parent);`, f.child, columns, f.root, onDelete)
		}
		sql += f.insert("now()", 40)
	}
	return sql + countersSQL
}

// insert adds units with two children each. The age may use n, which counts from 0.
func (f family) insert(made string, units int) string {
	sql := recorded(f.root, fmt.Sprintf(`INSERT INTO %s (made) SELECT %s FROM generate_series(0, %d) n`, f.root, made, units-1))
	if f.child != "" {
		sql += recorded(f.child, fmt.Sprintf(`INSERT INTO %s (parent) SELECT id FROM %s, generate_series(1, 2) WHERE xmin = pg_current_xact_id()::xid`, f.child, f.root))
	}
	return sql
}

// addBacklogs gives three days of due units to each family that has few left.
func (tr *trial) addBacklogs(families []family, round int) {
	for _, f := range families {
		left := tr.Int(fmt.Sprintf(`
			SELECT count(*) FROM %s WHERE made < now() - interval '40 days' AND %s AND id NOT IN (SELECT id FROM trial.held)
				AND id NOT IN (SELECT parent FROM trial.held WHERE parent IS NOT NULL)`, f.root, f.undone()))
		// The brake would hold a rule that found a thousand old rows by surprise.
		if left < int64(f.backlog/2) || f.restored && left < 600 {
			_ = tr.attempt(f.backlogOf(round)) // what a fault spoils, the next round brings
		}
	}
}

func (f family) backlogOf(round int) (sql string) {
	first := time.Date(2020, 1, 1+3*round, 0, 0, 0, 0, time.UTC)
	if f.expires && round%2 == 1 {
		first = time.Now().AddDate(0, 0, -100) // these must stay in the archive
	}
	day := func(n int) string { return first.AddDate(0, 0, n).Format("timestamptz '2006-01-02Z'") }
	for n := 0; f.layout == byDay && n < 3; n++ {
		sql += fmt.Sprintf(`CREATE TABLE %[1]s_%d_%d PARTITION OF %[1]s FOR VALUES FROM (%[4]s) TO (%[5]s);`, f.root, round, n, day(n), day(n+1))
	}
	return sql + f.insert(fmt.Sprintf("%s + n * interval '72 hours' / %d", day(0), f.backlog), f.backlog)
}

// write is one change, mostly to the oldest units, on which ebb is at work.
func (f family) write(random *rand.Rand) string {
	order := "made"
	if random.IntN(4) == 0 {
		order = "made DESC"
	}
	unit := fmt.Sprintf(`FROM %s WHERE note <> 'redacted' AND id NOT IN (SELECT id FROM trial.held) ORDER BY %s OFFSET %d LIMIT 1`, f.root, order, random.IntN(40))
	leaf, row := f.root, "(SELECT id "+unit+")"
	if f.child != "" {
		leaf, row = f.child, fmt.Sprintf(`(SELECT min(id) FROM %s WHERE parent = (SELECT id %s))`, f.child, unit)
	}
	switch n := random.IntN(10); {
	case n == 0:
		return f.insert("(SELECT made "+unit+")", 1)
	case n == 1:
		return recorded(f.root, fmt.Sprintf(`UPDATE %s SET made = now() WHERE id = (SELECT id %s)`, f.root, unit))
	case n == 2:
		return recorded(leaf, fmt.Sprintf(`DELETE FROM %s WHERE id = %s`, leaf, row))
	case n == 3:
		return recorded(f.root, fmt.Sprintf(`UPDATE %s SET note = DEFAULT WHERE id = (SELECT id %s)`, f.root, unit))
	case n < 6 && f.child != "":
		return recorded(f.child, fmt.Sprintf(`INSERT INTO %s (parent) SELECT id %s`, f.child, unit))
	}
	return recorded(leaf, fmt.Sprintf(`UPDATE %s SET note = DEFAULT WHERE id = %s`, leaf, row))
}

// keepWriting is one of the application's connections. A write that fails leaves no record either.
func (tr *trial) keepWriting(ctx context.Context, random *rand.Rand, isolation string) {
	for pause(ctx, 150*time.Millisecond) {
		f := tr.families[random.IntN(len(tr.families))]
		if f.restored {
			continue
		}
		if tr.attempt("SET TRANSACTION ISOLATION LEVEL "+isolation+";"+f.write(random)) == nil {
			tr.work.Add("writes", 1)
		}
	}
}
