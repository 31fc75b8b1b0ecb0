package erase

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/plan"
)

// newApartSite archives the notes, and leaves their items and orders.
func newApartSite(t *testing.T) *site {
	s := newSite(t, screenedSQL+"ALTER TABLE orders ADD placed timestamptz DEFAULT '2020-01-01 01:02:03Z'; UPDATE orders SET placed = placed + id * interval '1s'",
		old("notes", "archive"), deleteWholeOrders)
	s.Run()
	return s
}

const emptyOrders = "DELETE FROM items; DELETE FROM orders"

func TestAWaitingRequestReachesChildrenWhoseParentsAreDeleted(t *testing.T) {
	s := newApartSite(t)
	s.ask("7", inTwoWeeks)
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec(emptyOrders)
	s.shows("notes", "2", "12")
	s.letWeeksPass()
	require.Empty(t, s.serve())
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.notes", "id"), "children were cut off")
}

func TestARuleFirstTellsAWaitingRequestWhoseItsRowsAre(t *testing.T) {
	s := newApartSite(t)
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("UPDATE orders SET person = 3 - person WHERE id > 10")
	require.NotContains(t, s.gaps(), "no copy")
	s.rules += ", " + old("orders", "delete, children: [{table: items}]")
	s.subject(deleteWholeOrders)
	require.Contains(t, s.gaps(), "public.notes is archived by rule notes apart from public.items, which rule orders deletes with no copy")

	chosen, err := s.Policy.Select([]string{"orders"})
	require.NoError(t, err)
	rules, _, err := plan.BuildEach(t.Context(), s.Pool, s.Policy, chosen, time.Now())
	require.NoError(t, err)
	require.NoError(t, s.intake().MarkParents(t.Context(), rules[0]))
	s.Run()
	s.has("SELECT id FROM orders")
	s.shows("notes", "2", "11")
	s.letWeeksPass()
	require.Empty(t, s.serve())
	require.ElementsMatch(t, []string{"2", "11"}, s.Archived("public.notes", "id"))
	require.Contains(t, fmt.Sprint(s.completes("2").Notes), "cannot reach")
}

func TestChildrenOfAHeldParentStayWithItAndGoAfterIt(t *testing.T) {
	s := newApartSite(t)
	s.Hold("case", "orders", "id = 11")
	s.waitsFor("case", "1")
	require.Contains(t, s.carryOn(), "case")
	require.ElementsMatch(t, []string{"2", "11", "12"}, s.Archived("public.notes", "id"))
	s.Release("case")
	s.Exec(emptyOrders)
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.notes", "id"))
}
