package erase

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

// export returns each row as its table, with "archived" and "partial" where they apply, and its JSON.
func (s *site) export(id string) (rows []string, report ExportReport) {
	s.T.Helper()
	e, err := PrepareExport(s.T.Context(), s.Pool, s.Policy, "person", []string{id})
	require.NoError(s.T, err)
	report, err = e.Read(s.T.Context(), func(row ExportedRow) error {
		values, err := row.Row.MarshalJSON()
		rows = append(rows, row.Table+map[bool]string{true: " archived"}[row.Archived]+map[bool]string{true: " partial"}[row.Partial]+" "+string(values))
		return err
	})
	require.NoError(s.T, err)
	return rows, report
}

func (s *site) exports(id string, want ...string) {
	s.T.Helper()
	rows, report := s.export(id)
	require.ElementsMatch(s.T, want, rows)
	require.Equal(s.T, job.StatusCompleted, report.Status, report.Missing)
	require.EqualValues(s.T, len(want), report.Rows())
}

func TestAnExportShowsOnlyWhatTiesOtherPeoplesRowsToThePerson(t *testing.T) {
	const sql = usersSQL + `
		CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE replies (id int PRIMARY KEY, post int REFERENCES posts, author int REFERENCES users, body text, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE files (id int PRIMARY KEY, reply int REFERENCES replies, name text, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE likes (post int REFERENCES posts, who int REFERENCES users, PRIMARY KEY (post, who));
		CREATE TABLE pins (id int PRIMARY KEY, post int REFERENCES posts ON DELETE SET NULL);
		CREATE TABLE tickets (id int PRIMARY KEY, assignee int, reviewer int, body text, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE chats (id int PRIMARY KEY, members int[], topic text, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO posts VALUES (1, 2), (2, 3); INSERT INTO replies VALUES (1, 1, 2, 'mine'), (2, 1, 3, 'his'), (3, 2, 3, 'his');
		INSERT INTO files VALUES (1, 1, 'mine'), (2, 2, 'his'); INSERT INTO likes VALUES (1, 3); INSERT INTO pins VALUES (1, 1);
		INSERT INTO tickets VALUES (1, 2, 3, 'his'), (2, 2, 2, 'his'); INSERT INTO chats VALUES (1, '{3,2,1}', 'theirs'), (2, '{3}', 'his')`
	entries := []string{
		"{table: posts, by: author, erase: delete, omit: [at], unlink: pins, children: [{table: replies, omit: [at], children: [{table: files, omit: [at]}]}, {table: likes}]}",
		"{table: tickets, by: assignee, erase: redact, set: {assignee: null}}", "{table: tickets, by: reviewer, erase: redact, set: {reviewer: null}}",
		"{table: chats, by: members, erase: remove}", "{table: users, by: id, erase: delete, omit: [at, email]}",
	}
	rest := old("tickets", "archive") + ", " + old("chats", "delete, undo: 7d")
	for name, c := range map[string]struct{ rules, post, reply, file, others string }{
		"live": {},
		"in one unit": {
			old("posts", "archive, unlink: pins, children: [{table: replies, children: [{table: files}]}, {table: likes}]") + ", " + rest,
			" archived", " archived", " archived", " archived",
		},
		"under live parents": {rules: old("files", "archive"), file: " archived"},
		"in two segments":    {rules: old("files", "archive") + ", " + old("replies", "archive, after: files"), reply: " archived", file: " archived"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, sql, c.rules, entries...)
			if c.rules != "" {
				s.Run()
			}
			s.Hold("all", "users", "true")
			s.exports("2", `public.users {"id":2,"name":"name 2"}`, "public.posts"+c.post+` {"id":1,"author":2}`, "public.likes"+c.post+` partial {"post":1}`,
				"public.replies"+c.reply+` {"id":1,"post":1,"author":2,"body":"mine"}`, "public.replies"+c.reply+` partial {"id":2,"post":1}`,
				"public.files"+c.file+` {"id":1,"reply":1,"name":"mine"}`, "public.files"+c.file+` partial {"id":2,"reply":2}`,
				"public.tickets"+c.others+` partial {"id":1,"assignee":2}`, "public.tickets"+c.others+` partial {"id":2,"assignee":2,"reviewer":2}`,
				"public.chats"+c.others+` partial {"id":1,"members":"{2}"}`)
		})
	}
}

