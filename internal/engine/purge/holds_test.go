package purge

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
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

func TestARuleLeavesTheRowsOfAnEarlierOneWhoseConstantIsSpeltOtherwise(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE logs AS SELECT n AS id, n % 2 AS kind, '0a000000-0000-0000-0000-000000000000'::uuid AS owner, timestamptz '2001-01-01Z' AS at FROM generate_series(1, 4) n`)
	ownership := func(first, second string) string {
		p, err := policy.Parse("ebb.yaml", fmt.Appendf(nil, "rules: [{name: k, table: logs, where: %s, keep: forever}, {%stable: logs, where: %s}]", first, oldRows, second))
		require.NoError(t, err)
		rules, err := plan.Build(t.Context(), s.Pool, p, []*policy.Rule{&p.Rules[1]}, time.Now())
		if err != nil {
			return err.Error()
		}
		return s.ids("logs WHERE " + rules[0].Candidates(plan.Scope{}))
	}
	assert.Equal(t, "1 3", ownership("kind = 0", "kind = 1"))
	assert.Equal(t, "1", ownership("id = 3", "kind = 1"))
	assert.Contains(t, ownership("kind=1", "kind = 1"), "could own no row")
	assert.Contains(t, ownership("owner = '0A000000000000000000000000000000'", "owner = '0a000000-0000-0000-0000-000000000000'"), "could own no row")
}
