package erase

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// These tests change something while a request waits.

const (
	twoOrdersSQL = usersSQL + `CREATE TABLE o (id int PRIMARY KEY, who int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO o VALUES (1, 1), (2, 2);`
	deleteFromO  = "{table: o, by: who, erase: delete}"
)

func TestAWaitingRowIsFoundWhereARuleHasTakenIt(t *testing.T) {
	for table, action := range map[string]string{"cold.o": "move, to: cold", "cold.gone": "delete, tombstone: {table: cold.gone, columns: {who: who}}"} {
		t.Run(table, func(t *testing.T) {
			s := newSite(t, twoOrdersSQL+"CREATE SCHEMA cold; CREATE TABLE cold.o (LIKE o INCLUDING ALL); CREATE TABLE cold.gone (who int)",
				old("o", action), deleteFromO, deleteUser, "{table: "+table+", by: who, erase: delete}")
			s.Hold("case", "o", "id = 1")
			s.waitsFor("hold case", "1")
			s.Release("case")
			s.Run()
			s.has("SELECT who FROM "+table, "1", "2")
			require.Empty(t, s.carryOn())
			s.has("SELECT who FROM "+table, "2")
		})
	}
}

func TestMovedUnitsHoldTogetherWithoutTheirForeignKeys(t *testing.T) {
	s := newSite(t, twoOrdersSQL+"CREATE TABLE pay (of int REFERENCES o, who int); INSERT INTO pay VALUES (1, 1), (2, 3);"+
		"CREATE SCHEMA cold; CREATE TABLE cold.o (LIKE o INCLUDING ALL); CREATE TABLE cold.pay (LIKE pay)",
		old("o", "move, to: cold, children: [{table: pay}]"), "{table: pay, by: who, erase: delete}", deleteFromO,
		"{table: cold.pay, by: who, erase: delete}", "{table: cold.o, by: who, erase: delete}")
	s.Run()
	s.Hold("case", "cold.o", "id = 1")
	s.waitsFor("hold case keeps rows of cold.pay", "1")
	s.waitsFor("rows of cold.pay refer to rows of cold.o", "2")
	s.has("SELECT o.id, pay.who FROM cold.o JOIN cold.pay ON of = id", "1|1", "2|3")
}

func TestARequestStopsIfThePersonGetsAnotherID(t *testing.T) {
	s := newSite(t, usersSQL, "", "{table: users, by: email, erase: delete}")
	s.ask("a@x.test", inTwoWeeks)
	s.ask("b@x.test", inTwoWeeks)
	s.serve()
	s.Exec("UPDATE users SET email = 'new@x.test' WHERE id = 1")
	s.letWeeksPass()
	s.serve()
	s.has(statesSQL, "T-a@x.te|blocked", "T-b@x.te|completed")
}

func TestATenantsNameDoesNotReachAnotherTenantsPeople(t *testing.T) {
	const tenant = "CREATE SCHEMA t_a; CREATE TABLE t_a.users (id int PRIMARY KEY, at timestamptz); INSERT INTO t_a.users VALUES (1, '2020-01-01Z'), (2, now());"
	s := newSite(t, tenant, "{name: users, table: users, schemas: t_*, age: at, keep: 1d, action: archive}", "{table: users, schemas: t_*, by: id, erase: delete}")
	s.Run()
	s.Exec("SELECT ebb.request_erasure('person.t_a', '2', 'early', " + inTwoWeeks + ")")
	s.serve()
	s.Exec("ALTER SCHEMA t_a RENAME TO t_c;" + tenant + "SELECT ebb.request_erasure('person.t_a', '1', 'late')")
	s.letWeeksPass()
	require.Empty(t, s.serve())
	s.has(statesSQL, "early|blocked", "late|completed")
	s.has("SELECT id FROM t_a.users", "2")
	require.Equal(t, []string{"1"}, s.Archived("t_a.users", "id"))

	s.Exec("DROP SCHEMA t_c CASCADE; SELECT ebb.request_erasure('person.t_a', '1')")
	require.Contains(t, s.serve(), "may be another tenant's")
	require.Equal(t, []string{"1"}, s.Archived("t_a.users", "id"))
}

func TestATimeThatOthersHaveTooRecognisesNobody(t *testing.T) {
	s := newSite(t, usersSQL+"UPDATE users SET at = '2022-02-15 09:57:20Z'", "", deleteUser)
	s.ask("1", inTwoWeeks)
	s.serve()
	s.Exec("UPDATE users SET email = 'stranger@x.test', name = 'stranger' WHERE id = 1")
	s.letWeeksPass()
	require.Contains(t, s.serve(), "ebb erasures review")
	s.has("SELECT name FROM users WHERE id = 1", "stranger")
}

