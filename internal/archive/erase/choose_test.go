package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestNoEntryHidesRowsFromAnother(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE posts (id int PRIMARY KEY, author int, private bool, editor int);
		CREATE TABLE pins (post int PRIMARY KEY REFERENCES posts, owner int);
		INSERT INTO posts VALUES (1, 2, true, NULL), (2, 2, false, NULL), (3, 2, true, NULL), (4, 3, true, NULL), (5, 2, false, 2);
		INSERT INTO pins VALUES (3, 9)`, "",
		"{table: posts, by: author, erase: redact, set: {author: null}}", "{table: posts, by: author, where: private, erase: delete}")
	report := s.scene().erase("2")
	require.Contains(t, report.Waits[0], "rows of public.pins refer to rows of public.posts")
	s.has("SELECT id, author FROM posts", "2|", "3|", "4|3", "5|")
	s.Exec("DELETE FROM pins")
	require.Empty(t, s.carryOn())
	s.has("SELECT id FROM posts", "2", "4", "5")
}

func TestARedactionTakesNoRowFromARetainingEntry(t *testing.T) {
	s := newSite(t, "CREATE TABLE mails (id int PRIMARY KEY, sender int, recipient int); INSERT INTO mails VALUES (1, 2, 2), (2, 3, 2)", "",
		"{table: mails, by: sender, erase: retain, reason: evidence}", "{table: mails, by: sender, erase: redact, set: {sender: null}}", "{table: mails, by: recipient, erase: delete}")
	s.completes("2")
	s.has("TABLE mails", "1||2")
}

func TestATriggerHidesNoRow(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE mails (id int PRIMARY KEY, email text, body text); INSERT INTO mails VALUES (1, 'b@x.test', 'hers'), (2, 'c@x.test', 'his');
		CREATE FUNCTION follow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE mails SET email = new.email WHERE email = old.email; RETURN NULL; END $$;
		CREATE TRIGGER follow AFTER UPDATE ON users FOR EACH ROW EXECUTE FUNCTION follow()`, "",
		strings.Replace(scrubUser, "by: id", "by: email", 1)+"}", "{table: mails, by: email, erase: redact, set: {body: null}}")
	report := s.scene().erase("b@x.test")
	s.has("SELECT id, body FROM mails", "1|", "2|his")
	require.Equal(t, job.StatusCompleted, report.Status)
}

func TestAClearedReferenceFreesThePersonAlsoInADryRun(t *testing.T) {
	s := newSite(t, usersSQL+"CREATE TABLE tasks (id int PRIMARY KEY, owner int REFERENCES users); INSERT INTO tasks VALUES (1, 2), (2, 3)", "",
		deleteUser, "{table: tasks, by: owner, erase: redact, set: {owner: null}}")
	s.completes("2")
	s.has("SELECT id FROM users", "1", "3")
	s.has("TABLE tasks", "1|", "2|3")
}

