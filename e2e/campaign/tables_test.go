package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// family is one rule's tables. All tables have the same columns, and no id is used twice.
type family struct {
	root, child string
	archives    bool
	partitioned bool
	// restored families have no writers, and are restored while they are archived.
	restored bool
	// backlog is the due units that each round adds.
	backlog int
	keys    string
}

func familiesOf(seed uint64) []family {
	return []family{
		{root: "events", backlog: 300, keys: "pace: {batch_rows: 20, rows_per_second: 35}"},
		{root: "orders", child: "items", archives: true, backlog: 160, keys: "pace: {workers: 1, batch_rows: 15, rows_per_second: 50}"},
		{root: "readings", archives: seed%2 == 0, partitioned: true, backlog: 120, keys: "partitions: drop, pace: {batch_rows: 20, rows_per_second: 20}"},
		{root: "jobs", child: "steps", backlog: 300, keys: "switch: {above: 30%}, pace: {batch_rows: 40, rows_per_second: 50}"},
		{root: "invoices", child: "lines", archives: true, restored: true, backlog: 30, keys: "pace: {workers: 1, batch_rows: 15, rows_per_second: 20}"},
	}
}

func (f family) tables() []string { return strings.Fields(f.root + " " + f.child) }

func policyOf(families []family) string {
	text := "archive: {url: archive}\nrules:\n"
	for _, f := range families {
		action, children := "delete", ""
		if f.archives {
			action = "archive"
		}
		if f.child != "" {
			children = "children: [{table: " + f.child + "}], "
		}
		text += fmt.Sprintf("  - {name: %[1]s, table: %[1]s, age: made, keep: 30d, action: %s, %s%s}\n", f.root, action, children, f.keys)
	}
	return text
}

// The record has the last form that a writer gave each row. It is written by the statement that
// writes the row, so it also settles whether a commit without an answer took place.
const recordSQL = `
	CREATE SCHEMA trial;
	CREATE SEQUENCE trial.ids;
	CREATE TABLE trial.record (tab text, id bigint PRIMARY KEY, parent bigint, made timestamptz, note text, erased boolean);
	CREATE TABLE trial.held (id bigint);`

// recorded adds the record to a write.
func recorded(table, write string) string {
	return fmt.Sprintf(`
		WITH written AS (%s RETURNING *)
		INSERT INTO trial.record SELECT '%s', id, parent, made, note, %t FROM written
		ON CONFLICT (id) DO UPDATE SET made = excluded.made, note = excluded.note, erased = excluded.erased;`,
		write, table, strings.HasPrefix(write, "DELETE"))
}

func schemaOf(families []family, seed uint64) string {
	const columns = `id bigint NOT NULL DEFAULT nextval('trial.ids'), parent bigint, made timestamptz NOT NULL DEFAULT now(),
		note text NOT NULL DEFAULT md5(random()::text)`
	sql := recordSQL
	for _, f := range families {
		if f.partitioned {
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id, made)) PARTITION BY RANGE (made);
				CREATE TABLE %[1]s_young PARTITION OF %[1]s FOR VALUES FROM ('2024-01-01Z') TO (MAXVALUE);`, f.root, columns)
			if seed%4 == 3 { // a default partition rules out the concurrent detach
				sql += fmt.Sprintf(`CREATE TABLE %[1]s_rest PARTITION OF %[1]s DEFAULT;`, f.root)
			}
		} else {
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id)); CREATE INDEX ON %[1]s (made);`, f.root, columns)
		}
		if f.child != "" {
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, PRIMARY KEY (id), FOREIGN KEY (parent) REFERENCES %[3]s ON DELETE CASCADE);
				CREATE INDEX ON %[1]s (parent);`, f.child, columns, f.root)
		}
		sql += f.insert("now()", 40)
	}
	return sql
}

// insert adds units with two children each. The age may use n, which counts from 0.
func (f family) insert(made string, units int) string {
	sql := recorded(f.root, fmt.Sprintf(`INSERT INTO %s (made) SELECT %s FROM generate_series(0, %d) n`, f.root, made, units-1))
	if f.child != "" {
		sql += recorded(f.child, fmt.Sprintf(`INSERT INTO %s (parent) SELECT id FROM %s, generate_series(1, 2) WHERE xmin = pg_current_xact_id()::xid`, f.child, f.root))
	}
	return sql
}

// backlogOf adds three days of due units to each family.
func backlogOf(families []family, round int) (sql string) {
	day := func(n int) string {
		return time.Date(2020, 1, 1+3*round+n, 0, 0, 0, 0, time.UTC).Format("timestamptz '2006-01-02Z'")
	}
	for _, f := range families {
		for n := 0; f.partitioned && n < 3; n++ {
			sql += fmt.Sprintf(`CREATE TABLE %[1]s_%d_%d PARTITION OF %[1]s FOR VALUES FROM (%[4]s) TO (%[5]s);`, f.root, round, n, day(n), day(n+1))
		}
		sql += f.insert(fmt.Sprintf("%s + n * interval '72 hours' / %d", day(0), f.backlog), f.backlog)
	}
	return sql
}

// write is one change, mostly to the oldest units, on which ebb is at work.
func (f family) write(random *rand.Rand) string {
	order := "made"
	if random.IntN(4) == 0 {
		order = "made DESC"
	}
	unit := fmt.Sprintf(`FROM %s WHERE id NOT IN (TABLE trial.held) ORDER BY %s OFFSET %d LIMIT 1`, f.root, order, random.IntN(40))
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
	for pause(ctx, 200*time.Millisecond) {
		f := tr.families[random.IntN(len(tr.families))]
		if f.restored {
			continue
		}
		// Not ctx: an abandoned statement could still commit while the checker reads.
		if _, err := tr.Pool.Exec(context.Background(), "SET TRANSACTION ISOLATION LEVEL "+isolation+";"+f.write(random)); err == nil {
			tr.work.add("writes", 1)
		}
	}
}