func TestAnExportGivesANewcomerNoRowsThatWaitToBeErased(t *testing.T) {
	s := newSite(t, twoOrdersSQL, "", deleteFromO, deleteUser)
	s.Hold("case", "o", "id = 1")
	s.waitsFor("hold case", "1")
	s.Exec("INSERT INTO users VALUES (1, 'new@x.test')")
	_, err := PrepareExport(t.Context(), s.Pool, s.Policy, "person", []string{"1"})
	require.ErrorContains(t, err, "still waits for some of their rows")
	rows, _ := s.export("2")
	require.Len(t, rows, 2)
}

func TestAnExportOmitsAColumnInTombstonesAndUnderItsOldName(t *testing.T) {
	s := newSite(t, usersSQL+"CREATE TABLE gone (who int, said text); INSERT INTO gone VALUES (1, 'name 1');"+
		"CREATE SCHEMA cold; CREATE TABLE cold.users AS SELECT id, name AS former FROM users",
		old("users", "delete, tombstone: {table: gone, columns: {who: id, said: name}}"),
		"{table: users, by: id, erase: delete, omit: [name]}", "{table: gone, by: who, erase: delete}", "{table: cold.users, by: id, erase: delete}")
	rows, _ := s.export("1")
	require.Len(t, rows, 3)
	require.NotContains(t, strings.Join(rows, ""), "name 1")
}

func TestAnOpenRequestLooksAgainAtTheRowsThatAnUndoMovesBack(t *testing.T) {
	s := newSite(t, twoOrdersSQL+"CREATE SCHEMA cold; CREATE TABLE cold.o (LIKE o INCLUDING ALL)", old("o", "move, to: cold"), deleteFromO, deleteUser)
	s.Run()
	s.waitsFor("cold.o", "1")
	s.moveBack()
	require.Contains(t, s.carryOn(), "ebb erasures review")
}

// moveBack does what the undo of a move does.
func (s *site) moveBack() {
	ctx := s.T.Context()
	require.NoError(s.T, pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO o TABLE cold.o; DELETE FROM cold.o")
		return errors.Join(err, ledger.DoubtErasures(ctx, tx, []string{"person"}))
	}))
}

func TestAFinishedRequestLooksAgainAtTheRowsThatAnUndoMovesBack(t *testing.T) {
	s := newSite(t, twoOrdersSQL+"CREATE SCHEMA cold; CREATE TABLE cold.o (LIKE o INCLUDING ALL)", old("o", "move, to: cold"),
		deleteFromO, deleteUser, "{table: cold.o, by: who, erase: retain, reason: tax law}")
	s.Run()
	s.completes("1")
	s.moveBack()
	require.Contains(t, s.carryOn(), "ebb erasures review", "an erased person is back unseen")
}

func TestARequestStopsIfThePersonGetsAnotherIDThatIsTheirKey(t *testing.T) {
	s := newSite(t, usersSQL, "", deleteUser)
	for _, id := range []string{"1", "2", "3"} {
		s.ask(id, inTwoWeeks)
	}
	s.serve()
	s.Exec(`UPDATE users SET id = 77, name = 'renumbered' WHERE id = 1; UPDATE users SET id = 79 WHERE id = 3; INSERT INTO users VALUES (3, 'stranger@x.test');
		DELETE FROM users WHERE id = 2; INSERT INTO users VALUES (78, 'b@x.test', 'a new account', now())`)
	s.letWeeksPass()
	s.serve()
	require.Equal(t, []string{"blocked", "unmatched", "blocked"}, s.Texts("SELECT state FROM ebb.erasure_requests ORDER BY reference"), "a renumbered person is missed")
	s.has("SELECT id FROM users", "3", "77", "78", "79")
}

func TestAnUnchangedOwnRowIsRecognisedByAnAddressWithNoUniqueIndex(t *testing.T) {
	s := newSite(t, twoOrdersSQL+"ALTER TABLE users DROP CONSTRAINT users_email_key; INSERT INTO users VALUES (4, 'c@x.test')", "", deleteFromO, deleteUser)
	for _, id := range []string{"1", "2", "3"} {
		s.ask(id, inTwoWeeks)
	}
	s.serve()
	s.Exec("INSERT INTO o VALUES (11, 1), (12, 2), (13, 3); UPDATE users SET name = 'maybe a stranger' WHERE id = 2")
	s.letWeeksPass()
	require.Contains(t, s.serve(), "ebb erasures review")
	s.has("SELECT id FROM users", "2", "3", "4")
}

func TestAskingAgainErasesWhatATakeOverHasLeftToADecision(t *testing.T) {
	s := newSite(t, twoOrdersSQL, old("o", "archive"), deleteFromO)
	s.runInLapse("1")
	require.Contains(t, s.carryOn(), "ebb erasures review")
	s.completes("1")
	require.Equal(t, []string{"2"}, s.Archived("public.o", "who"))
	require.Empty(t, s.carryOn())
}
