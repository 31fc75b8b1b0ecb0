package housekeeping_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// agedItems gives ordersSQL's items an age, by which the first 100 and the last 100 are due.
const agedItems = `ALTER TABLE items ADD at timestamptz; UPDATE items SET at = aged(id NOT BETWEEN 101 AND 500);`

func TestPlanFollowsAfterAndCountsNoRowTwice(t *testing.T) {
	t.Parallel()
	const customers = `
		CREATE TABLE customers (id int PRIMARY KEY, at timestamptz); INSERT INTO customers SELECT id, aged(true) FROM orders;
		ALTER TABLE orders ADD FOREIGN KEY (id) REFERENCES customers;`
	for name, rules := range map[string][]string{
		"each frees the next":      {rule("customers", "after: [orders]"), rule("orders", "after: [items]", "action: archive"), rule("items")},
		"in the order of a branch": {rule("items"), rule("orders"), rule("customers")},
		"a child goes first":       {rule("items"), rule("orders", withItems), rule("customers", "after: [orders]", "branch: control")},
		"a child goes last":        {rule("orders", withItems), rule("items")},
		"an archived child first":  {rule("items", "action: archive"), rule("orders", withItems, "after: [items]")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, deletes, ordersSQL+agedItems+customers, rules...)
			for _, preview := range s.Plan().Rules {
				require.Empty(t, preview.Bound, preview.Rule)
				require.Positive(t, preview.Tables[0].Due, preview.Rule)
			}
			s.requirePlanned()
		})
	}
}

func TestPlanSaysWhereItCanOnlyGiveABound(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+agedItems,
		rule("items", "branch: control"), rule("orders"), rule("events", "unless: id IN (SELECT id FROM items)"))
	rules := s.Plan().Rules
	require.Equal(t, []string{"", "at least", "about"}, []string{rules[0].Bound, rules[1].Bound, rules[2].Bound})
	require.Contains(t, s.Ebb(0, "plan").Stdout, "at least 0")
}

func TestMaxRowsBindsRowsThatComeDueDuringTheRun(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+`CREATE TABLE spared AS SELECT generate_series(171, 200) AS id`,
			rule("events", "pace: {workers: 1, batch_rows: 10}", "unless: id IN (TABLE spared)", "max_rows: 180"))
		gate := s.gateAtRow("events", 1)
		run := s.StartRun()
		gate.Await()
		s.Exec("DELETE FROM spared")
		gate.Open()
		require.Contains(t, ruleOf(t, s.finish(run, 1), "events").Reason, "max_rows (180)")
		require.GreaterOrEqual(t, s.Int("SELECT count(*) FROM events"), int64(120))
		s.requireRemoved("events", "id NOT IN (SELECT id FROM public.events)")
	})
}
