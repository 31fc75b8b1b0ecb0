package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestChainGoesAsFarAsNothingYoungNeedsIt(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE notes (id int PRIMARY KEY, follows int REFERENCES notes, at timestamptz DEFAULT '2001-01-01Z');
		INSERT INTO notes VALUES (1, NULL), (2, 1), (3, 2), (4, 5), (5, 4), (6, NULL), (7, 6);
		INSERT INTO notes VALUES (8, 2, '2999-01-01Z')`)
	q := build(t, db, " [{name: notes, table: notes, age: at, keep: 1d, action: delete}]")[0].Under(nil)
	find := func(scope Scope) ([]RowID, error) { return q.Find(scope).Rows(t.Context(), db.Pool) }
	scope := q.Whole()
	scope.Where = "id IN (1, 3, 4, 6)"
	asked, err := find(scope)
	require.NoError(t, err)

	untied, err := q.FollowTies(t.Context(), db.Pool, asked, func(rows []RowID) ([]RowID, error) { return find(q.AtRows(rows)) })
	require.NoError(t, err)
	_, places := split(untied.Going)
	require.Equal(t, []string{"3", "4", "5", "6", "7"}, db.Texts("SELECT id FROM notes WHERE ctid = ANY($1::tid[]) ORDER BY id", places))
	require.Equal(t, int64(1), untied.Tied)
}
