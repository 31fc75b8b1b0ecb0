package erase

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// newApartSite archives the notes, and leaves their items and orders.
func newApartSite(t *testing.T) *site {
	s := newSite(t, screenedSQL+"ALTER TABLE orders ADD placed timestamptz DEFAULT '2020-01-01 01:02:03Z'; UPDATE orders SET placed = placed + id * interval '1s'",
		old("notes", "archive"), deleteWholeOrders)
	s.Run()
	return s
}

const emptyOrders = "DELETE FROM items; DELETE FROM orders"

const askedAboutItems = "rows of public.notes hang on deleted rows of public.items"

func (s *site) decide(d Decision, ids ...string) {
	s.T.Helper()
	d.Subject, d.IDs = "person", ids
	_, err := d.Record(s.T.Context(), ledger.New(s.Pool))
	require.NoError(s.T, err)
}

// asks requires the deleted rows that a review lists.
func (s *site) asks(rows ...string) {
	s.T.Helper()
	undecided, err := ListUndecided(s.T.Context(), ledger.New(s.Pool))
	require.NoError(s.T, err)
	var listed []string
	for _, u := range undecided {
		listed = append(listed, u.Row)
	}
	require.Equal(s.T, rows, listed, "the review lists other rows")
}

// markBefore does what a run does before a rule.
func (s *site) markBefore(rule string) {
	s.T.Helper()
	chosen, err := s.Policy.Select([]string{rule})
	require.NoError(s.T, err)
	rules, _, err := plan.BuildEach(s.T.Context(), s.Pool, s.Policy, chosen, time.Now())
	require.NoError(s.T, err)
	require.NoError(s.T, s.intake().MarkParents(s.T.Context(), rules[0]))
}

func TestChildrenOfADeletedParentWaitUntilSomeoneSaysWhoseItWas(t *testing.T) {
	s := newApartSite(t)
	s.ask("7", inTwoWeeks)
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("UPDATE orders SET person = 2 WHERE id = 11;" + emptyOrders)
	s.shows("notes", "2", "12")
	_, exported := s.export("1")
	require.Contains(t, fmt.Sprint(exported.Missing), askedAboutItems, "an export left rows out unsaid")
	_, exported = s.export("2")
	require.Empty(t, exported.Missing)
	s.letWeeksPass()
	waits := s.serve()
	require.Contains(t, s.Archived("public.notes", "id"), "11", "someone else's row went")
	require.Contains(t, waits, askedAboutItems, "children were cut off")
	s.has("SELECT reference FROM ebb.erasure_requests WHERE ended_at IS NULL", "T-1")
	s.asks("public.items id 1", "public.items id 11")

	s.decide(Decision{Row: "public.items id 11"}, "1")
	require.Contains(t, s.carryOn(), askedAboutItems)
	s.decide(Decision{Theirs: true}, "1")
	s.asks()
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"2", "11", "12"}, s.Archived("public.notes", "id"))
}

func TestChildrenInQuestionAreNeitherRestoredNorLeftToANewParent(t *testing.T) {
	s := newApartSite(t)
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("DELETE FROM items WHERE id = 11")
	s.letWeeksPass()
	require.Contains(t, s.serve(), askedAboutItems)

	filter, err := NewFilter(t.Context(), s.Pool, s.Policy)
	require.NoError(t, err)
	segments, err := filter.archive.segments(t.Context())
	require.NoError(t, err)
	forbidden, err := filter.Forbidden(t.Context(), segments[0])
	require.NoError(t, err)
	require.EqualValues(t, 1, rowSets(forbidden).count(), "a restore would bring rows back")

	s.Exec("INSERT INTO items VALUES (11, 2)")
	s.decide(Decision{Theirs: true}, "1")
	require.Contains(t, s.carryOn(), "another row has that key now", "children were cut off")
	require.Contains(t, s.carryOn(), "another row has that key now")
	s.decide(Decision{Row: "public.items id 11"}, "1")
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"2", "11", "12"}, s.Archived("public.notes", "id"))
}

func TestARunRemembersThatAParentsKeyWasFree(t *testing.T) {
	s := newApartSite(t)
	s.ask("1", inTwoWeeks)
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("DELETE FROM items WHERE id = 11")
	s.markBefore("notes")
	s.Exec("INSERT INTO items VALUES (11, 2)")
	s.markBefore("notes")
	s.letWeeksPass()
	require.Contains(t, s.serve(), "another row has that key now", "the child is left with no question")
	s.asks("public.items id 11")
}

