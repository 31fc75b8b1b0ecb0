package erase

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

const threadSQL = usersSQL + `
	CREATE TABLE posts (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z');
	CREATE TABLE comments (id int PRIMARY KEY, post int REFERENCES posts, author int REFERENCES users, parent int REFERENCES comments ON DELETE SET NULL);
	INSERT INTO posts VALUES (1); INSERT INTO comments VALUES (1, 1, 2, NULL), (2, 1, 3, 1), (3, 1, 2, NULL);`

func TestWhatAnotherPersonsArchivedRowNeedsStaysUntilItIsUnlinked(t *testing.T) {
	s := newSite(t, threadSQL, old("posts", "archive, children: [{table: comments}]"), "{table: comments, by: author, erase: delete}", deleteUser)
	s.Run()
	s.waitsFor("could not be restored without them", "2")
	require.Equal(t, []string{"1", "2"}, s.Archived("public.comments", "id"))
	s.has("SELECT id FROM users", "1", "2", "3")

	s.subject("{table: comments, by: author, erase: delete, unlink: comments}", deleteUser)
	require.Empty(t, s.carryOn())
	require.Equal(t, []string{"2|true"}, s.Archived("public.comments", "id, parent IS NULL"))
	s.has("SELECT id FROM users", "1", "3")
}

func TestChildrenOfAKeyThatWasUsedAgainStay(t *testing.T) {
	s := newSite(t, ordersAndNotes+"ALTER TABLE notes ADD at timestamptz DEFAULT '2020-01-01Z'", old("notes", "archive")+", "+old("orders", "archive, after: notes"), deleteOrders)
	s.Run()
	s.Exec("INSERT INTO orders VALUES (1, 2, 'the number again', now())")
	s.waitsFor("could be either's", "2")
	require.Equal(t, []string{"1", "3"}, s.Archived("public.notes", "of"))
	s.has("TABLE orders")
}

func TestASubjectHasTheRulesKeys(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE albums (id int PRIMARY KEY, owner int REFERENCES users, public bool, at timestamptz);
		CREATE TABLE photos (id int PRIMARY KEY, album int REFERENCES albums ON DELETE CASCADE, path text);
		CREATE TABLE sizes (photo int REFERENCES photos ON DELETE CASCADE);
		CREATE TABLE covers (id int PRIMARY KEY, album int REFERENCES albums ON DELETE SET NULL);
		CREATE TABLE sessions (who int REFERENCES users, at timestamptz);
		CREATE TABLE chats (id int PRIMARY KEY, members bigint[], at timestamptz);
		CREATE TABLE unwanted (path text);
		INSERT INTO albums VALUES (1, 2, false, now()), (2, 2, true, now()), (3, 3, false, now()), (4, 2, false, '2020-01-01Z');
		INSERT INTO photos SELECT id, id, 'file' || id FROM albums; INSERT INTO sizes SELECT id FROM photos; INSERT INTO covers VALUES (1, 1), (3, 3);
		INSERT INTO sessions VALUES (2, now()), (3, now()), (2, '2020-01-01Z'), (3, '2020-01-01Z');
		INSERT INTO chats VALUES (1, '{3,2,NULL,1,2}', now()), (2, '{3}', now()), (3, '{1,2}', '2020-01-01Z')`,
		old("albums", "archive, cascade: true")+", "+old("sessions", "archive")+", "+old("chats", "archive"),
		"{table: albums, by: owner, where: not public, erase: delete, cascade: true, unlink: covers, children: [{table: photos, tombstone: {table: unwanted, columns: {path: path}}}]}",
		"{table: chats, by: members, erase: remove}", scrubUser+", children: [{table: sessions}]}")
	s.Run()
	s.completes("2")
	s.has("SELECT photo FROM sizes", "2", "3")
	s.has("TABLE covers", "1|", "3|3")
	s.has("TABLE unwanted", "file1", "file4")
	s.has("SELECT who FROM sessions", "3")
	s.has("SELECT members::text FROM chats", "{3,NULL,1}", "{3}")
	s.has("SELECT email FROM users WHERE id = 2", "gone-2")
	require.Equal(t, []string{"3"}, s.Archived("public.sessions", "who"))
	require.Equal(t, []string{"1"}, s.Archived("public.chats", "regexp_replace(members::text, '[^0-9,]', '', 'g')"))
	require.Empty(t, s.Archived("public.sizes", "photo"))
}

func TestTenants(t *testing.T) {
	var sql string
	for _, tenant := range []string{"tenant_a", "tenant_b", "tenant_c"} {
		sql += fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.t (who int, at timestamptz); INSERT INTO %[1]s.t VALUES (1, now()), (2, now()), (3, now());", tenant)
	}
	s := newSite(t, sql, "{name: t, table: t, schemas: tenant_*, age: at, keep: 1d, action: archive}", "{table: tenant_a.t, by: who, erase: delete}")
	require.Contains(t, s.gaps(), "tenant_b.t is another tenant's")
	s.waitsFor("tenant_c.t is another tenant's", "1")
	s.subject("{table: t, schemas: tenant_*, by: who, erase: delete}")
	require.Empty(t, s.carryOn())

	_, err := Prepare(t.Context(), s.Pool, s.Policy, "person", []string{"2"})
	require.ErrorContains(t, err, "erase person.SCHEMA for one tenant")
	_, err = Prepare(t.Context(), s.Pool, s.Policy, "person.tenant_d", []string{"2"})
	require.ErrorContains(t, err, "no schema of this database")
	for name, id := range map[string]string{"person.tenant_b": "2", "person.*": "3"} {
		request, err := Prepare(t.Context(), s.Pool, s.Policy, name, []string{id})
		require.NoError(t, err)
		_, _, err = request.Record(t.Context(), ledger.New(s.Pool), "a test")
		require.NoError(t, err)
	}
	require.Empty(t, s.carryOn())
	s.has("SELECT 'a', who FROM tenant_a.t UNION ALL SELECT 'b', who FROM tenant_b.t UNION ALL SELECT 'c', who FROM tenant_c.t", "a|2", "c|2")
}

func TestAChildThatSomeoneElsesRowSharesIsNamedWithItsRemedy(t *testing.T) {
	const orders = "{table: orders, by: who, erase: delete, children: [{table: swaps, join: {source: id}}, {table: swaps, join: {target: id}}]}"
	s := newSite(t, `CREATE TABLE orders (id int PRIMARY KEY, who int); CREATE TABLE swaps (source int REFERENCES orders, target int REFERENCES orders, who int);
		INSERT INTO orders VALUES (1, 1), (2, 2); INSERT INTO swaps VALUES (1, 2, 1)`, "", orders)
	s.waitsFor("rows of public.swaps also belong to rows of public.orders that stay: give public.swaps an entry", "1")
	s.subject(orders, "{table: swaps, by: who, erase: delete}")
	require.Empty(t, s.carryOn())
	s.has("TABLE orders", "2|2")
}