func TestAnExportOmitsAColumnThroughRenamesDropsAndFormulas(t *testing.T) {
	entry := func(omit string) string {
		return "{table: logins, by: who, erase: retain, reason: law, omit: [at, " + omit + "]}"
	}
	s := newSite(t, `CREATE TABLE logins (who int, ok bool, secret text, loud text GENERATED ALWAYS AS (upper(secret)) STORED, at timestamptz);
		INSERT INTO logins (who, ok, secret, at) VALUES (1, true, 'a', now()), (1, false, 'b', '2020-01-01Z'), (2, true, 'c', '2020-01-01Z')`,
		old("logins", "archive"), entry("secret"), "{table: logins, by: who, erase: redact, set: {who: null}}")
	s.Run()
	want := []string{`public.logins {"who":1,"ok":true}`, `public.logins archived {"who":1,"ok":false}`}
	s.exports("1", want...)
	s.Exec("ALTER TABLE logins RENAME secret TO hash")
	_, err := PrepareExport(t.Context(), s.Pool, s.Policy, "person", []string{"1"})
	require.ErrorContains(t, err, `"secret"`)
	s.subject(entry("hash"))
	s.exports("1", want...)
	s.Exec("ALTER TABLE logins DROP hash CASCADE")
	s.subject(entry("secret"))
	s.exports("1", want...)
}

func TestAnExportNamesWhatItCannotReadAndReadsNoFileThatIsRuledOut(t *testing.T) {
	s := newSite(t, usersSQL+"CREATE TABLE visits (who int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO visits VALUES (2)",
		old("users", "archive")+", "+old("visits", "move, to: cold"), deleteUser, "{table: visits, by: who, erase: delete}")
	s.Run()
	files, _ := filepath.Glob(s.Path("archive", "public.users", "*", "*"))
	require.NoError(t, os.WriteFile(files[0], []byte("damaged"), 0o600))
	rows, report := s.export("2")
	require.Empty(t, rows)
	require.Equal(t, job.StatusUnfinished, report.Status)
	require.Len(t, report.Missing, 2)
	require.Contains(t, report.Missing[0], filepath.Base(files[0])+" is damaged")
	require.Contains(t, report.Missing[1], "cold.visits may have rows")
	s.exports("4")
}

func TestARowGroupThatItsBloomFilterRulesOutIsNotRead(t *testing.T) {
	s := newSite(t, `CREATE TABLE accounts (id text PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO accounts SELECT md5(n::text) || md5(n || 'a') || md5(n || 'b') || md5(n || 'c') FROM generate_series(1, 5000) n`,
		old("accounts", "archive"), "{table: accounts, by: id, erase: delete, omit: [at]}")
	id := s.Text("SELECT min(id) FROM accounts")
	s.Run()
	s.exports(id, `public.accounts archived {"id":"`+id+`"}`)
	files, _ := filepath.Glob(s.Path("archive", "public.accounts", "*", "*"))
	data, err := os.ReadFile(files[0])
	require.NoError(t, err)
	clear(data[1000:2000])
	require.NoError(t, os.WriteFile(files[0], data, 0o600))
	s.exports("someone else")
	s.completes("someone else")
	_, report := s.export(id)
	require.Len(t, report.Missing, 1)
}

func TestNoSegmentIsPassedOverBecauseItsTableWasJustReplaced(t *testing.T) {
	s := newSite(t, "CREATE TABLE logins (id int, who int, at timestamptz); INSERT INTO logins VALUES (1, 1, '2020-01-01')",
		old("logins", "archive"), "{table: logins, by: who, erase: delete}")
	s.Run()
	e, err := PrepareExport(t.Context(), s.Pool, s.Policy, "person", []string{"1"})
	require.NoError(t, err)
	s.Exec("CREATE TABLE rebuilt (LIKE logins); DROP TABLE logins; ALTER TABLE rebuilt RENAME TO logins")
	report, err := e.Read(t.Context(), func(ExportedRow) error { return nil })
	require.NotEqual(t, job.StatusCompleted, report.Status, "a segment was passed over")
	require.ErrorContains(t, err, "public.logins has just been replaced")
	rows, _ := s.export("1")
	require.Len(t, rows, 1)
}
