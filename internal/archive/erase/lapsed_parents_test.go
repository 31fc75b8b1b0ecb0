package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// runInLapse runs the rules while an erasure is open, and then has a take-over find that time lost.
func (s *site) runInLapse(ids ...string) {
	s.T.Helper()
	ctx, book := s.T.Context(), ledger.New(s.Pool)
	request, err := Prepare(ctx, s.Pool, s.Policy, "person", ids)
	require.NoError(s.T, err)
	_, _, err = request.Record(ctx, book, "a test")
	require.NoError(s.T, err)
	s.Run()
	require.NoError(s.T, book.ErasureBook.LapseOpenErasures(ctx))
}

// archivedInLapse archives children apart from their parents in such a time.
func archivedInLapse(t *testing.T, entry string, ids ...string) *site {
	s := newSite(t, usersSQL+`CREATE TABLE o (id int PRIMARY KEY, who int); INSERT INTO o VALUES (11, 1), (12, 2), (13, 3);
		CREATE TABLE c (who int, of int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO c SELECT who, id FROM o`, old("c", "archive"), entry)
	s.runInLapse(ids...)
	return s
}

func TestAChildWithTheIDThatWasArchivedInALapseWaitsForAReview(t *testing.T) {
	s := archivedInLapse(t, "{table: users, by: id, erase: delete, children: [{table: c, join: {who: id}}]}", "1")
	_, err := PrepareExport(t.Context(), s.Pool, s.Policy, "person", []string{"1"})
	require.ErrorContains(t, err, "would mix")
	require.Contains(t, s.carryOn(), "ebb erasures review", "an erasure has ended with a child left")
	require.ElementsMatch(t, []string{"1", "2", "3"}, s.Archived("public.c", "who"))
	s.completes("1")
	require.ElementsMatch(t, []string{"2", "3"}, s.Archived("public.c", "who"))
	require.Empty(t, s.carryOn())
}

func TestAChildWithAnErasedKeyThatWasArchivedInALapseWaitsForAReview(t *testing.T) {
	s := archivedInLapse(t, "{table: o, by: who, erase: delete, children: [{table: c, join: {of: id}}]}", "1", "2")
	waits := s.carryOn()
	require.ElementsMatch(t, []string{"11", "12", "13"}, s.Archived("public.c", "of"), "a child that may be a stranger's is gone")
	require.Contains(t, waits, "ebb erasures review")
	for _, answer := range []Decision{{Subject: "person", Row: "public.o id 11", Theirs: true}, {Subject: "person", Row: "public.o id 12"}} {
		answered, err := answer.Record(t.Context(), ledger.New(s.Pool))
		require.NoError(t, err)
		require.Len(t, answered, 1)
		require.Empty(t, answered[0].ID)
	}
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"12", "13"}, s.Archived("public.c", "of"))
}

func TestAChildOfAParentThatStaysWaitsForAReviewToo(t *testing.T) {
	s := archivedInLapse(t, "{table: o, by: who, erase: retain, reason: tax, children: [{table: c, join: {of: id}}]}", "1", "2")
	require.Contains(t, s.carryOn(), "ebb erasures review")
	s.asks("public.o id 11", "public.o id 12")
	require.ElementsMatch(t, []string{"11", "12", "13"}, s.Archived("public.c", "of"))
	s.decide(Decision{Row: "public.o id 12"})
	s.decide(Decision{Theirs: true})
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"12", "13"}, s.Archived("public.c", "of"))
}

func TestAskingAgainDoesNotSettleWhoseAKeyWasInALapse(t *testing.T) {
	s := archivedInLapse(t, "{table: o, by: who, erase: delete, children: [{table: c, join: {of: id}}]}", "1")
	report := s.erase("1")
	require.ElementsMatch(t, []string{"11", "12", "13"}, s.Archived("public.c", "of"), "a new request has gone past the review")
	require.Contains(t, strings.Join(report.Waits, " "), "ebb erasures review")
	s.completes("3")
	s.carryOn()
	s.decide(Decision{}, "1")
	require.Empty(t, s.carryOn())
	require.ElementsMatch(t, []string{"11", "12"}, s.Archived("public.c", "of"))
}
