package erase

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func (s scene) requireRefused(cause string, ids ...string) {
	_, err := Prepare(s.t.Context(), s.Pool, s.policy, "person", ids)
	require.ErrorContains(s.t, err, cause)
}

func TestIDThatANumberTakesForSomeoneElsesIsRefused(t *testing.T) {
	s := newScene(t, `CREATE TABLE users (code text PRIMARY KEY); CREATE TABLE points (code int); INSERT INTO users VALUES ('07'), ('7'), ('8'), ('9')`,
		"{table: users, by: code, erase: delete}, {table: points, by: code, erase: delete}")
	s.requireRefused("ID number 2 matches two rows of public.users", "8", "07")
	s.erase("08")
	require.Equal(t, "07 7 9", s.Text("SELECT string_agg(code, ' ' ORDER BY code) FROM users"))
	s.erase("07", "7")
	require.Equal(t, "9", s.Text("SELECT string_agg(code, ' ') FROM users"))
}

func TestIDInOtherCapitalsIsRefusedWhereATableWouldMissIt(t *testing.T) {
	s := newScene(t, `
		CREATE EXTENSION citext; CREATE TABLE users (email citext PRIMARY KEY); INSERT INTO users VALUES ('Ann@x.com'), ('bob@x.com');
		CREATE TABLE mails AS SELECT email::text FROM users`,
		"{table: users, by: email, erase: delete}, {table: mails, by: email, erase: delete}")
	s.requireRefused("public.users has ID number 1 in other capitals, and public.mails compares text exactly", "ann@x.com")
	s.erase("ann@x.com", "Ann@x.com")
	require.Equal(t, "bob@x.com", s.Text("SELECT string_agg(email, ' ') FROM mails"))
}