func TestChildrenThatHaveTheIDNeedNoParent(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE logins (id int PRIMARY KEY, who int, at timestamptz);
		INSERT INTO logins VALUES (10, 1, '2020-01-01'), (11, 1, now()), (20, 2, '2020-01-01'), (21, 2, now());
		DELETE FROM users WHERE id < 3`, old("logins", "archive"), "{table: users, by: id, erase: delete, children: [{table: logins, join: {who: id}}]}")
	s.Run()
	exported, _ := s.export("1")
	require.Len(t, exported, 2)
	report := s.completes("1")
	require.Equal(t, []string{"20"}, s.Archived("public.logins", "id"), "children were cut off")
	require.Empty(t, report.Unmatched)
	s.has("SELECT id FROM logins", "21")
}

func TestParentsDoNotExpireWhileARequestNeedsThem(t *testing.T) {
	s := newApartSite(t)
	s.rules += ", " + old("orders", "archive, children: [{table: items}]")
	s.subject(deleteWholeOrders)
	s.Run()
	expire := func() upkeep.Expiry {
		keeper, err := upkeep.NewKeeper(t.Context(), s.Pool, s.Policy)
		require.NoError(t, err)
		day, err := policy.ParsePeriod("1d")
		require.NoError(t, err)
		later := time.Now().AddDate(1, 0, 0) // past the grace
		expiry, err := keeper.Expire(t.Context(), upkeep.Terms{AsOf: later, Rules: []string{"orders"}, Keep: &day, DryRun: true, Needed: NeededSegments(s.Pool, s.Policy)})
		require.NoError(t, err)
		return expiry
	}
	s.ask("7", inTwoWeeks)
	require.Equal(t, 1, expire().Segments)
	s.ask("1", inTwoWeeks)
	require.Contains(t, fmt.Sprint(expire().Notes()), "must first find the children", "the parents expired")
	s.Exec("SELECT ebb.request_erasure('person', 'oops', 'typo')")
	require.Contains(t, fmt.Sprint(expire().Notes()), "it cannot be told")
	s.Exec("SELECT ebb.cancel_erasure(token) FROM ebb.request WHERE reference = 'typo'")
	s.letWeeksPass()
	require.Empty(t, s.serve())
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.notes", "id"))
	require.Equal(t, 1, expire().Segments)
}

func TestAParentThatComesAndGoesBetweenTwoRunsIsKnown(t *testing.T) {
	s := newApartSite(t)
	s.ask("3", inTwoWeeks)
	s.Exec("INSERT INTO orders VALUES (3, 3)")
	require.NoError(t, s.intake().TakeUp(t.Context()))
	s.Exec("INSERT INTO items VALUES (3, 3); INSERT INTO notes VALUES (3, 3)")
	for _, owner := range []string{"3", "2", "3"} {
		s.Exec("UPDATE orders SET person = " + owner + " WHERE id = 3")
		s.markBefore("notes")
	}
	s.Run()
	s.Exec(emptyOrders)
	s.letWeeksPass()
	require.Contains(t, s.serve(), askedAboutItems, "children were cut off")
	s.asks("public.items id 3")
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

	s.markBefore("orders")
	s.Run()
	s.has("SELECT id FROM orders")
	s.shows("notes", "2", "11")
	s.letWeeksPass()
	s.serve()
	s.asks("public.items id 1", "public.items id 12")
	s.decide(Decision{Theirs: true})
	require.Empty(t, s.carryOn())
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
	require.Contains(t, s.carryOn(), askedAboutItems)
	s.decide(Decision{Theirs: true}, "1")
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"2", "12"}, s.Archived("public.notes", "id"))
}

func TestLiveChildrenWithNoKeyGoWithTheirArchivedParent(t *testing.T) {
	s := newSite(t, screenedSQL+"ALTER TABLE items DROP CONSTRAINT items_order_id_fkey", old("orders", "archive"),
		"{table: orders, by: person, erase: delete, children: [{table: items, join: {order_id: id}, children: [{table: notes}]}]}")
	s.Run()
	s.completes("1")
	s.has("SELECT id FROM items", "2", "12")
	s.has("SELECT id FROM notes", "2", "12")
}
