package erase

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// restoreOf begins a restore. The function reports whether it has had to start over since the last call.
func (s *site) restoreOf(rule string) func() bool {
	ctx, book := s.T.Context(), ledger.New(s.Pool)
	restore, _, err := book.RestoreBook.BeginRestore(ctx, []byte(`{"rule": "`+rule+`"}`), "a test")
	require.NoError(s.T, err)
	entry, err := book.BeginJob(ctx, ledger.RestoreKind, restore.Token, ledger.Origin{Execution: rule}, s.Policy)
	require.NoError(s.T, err)
	var last int64
	return func() bool {
		before := last
		last = s.Int(`SELECT fences[1] FROM ebb.rule_run WHERE run = $1`, entry.Run)
		return last != before
	}
}

func TestAnErasureStartsRestoresOverOnlyWhenItMust(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE orders (id int PRIMARY KEY, owner int);
		INSERT INTO orders VALUES (1, 1);
		CREATE TABLE notes (id int PRIMARY KEY, order_id int);
		CREATE TABLE mails (id int PRIMARY KEY, owner int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO mails VALUES (1, 1), (2, 2)`, old("mails", "archive"),
		deleteUser, "{table: mails, by: owner, erase: delete}", "{table: orders, by: owner, erase: delete, children: [{table: notes, join: {order_id: id}}]}")
	s.Run()
	s.Hold("account", "users", "true")
	s.Hold("audit", "mails", "true")
	mails, other := s.restoreOf("mails"), s.restoreOf("other")
	s.scene().erase("1")
	require.True(t, mails() && other(), "a restore missed a new request")

	s.carryOn()
	mails()
	other()
	require.NotEmpty(t, s.carryOn())
	require.False(t, mails() || other(), "a try that changed nothing started a restore over")

	s.Exec(`INSERT INTO orders VALUES (2, 1)`)
	s.Release("account")
	require.NotEmpty(t, s.carryOn())
	require.True(t, mails() && other(), "a restore missed what an erasure learnt")

	s.Release("audit")
	require.Empty(t, s.carryOn())
	require.True(t, mails(), "a restore missed the swap of its segment")
	require.False(t, other(), "another rule's segment started a restore over")
}
