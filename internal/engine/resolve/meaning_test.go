package resolve

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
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

func TestAHoldIsTriedOnATableOfManyPartitions(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t (n int) PARTITION BY LIST (n);
		DO $$ BEGIN FOR n IN 0..1000 LOOP EXECUTE format('CREATE TABLE t_%s PARTITION OF t FOR VALUES IN (%1$s)', n); END LOOP; END $$;
		INSERT INTO t SELECT generate_series(0, 1000)`)
	require.NoError(t, postgres.Read(t.Context(), db.Pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		tables := catalog.New(tx)
		table, err := tables.Find(t.Context(), "", "t")
		require.NoError(t, err)
		_, err = tx.Exec(t.Context(), Savepoint)
		require.NoError(t, err)
		holds := []ledger.HoldCondition{{Table: table.OID, Alias: "t", Where: "1 / (n - t.n) = 1"}}
		require.NoError(t, TryHolds(t.Context(), tx, tables, holds))
		assert.Contains(t, holds[0].Broken, "fails on a row")
		return nil
	}))
}