func TestRowsThatReferToEachOtherGoTogether(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE media (id int PRIMARY KEY, owner int NOT NULL REFERENCES users); INSERT INTO media VALUES (6, 1), (7, 2), (8, 3);
		ALTER TABLE users ADD avatar int REFERENCES media; UPDATE users SET avatar = id + 5;
		CREATE TABLE fans (media int REFERENCES media); INSERT INTO fans VALUES (6)`, "", "{table: media, by: owner, erase: delete}", deleteUser)
	s.completes("2")
	s.waitsFor("rows of public.fans refer to rows of public.media", "1")
	s.has("SELECT id, avatar FROM users", "1|6", "3|8")
	s.has("SELECT id FROM media", "6", "8")
}

func TestTheReasonIsTheRealOne(t *testing.T) {
	s := newSite(t, usersSQL+`
		CREATE TABLE notes (id int PRIMARY KEY, author int REFERENCES users, reply_to int REFERENCES notes); INSERT INTO notes VALUES (1, 2, NULL), (2, 3, 1)`, "",
		"{table: notes, by: author, erase: delete}", deleteUser)
	require.Equal(t, []string{
		"rows of public.notes refer to rows of public.notes and stay: remove them, or have the subject erase them",
		"rows of public.notes refer to rows of public.users and stay for now",
	}, s.erase("2").Waits)
	s.completes("2", "3")
}

func TestOnePersonsTroubleHoldsUpNobodyElse(t *testing.T) {
	s := newSite(t, usersSQL+"UPDATE users SET email = 'gone-2' WHERE id = 3; CREATE TABLE events (who int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO events VALUES (1), (2), (3)",
		old("events", "archive"), scrubUser+"}", "{table: events, by: who, erase: delete}")
	s.Run()
	report, err := s.scene().try("1", "2")
	require.ErrorContains(t, err, "users_email_key")
	require.Equal(t, job.StatusFailed, report.Status)
	s.has("SELECT id, name FROM users", "1|", "2|name 2", "3|name 3")
	require.Equal(t, []string{"3"}, s.Archived("public.events", "who"))
	s.Exec("UPDATE users SET email = 'c@x.test' WHERE id = 3")
	require.Empty(t, s.carryOn())
	s.has("SELECT id FROM users WHERE name IS NULL", "1", "2")
}

func TestDoneSparesNoColumnThatItDoesNotRead(t *testing.T) {
	s := newSite(t, usersSQL+"UPDATE users SET email = '' WHERE id = 2; UPDATE users SET email = '-' WHERE id = 1; UPDATE users SET at = now() WHERE id > 1", old("users", "archive"),
		`{table: users, by: id, erase: redact, set: {name: null, email: {sql: md5(email)}}, done: "email !~ '@'"}`)
	s.Run()
	s.completes("1", "2")
	s.has("SELECT id, name FROM users", "2|", "3|name 3")
	require.Equal(t, []string{"true"}, s.Archived("public.users", "name IS NULL"))
}

func TestAnIDIsFoldedAsByFoldsItsColumn(t *testing.T) {
	s := newSite(t, usersSQL+"UPDATE users SET email = 'Ann@x.test' WHERE id = 2; CREATE TABLE mails (email text); INSERT INTO mails VALUES ('Ann@x.test'), ('ann@x.test'), ('c@x.test')", "",
		"{table: users, by: email, erase: delete}", "{table: mails, by: {sql: lower(email)}, erase: delete}")
	_, err := Prepare(t.Context(), s.Pool, s.Policy, "person", []string{"ann@x.test"})
	require.ErrorContains(t, err, "has ID number 1 in other capitals")
	s.completes("Ann@x.test")
	s.has("TABLE mails", "c@x.test")
}

func TestAHoldOnAPersonDefersAllTheirRows(t *testing.T) {
	s := newSite(t, usersSQL+`CREATE TABLE orders (id int PRIMARY KEY, who int, at timestamptz);
		INSERT INTO orders VALUES (1, 1, now()), (2, 2, now()), (3, 1, '2020-01-01Z'), (4, 2, '2020-01-01Z')`, old("orders", "archive"), "{table: orders, by: who, erase: delete}", deleteUser)
	s.Run()
	s.Hold("lawsuit", "users", "id = 2")
	s.waitsFor("hold lawsuit keeps rows of public.orders", "1", "2")
	s.has("SELECT id FROM orders", "2")
	require.Equal(t, []string{"4"}, s.Archived("public.orders", "id"))
	s.Exec("INSERT INTO orders VALUES (5, 2, now()), (6, 1, now())")
	s.Release("lawsuit")
	require.Empty(t, s.carryOn())
	s.has("SELECT id FROM orders", "6") // the first ID was spent, and the second was still the person's
	require.Empty(t, s.Archived("public.orders", "id"))
}

func TestARequestThatWaitsTakesNoNewAccount(t *testing.T) {
	s := newSite(t, usersSQL+`CREATE TABLE mails (id int PRIMARY KEY, email text, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO mails VALUES (1, 'b@x.test'), (2, 'b@x.test'), (3, 'c@x.test');
		UPDATE mails SET at = now() WHERE id = 2`, old("mails", "archive"), "{table: mails, by: email, erase: delete}", "{table: users, by: email, erase: delete}")
	s.Run()
	s.Hold("audit", "mails", "id < 3")
	s.waitsFor("hold audit keeps archived rows", "b@x.test")
	s.Exec("INSERT INTO users VALUES (2, 'b@x.test'); INSERT INTO mails VALUES (4, 'b@x.test', now()), (5, 'b@x.test', '2020-01-01Z')")
	require.Contains(t, s.carryOn(), "hold audit keeps rows of public.mails")
	s.Release("audit")
	s.Exec("UPDATE mails SET at = '2020-01-01Z' WHERE id = 2")
	s.Run()
	require.Empty(t, s.carryOn())
	s.has("SELECT id FROM users", "1", "2", "3")
	s.has("SELECT id FROM mails", "4")
	require.Equal(t, []string{"3", "5"}, s.Archived("public.mails", "id"))
}

func TestANewAccountsRowsStayInATableWithNoKey(t *testing.T) {
	s := newSite(t, usersSQL+"CREATE TABLE mails (n int, email text); INSERT INTO mails VALUES (1, 'b@x.test')", "",
		"{table: mails, by: email, erase: delete}", "{table: users, by: email, erase: delete}")
	s.Hold("audit", "mails", "n = 1")
	s.waitsFor("hold audit", "b@x.test")
	s.Exec("INSERT INTO users VALUES (2, 'b@x.test'); INSERT INTO mails VALUES (2, 'b@x.test')")
	s.Release("audit")
	s.carryOn()
	require.Equal(t, []string{"1", "2"}, s.Sorted("SELECT n FROM mails"), "a stranger was erased")
	require.Contains(t, s.carryOn(), "an erased ID has a new account")
	s.decide(Decision{}, "b@x.test")
	require.Empty(t, s.carryOn())
	s.has("SELECT n FROM mails", "1", "2")
}

func TestAskingAgainErasesTheNewAccountToo(t *testing.T) {
	s := newSite(t, usersSQL+"CREATE TABLE mails (email text, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO mails VALUES ('b@x.test')", old("mails", "archive"),
		"{table: mails, by: email, erase: delete}", "{table: users, by: email, erase: delete}")
	s.Run()
	s.Hold("audit", "mails", "true")
	first := s.erase("b@x.test").Erasure
	require.Equal(t, first, s.scene().erase("b@x.test").Erasure)
	s.Exec("INSERT INTO users VALUES (4, 'b@x.test')")
	require.NotEqual(t, first, s.erase("b@x.test").Erasure)
	s.has("SELECT id FROM users", "1", "3")
}
