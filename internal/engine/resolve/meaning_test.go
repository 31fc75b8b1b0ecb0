package resolve

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTablesAreFoundInSubqueriesOnly(t *testing.T) {
	t.Parallel()
	assert.Empty(t, tablesIn(`kind IN (a, b) AND extract(year FROM at) < 2000 AND note = $$ SELECT FROM t $$`))
	assert.Equal(t, []policy.TableName{{Schema: "legal", Name: "Cases"}, {Name: "owners"}, {Name: "last"}},
		tablesIn(`EXISTS (SELECT a, b FROM (ONLY Legal."Cases" c JOIN owners USING (id, n)), last WHERE a IS DISTINCT FROM b ORDER BY a, b)`))
	words, bare := wordsIn(`NOTE = 'it''s kind' || t."Kind"`)
	assert.Equal(t, []string{"note", "Kind"}, words)
	assert.Equal(t, []string{"note"}, bare)
}

func TestConditionThatStillRunsButMeansSomethingElseIsNoticed(t *testing.T) {
	t.Parallel()
	const condition = `customer IN (SELECT customer FROM cases) AND amount > '9'`
	for change, want := range map[string]string{
		`ALTER TABLE cases RENAME customer TO client`:        "customer was a column of cases, and is now one of the outer table",
		`ALTER TABLE orders ALTER amount TYPE text`:          "column amount was a number, and is now text",
		`ALTER TABLE orders ALTER amount TYPE bigint`:        "",
		`ALTER TABLE cases ADD opened date, ADD closed date`: "",
	} {
		db := pgtest.New(t)
		db.Exec(`CREATE TABLE orders (customer int, amount int); CREATE TABLE cases (customer int)`)
		meanings := func() Meanings {
			orders, err := Table(t.Context(), catalog.New(db.Pool), policy.TableName{Name: "orders"})
			require.NoError(t, err)
			found, err := MeaningsOf(t.Context(), db.Pool, orders, condition, true)
			require.NoError(t, err)
			return found
		}
		before := meanings()
		db.Exec(change)
		why, err := meanings().WhyChanged(t.Context(), db.Pool, before)
		require.NoError(t, err)
		assert.Equal(t, want, why, change)
	}
}
