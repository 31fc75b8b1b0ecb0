package erase

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

const shopSQL = `
	CREATE TABLE customers (id int PRIMARY KEY, email text, seen int DEFAULT 0, made timestamptz);
	CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers);
	INSERT INTO customers SELECT n, chr(96 + n) || '@x.test', 0, CASE WHEN n = 2 THEN timestamptz '2020-01-01 10:17:23.456Z' END FROM generate_series(1, 5) n;
	INSERT INTO orders SELECT id, id FROM customers;
	CREATE SCHEMA backup; CREATE TABLE backup.customers AS TABLE customers; CREATE TABLE backup.orders AS TABLE orders;`

func TestAfterABackupOnlyThoseWhoAreRecognisedAreErasedAgain(t *testing.T) {
	for _, lost := range []bool{false, true} {
		t.Run(fmt.Sprint("the ledger is lost: ", lost), func(t *testing.T) {
			s := newSite(t, shopSQL, "", "{table: orders, by: customer, erase: delete}", "{table: customers, by: id, erase: delete}")
			// Since the backup, 2 and 3 have changed, and 6 has come.
			s.Exec("UPDATE customers SET seen = 1 WHERE id IN (2, 3); INSERT INTO customers VALUES (6, 'first@x.test')")
			s.completes("1", "2", "3", "6")
			s.Exec(`TRUNCATE customers, orders; INSERT INTO customers TABLE backup.customers; INSERT INTO orders TABLE backup.orders;
				INSERT INTO customers VALUES (6, 'stranger@x.test'); INSERT INTO orders VALUES (6, 6)`)
			if lost {
				s.loseLedger()
			}
			require.Contains(t, s.carryOn(), "rows under 2 erased IDs are not recognised")
			s.has("SELECT id FROM customers", "3", "4", "5", "6")
			s.has("SELECT id FROM orders", "3", "4", "5", "6")

			book := ledger.New(s.Pool)
			undecided, err := ListUndecided(t.Context(), book)
			require.NoError(t, err)
			require.Equal(t, []string{"3", "6"}, []string{undecided[0].ID, undecided[1].ID})
			_, err = Decision{Subject: "person", IDs: []string{"4"}}.Record(t.Context(), book)
			require.ErrorContains(t, err, "not an undecided person")
			_, err = Decision{Subject: "person", IDs: []string{"6"}}.Record(t.Context(), book)
			require.NoError(t, err)
			s.completes("3")
			require.Empty(t, s.carryOn())
			s.has("SELECT id FROM orders", "4", "5", "6")
		})
	}
}

func TestAStrangersArchivedRowsStayAfterABackup(t *testing.T) {
	s := newSite(t, "CREATE TABLE events (who int, what text, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO events VALUES (1, 'hers'), (2, 'his')",
		old("events", "archive"), "{table: events, by: who, erase: delete}")
	s.Run()
	s.completes("1")
	s.Exec("INSERT INTO events VALUES (1, 'a stranger''s')")
	s.Run()
	s.Exec("TRUNCATE events; INSERT INTO events VALUES (1, 'more', now())")
	require.Contains(t, s.carryOn(), "1 erased ID")
	require.Equal(t, []string{"a stranger's", "his"}, s.Archived("public.events", "what"))
	s.has("SELECT what FROM events", "more")
}

func TestAnAccountThatWasKeptAndIsUsedAgainIsNotErasedAgain(t *testing.T) {
	s := newSite(t, usersSQL+"UPDATE users SET at = now(); CREATE TABLE sessions (id int PRIMARY KEY, who int REFERENCES users); INSERT INTO sessions VALUES (1, 2)", "",
		scrubUser+", children: [{table: sessions}]}")
	s.completes("2")
	s.Exec("UPDATE users SET name = 'back', email = 'b@x.test' WHERE id = 2; INSERT INTO sessions VALUES (2, 2)")
	s.loseLedger()
	require.Contains(t, s.carryOn(), "not recognised")
	s.has("SELECT name FROM users JOIN sessions ON who = users.id", "back")
}

func TestARewrittenTableAsksNothingWhereNobodyIsBack(t *testing.T) {
	s := newSite(t, usersSQL, "", deleteUser)
	s.completes("2")
	s.Exec("VACUUM FULL users")
	due, err := Due(t.Context(), s.Pool, s.Policy)
	require.NoError(t, err)
	require.Empty(t, due)
	require.Zero(t, s.Int("SELECT count(*) FROM ebb.erased_table WHERE storage NOT LIKE '%:' || pg_relation_filenode('users')"))
}

func TestARequestThatWasCutShortKeepsItsClaimToTheArchiveThroughARewrite(t *testing.T) {
	s := newSite(t, "CREATE TABLE events (who int, what text, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO events VALUES (1, 'hers', DEFAULT), (2, 'his', DEFAULT), (3, 'young', now())",
		old("events", "archive"), "{table: events, by: who, erase: delete}")
	s.Run()
	s.Exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
		CREATE TRIGGER refuse BEFORE DELETE ON events EXECUTE FUNCTION refuse();
		CREATE TRIGGER refuse BEFORE UPDATE OF crossed_at ON ebb.erasure EXECUTE FUNCTION refuse()`)
	_, err := s.scene().try("1", "3")
	require.Error(t, err)
	s.Exec("DROP FUNCTION refuse CASCADE")
	s.Exec("VACUUM FULL events")
	require.Empty(t, s.carryOn())
	require.Equal(t, []string{"his"}, s.Archived("public.events", "what"))
	s.has("SELECT what FROM events")
}
