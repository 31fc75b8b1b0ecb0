package erase

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

func (s *site) stillWaiting() int {
	return len(StillWaiting(s.T.Context(), s.Pool, s.Policy, func(ledger.Erasure) bool { return true }))
}

// Persons 1 and 2 wait for their invoices, and person 3 for a hold on an archived mail. Person 3's ID is someone else's by now.
func TestWaitingRequestsAreSparedOnlyWhileNothingHasChanged(t *testing.T) {
	entries := []string{deleteUser, "{table: mails, by: owner, erase: delete}"}
	s := newSite(t, usersSQL+`
		CREATE TABLE invoices (id int PRIMARY KEY, owner int REFERENCES users);
		INSERT INTO invoices VALUES (1, 1), (2, 2);
		CREATE TABLE mails (id int PRIMARY KEY, owner int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO mails VALUES (1, 3), (2, 9);
		CREATE TABLE visits (owner int)`, old("mails", "archive"), entries...)
	s.Run()
	s.Hold("audit", "mails", "true")
	for _, id := range []string{"1", "2", "3"} {
		s.scene().erase(id)
	}
	s.Exec(`INSERT INTO users VALUES (3, 'new@x.test'); INSERT INTO mails VALUES (3, 9), (4, 3)`)
	require.Equal(t, 3, s.stillWaiting())

	for _, c := range []struct {
		what   string
		change func()
		after  int
	}{
		{"a row has other values to be recognised by", func() { s.Exec(`UPDATE users SET email = 'other@x.test' WHERE id = 1`) }, 3},
		{"a new row waits", func() { s.Exec(`INSERT INTO mails VALUES (5, 2), (6, 2)`) }, 3},
		{"a waiting row has gone", func() { s.Exec(`DELETE FROM mails WHERE id = 5`) }, 3},
		{"the reason is another", func() { s.Hold("second", "mails", "true"); s.Release("audit") }, 3},
		{"the subject has a new table", func() { s.subject(append(entries, "{table: visits, by: owner, erase: delete}")...) }, 3},
		{"a new row can go", func() { s.Exec(`INSERT INTO visits VALUES (2)`) }, 3},
		{"an archived row is free", func() { s.Release("second") }, 2},
		{"a live row is free", func() { s.Exec(`DELETE FROM invoices WHERE id = 1`) }, 0},
	} {
		c.change()
		require.Zero(t, s.stillWaiting(), "requests were spared although %s", c.what)
		s.carryOn()
		require.Equal(t, c.after, s.stillWaiting(), "after %s", c.what)
	}
	s.has("SELECT id FROM users", "2", "3")
}
