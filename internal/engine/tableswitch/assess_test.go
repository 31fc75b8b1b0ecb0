package tableswitch

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestASwitchIsChosenOnlyWhereNothingCouldBeLost(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE SCHEMA ebb_mine; CREATE FUNCTION ebb_mine.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`)
	p, err := policy.Parse("ebb.yaml", []byte("rules: [{name: logs, table: logs, age: at, keep: 1d, action: delete, switch: {above: 60%}}]"))
	require.NoError(t, err)
	for change, why := range map[string]string{
		"": "about 90% of the table is due",
		"UPDATE logs SET at = now() WHERE id <= 50":                                 "which is under 60%",
		"ALTER TABLE logs DROP CONSTRAINT logs_pkey":                                "has no primary key",
		"CREATE VIEW recent AS TABLE logs":                                          "about 90% of the table is due",
		"CREATE TABLE more () INHERITS (logs)":                                      "takes part in inheritance",
		"CREATE PUBLICATION feed FOR TABLE logs":                                    "publication feed has public.logs, and would miss its deletes",
		"CREATE TRIGGER note AFTER DELETE ON logs EXECUTE FUNCTION ebb_mine.note()": "trigger note of public.logs must fire",
		"CREATE TRIGGER note AFTER INSERT ON logs EXECUTE FUNCTION ebb_mine.note()": "about 90% of the table is due",
	} {
		db.Exec(`DROP TABLE IF EXISTS logs CASCADE; CREATE TABLE logs (id int PRIMARY KEY, at timestamptz);
			INSERT INTO logs SELECT n, CASE WHEN n > 10 THEN '2001-01-01Z' ELSE now() END FROM generate_series(1, 100) n;` + change)
		rules, err := plan.Build(t.Context(), db.Pool, p, []*policy.Rule{&p.Rules[0]}, time.Now())
		require.NoError(t, err)
		tx := db.Begin()
		choice, err := Assess(t.Context(), tx, rules[0])
		require.NoError(t, errors.Join(err, tx.Rollback(t.Context())))
		assert.Contains(t, choice.Why, why)
		assert.Equal(t, strings.HasPrefix(why, "about 90%"), choice.Chosen, change)
	}
}

func TestTheSavedCursorNeverPassesAnUncopiedSpan(t *testing.T) {
	t.Parallel()
	heap := newShare(0, 100)
	first := heap.take()
	heap.cut(first, 40)
	second := heap.take()
	require.Equal(t, point.Point(0), heap.cursor(second))
	require.Equal(t, point.Point(40), heap.cursor(first))
	heap.finish(first)
	require.Equal(t, point.Point(100), heap.cursor(second))
	heap.finish(second)
	require.Nil(t, heap.take())
}
