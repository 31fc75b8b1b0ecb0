package survey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// asOf is the moment of each test's plan.
var asOf = time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)

func parse(t *testing.T, rules string) (*policy.Policy, []*policy.Rule) {
	t.Helper()
	p, err := policy.Parse("ebb.yaml", []byte("archive: {url: /archive}\nrules:"+rules))
	require.NoError(t, err)
	chosen, err := p.Select(nil)
	require.NoError(t, err)
	return p, chosen
}

func build(t *testing.T, db *pgtest.DB, rules string) []*plan.Rule {
	t.Helper()
	p, chosen := parse(t, rules)
	planned, err := plan.Build(t.Context(), db.Pool, p, chosen, asOf)
	require.NoError(t, err)
	return planned
}

func TestUnitsByWhichNothingIsEverDueAreFound(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (ms bigint, done bigint); INSERT INTO events SELECT 1.7e12, n % 2 * 1.7e9 FROM generate_series(1, 10) n`)
	for keys, want := range map[string]age.Finding{
		"age: ms, age_unit: ms":        {},
		"age: ms, age_unit: s":         {Stops: true, Remedy: "write age_unit: ms"},
		"age: ms, age_unit: ns":        {Stops: true, Remedy: "write age_unit: ms"},
		"age: {sql: ms}, age_unit: us": {Stops: true, Remedy: "write age_unit: ms"},
		"age: done, age_unit: s":       {Remedy: "if these are real ages, write unset_ages: expire"},
	} {
		findings, err := ExamineAges(t.Context(), db.Pool, build(t, db, " [{name: a, table: events, keep: 1d, action: delete, "+keys+"}]")[0])
		require.NoError(t, err)
		got := append(findings, age.Finding{})[0]
		got.Cause = ""
		assert.Equal(t, want, got, keys)
	}
}

func TestDatesWrittenAsNumbersAreFound(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (minute bigint, second numeric, ms bigint); INSERT INTO events VALUES (202603301200, 20260330120059, 202613301200)`)
	examine := func(keys string) []age.Finding {
		findings, err := ExamineAges(t.Context(), db.Pool, build(t, db, " [{name: a, table: events, keep: 1d, action: delete, "+keys+"}]")[0])
		require.NoError(t, err)
		return findings
	}
	for keys, pattern := range map[string]string{
		"age: minute, age_unit: s":  "'YYYYMMDDHH24MI'",
		"age: minute, age_unit: ms": "'YYYYMMDDHH24MI'",
		"age: second, age_unit: ms": "'YYYYMMDDHH24MISS'",
	} {
		findings := examine(keys)
		require.Len(t, findings, 1, keys)
		assert.True(t, findings[0].Stops, keys)
		assert.Contains(t, findings[0].Remedy, pattern, keys)
	}
	assert.Empty(t, examine("age: ms, age_unit: ms"))
	assert.Empty(t, examine(`age: {sql: "to_timestamp(minute::text, 'YYYYMMDDHH24MI')"}`))
}

func TestRuleIsBlockedWhenUnexpectedReferencesKeepMostOldUnits(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE tags (order_id int CONSTRAINT tagged REFERENCES orders, at timestamptz);
		INSERT INTO orders SELECT n, '2001-01-01Z' FROM generate_series(1, 10) n;
		INSERT INTO tags SELECT * FROM orders WHERE id <= 6`)
	backlog := func(before, keys string) Backlog {
		rules := build(t, db, " ["+before+"{name: orders, table: orders, age: at, keep: 1d, action: delete"+keys+"}]")
		backlog, err := BacklogOf(t.Context(), db.Pool, rules[len(rules)-1])
		require.NoError(t, err)
		return backlog
	}
	require.True(t, backlog("", "").Blocked())
	require.Equal(t, []Blocker{{Table: "public.tags", Key: "tagged", Units: 6}}, backlog("", "").Blockers)
	require.False(t, backlog("", ", kept_by: [tags]").Blocked())
	require.False(t, backlog("{name: tags, table: tags, age: at, keep: 1d, action: archive}, ", ", after: tags").Blocked())
	db.Exec("DELETE FROM tags WHERE order_id = 1")
	require.False(t, backlog("", "").Blocked())
}

func TestManyPartitionsAreCountedWithFewLocks(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE events (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE others PARTITION OF events DEFAULT;
		DO $$ BEGIN FOR n IN 1..250 LOOP
			EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)', n, date '2025-08-01' + n, date '2025-08-02' + n);
		END LOOP; END $$;
		INSERT INTO events SELECT n, date '2025-08-01' + n + time '12:00' FROM generate_series(1, 250) n UNION ALL SELECT 0, NULL`)
	rule := build(t, db, " [{name: a, table: events, age: at, keep: 1d, action: delete, unless: id = 7, partitions: drop}]")[0]
	due := db.Int("SELECT count(*) FROM events WHERE at < $1 AND id <> 7", rule.Cutoff)

	tx := db.Begin()
	preview := Preview{Tables: make([]TableDue, 1)}
	require.NoError(t, countPreview(t.Context(), tx, rule, false, &preview))
	require.Equal(t, due, preview.Tables[0].Due)
	require.Equal(t, job.Kept{Unless: 1, NoAge: 1}, preview.Kept)
	require.Equal(t, "2025-08-02", preview.OldestDue.Format(time.DateOnly))
	for limit, want := range map[int64]bool{due - 1: true, due: false} {
		more, err := rule.Under(nil).MoreDueThan(t.Context(), tx, limit)
		require.NoError(t, err)
		require.Equal(t, want, more)
	}
	require.Less(t, db.Int("SELECT count(*) FROM pg_locks WHERE pid = $1", tx.Conn().PgConn().PID()), int64(100))

	backlog, err := BacklogOf(t.Context(), db.Pool, rule)
	require.NoError(t, err)
	require.Equal(t, due, backlog.Units)
}
