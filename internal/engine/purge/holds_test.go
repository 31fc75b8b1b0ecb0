package purge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
)

func TestHoldsOnOneColumnBecomeAListAndKeepTheirRows(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE logs AS SELECT n::int2 AS id, 'it''s = ' || n AS "a = b", 16777216::float4 AS size, timestamptz '2001-01-01Z' AS at FROM generate_series(1, 9) n;
		UPDATE logs SET "a = b" = NULL WHERE id = 9`)
	logs, err := catalog.New(s.Pool).Find(t.Context(), "", "logs")
	require.NoError(t, err)
	for _, where := range []string{
		"id = 1", "id=2", "id = 99999999999", "logs.id = 3", `"a = b" = 'it''s = 4'`, `"a = b" = 'it''s = 5'`, "id = 6 OR id = 7", "size = 16777217", "size = 1",
	} {
		require.NoError(t, ledger.New(s.Pool).HoldBook.AddHold(t.Context(), logs.Relation, ledger.Hold{Name: where, Where: where}, ledger.HoldMeaning{}, func() {}))
	}
	rule := "{" + oldRows + "table: logs}"
	assert.Contains(t, s.preview(rule).SQL, `"a = b" IN ('it''s = 4', 'it''s = 5')`)
	s.run(rule)
	assert.Equal(t, "1 2 3 4 5 6 7", s.ids("logs"))
}
