package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
