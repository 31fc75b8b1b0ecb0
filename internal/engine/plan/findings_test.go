package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestNamesThatDependOnTheSearchPathAreFound(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE events (id int, at timestamptz); CREATE TABLE "Cases" (id int); CREATE FUNCTION keeps(int) RETURNS bool RETURN true;
		CREATE SCHEMA mine; CREATE TABLE mine."Cases" (id int); CREATE FUNCTION mine.keeps(int) RETURNS bool RETURN false`)
	for unless, differs := range map[string]string{
		`id IN (SELECT id FROM "Cases")`:            `"Cases" means public."Cases" to this role, and mine."Cases" to`,
		`EXISTS (SELECT 1, 2 FROM events, "Cases")`: `"Cases" means`,
		`KEEPS(id)`: `keeps means public.keeps`,
		`public.keeps(id) OR id IN (TABLE mine."Cases")`:        "",
		`lower('from') = 'x' AND id IN (SELECT id FROM events)`: "",
	} {
		p, _ := parse(t, "\n  - name: a\n    table: events\n    keep: forever\n    unless: |\n      "+unless)
		err := resolve.CheckNames(t.Context(), db.Pool, p, []string{"mine", "public"})
		if differs == "" {
			assert.NoError(t, err, unless)
		} else {
			assert.ErrorContains(t, err, differs, unless)
		}
		assert.NoError(t, resolve.CheckNames(t.Context(), db.Pool, p, nil))
	}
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
		findings, err := build(t, db, " [{name: a, table: events, keep: 1d, action: delete, "+keys+"}]")[0].ExamineAges(t.Context(), db.Pool)
		require.NoError(t, err)
		got := append(findings, age.Finding{})[0]
		got.Cause = ""
		assert.Equal(t, want, got, keys)
	}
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
		backlog, err := rules[len(rules)-1].Backlog(t.Context(), db.Pool)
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
