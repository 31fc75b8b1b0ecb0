package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// The rows of notes share one xmin, and lie in a partition that is old as a whole.
const notesSQL = `
	CREATE TYPE mood AS ENUM ('calm');
	CREATE TYPE pair AS (moods mood[]);
	CREATE DOMAIN feeling AS pair;
	CREATE TABLE notes (id int, at timestamptz DEFAULT '2020-01-01Z', felt feeling DEFAULT ROW('{calm}')::pair, note text) PARTITION BY RANGE (at);
	CREATE TABLE old_notes PARTITION OF notes FOR VALUES FROM ('2020-01-01Z') TO ('2020-02-01Z');
	INSERT INTO notes (id, note) SELECT n, 'note ' || n FROM generate_series(1, 10) n;`

// archivedNotes reads what the files have, in the form of liveNotes.
func archivedNotes(p *archivetest.Site) (rows []string) {
	ctx, reader := p.T.Context(), readerOf(p)
	found, err := reader.Survey(ctx)
	require.NoError(p.T, err)
	for _, segment := range found.Segments {
		table := segment.Tables[0]
		file, err := format.OpenChecked(ctx, reader.Store, table)
		require.NoError(p.T, err)
		places, _ := table.Places("id", "felt", "note")
		require.NoError(p.T, file.ScanText(ctx, places, format.AllRows(table.Rows), func(_ int, texts [][]byte) error {
			rows = append(rows, fmt.Sprintf("%s|%s|%s", texts[0], texts[1], texts[2]))
			return nil
		}))
		file.Close()
	}
	return rows
}

const liveNotes = `SELECT concat_ws('|', id, felt, note) FROM notes`

// requireArchivedAsChanged makes a change between Verify and Delete. The archive must end with the rows as they were after it.
func requireArchivedAsChanged(p *archivetest.Site, change func()) {
	var want []string
	p.AfterWrite = sync.OnceFunc(func() {
		change()
		want = p.Texts(liveNotes)
	})
	p.Run()
	require.NotEmpty(p.T, want)
	require.Empty(p.T, p.Texts(liveNotes))
	require.ElementsMatch(p.T, want, archivedNotes(p), "the archive has other rows than were removed")
}

func TestOnlyTheVersionThatWasReadGoes(t *testing.T) {
	t.Parallel()
	const refill = `INSERT INTO notes (id, note) SELECT n, 'other' FROM generate_series(1, 10) n`
	for name, statements := range map[string][]string{
		"an update":           {`UPDATE notes SET note = 'new' WHERE id = 2`},
		"a reused slot":       {`DELETE FROM notes`, `VACUUM (TRUNCATE false) notes`, refill},
		"vacuum full":         {`DELETE FROM notes WHERE id = 1`, `VACUUM FULL notes`},
		"truncate":            {`TRUNCATE notes`, refill},
		"a rewritten column":  {`ALTER TABLE notes ALTER note TYPE text USING upper(note)`},
		"a replaced column":   {`ALTER TABLE notes DROP note, ADD note text DEFAULT 'new'`},
		"a renamed label":     {`ALTER TYPE mood RENAME VALUE 'calm' TO 'still'`},
		"a field in its type": {`ALTER TYPE pair ADD ATTRIBUTE why text`},
	} {
		for _, way := range []string{"", ", partitions: drop"} {
			t.Run(name+way, func(t *testing.T) {
				t.Parallel()
				p := archivetest.New(t, notesSQL, archivetest.RulesFor("notes"+way))
				requireArchivedAsChanged(p, func() {
					for _, statement := range statements {
						p.Exec(statement)
					}
				})
			})
		}
	}
}

func TestAGeneratedColumnIsArchivedByItsLatestFormula(t *testing.T) {
	t.Parallel()
	db, kind := pgtest.New(t), "STORED"
	change := `ALTER TABLE notes DROP note, ADD note text GENERATED ALWAYS AS ((-id)::text) STORED`
	if db.Int(`SELECT current_setting('server_version_num')::int`) >= 180000 {
		kind, change = "VIRTUAL", `ALTER TABLE notes ALTER note SET EXPRESSION AS ((-id)::text)`
	}
	p := archivetest.On(t, db, notesSQL+`ALTER TABLE notes DROP note, ADD note text GENERATED ALWAYS AS (id::text) `+kind, archivetest.RulesFor("notes"))
	requireArchivedAsChanged(p, func() { p.Exec(change) })
}

func TestFreezingAndLockingChangeNoVersion(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, notesSQL, archivetest.RulesFor("notes"))
	requireArchivedAsChanged(p, func() {
		p.Exec(`SELECT FROM notes FOR UPDATE`)
		p.Exec(`VACUUM (FREEZE, ANALYZE) notes`)
	})
	require.Equal(t, []string{"sealed"}, p.Texts(`SELECT state FROM ebb.segment WHERE originals IS NULL`))
}

func TestNoCommitThatASegmentSawCanBeTakenBack(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, map[string]string{"wal_writer_delay": "10s", "bgwriter_delay": "10s", "autovacuum": "off"})
	p, ctx := archivetest.On(t, pgtest.On(t, server), notesSQL, archivetest.RulesFor("notes")), t.Context()

	// Another life of the server may have other transactions under the same IDs.
	requireArchivedAsChanged(p, func() {
		server.Crash()
		require.NoError(t, server.Restart(ctx))
		p.Pool.Reset()
		p.Connect()
	})
	require.ElementsMatch(t, []string{"discarded", "sealed"}, p.Texts(`SELECT state FROM ebb.segment`), "a segment outlived its server")

	lane := &ledger.Lane{RuleRun: ledger.New(p.Pool).RuleRun(p.Int(`SELECT max(id) FROM ebb.run`), "notes")}
	p.Exec(`SET LOCAL synchronous_commit = off; INSERT INTO notes (id) VALUES (11)`)
	committed := p.Text(`SELECT pg_current_wal_insert_lsn()::text`)
	require.NoError(t, postgres.Read(ctx, p.Pool, postgres.NoTimeout, func(tx pgx.Tx) error { return lane.FlushSeen(ctx, tx) }))
	require.Equal(t, "true", p.Text(`SELECT (pg_current_wal_flush_lsn() >= $1::text::pg_lsn)::text`, committed), "a commit that was seen is not on disk")
}

func TestNoRowGoesWithoutARecentVerification(t *testing.T) {
	t.Parallel()
	flip := func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		data[len(data)/4] ^= 1
		return os.WriteFile(path, data, 0o600)
	}
	for name, c := range map[string]struct {
		verifiedAt, want string
		harm             func(path string) error
	}{
		"never verified": {"NULL", "its SHA-256 differs", flip},
		"days ago":       {"now() - interval '3 days'", "its SHA-256 differs", flip},
		"removed":        {"now()", "cannot read the archive", os.Remove},
		"cut short":      {"now()", "it has 9 bytes", func(path string) error { return os.Truncate(path, 9) }},
	} {
		for _, way := range []string{"", ", partitions: drop"} {
			t.Run(name+way, func(t *testing.T) {
				t.Parallel()
				p := archivetest.New(t, notesSQL, archivetest.RulesFor("notes"+way))
				p.AfterWrite = sync.OnceFunc(func() {
					p.Exec(`UPDATE ebb.segment SET verified_at = ` + c.verifiedAt)
					require.NoError(t, c.harm(filepath.Join(p.Path("archive"), p.Text(`SELECT files[2] FROM ebb.segment`))))
				})
				_, err := p.TryRun(time.Time{})
				require.Len(t, p.Texts(liveNotes), 10, "rows went although their file was harmed")
				require.ErrorContains(t, err, c.want)
			})
		}
	}
}

// The files are intact, but they are the encoding of other bytes than the server sent.
func TestACopyThatDiffersFromWhatTheServerSentIsNotVerified(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]string{
		"the rows":          `UPDATE notes SET note = 'other' WHERE id = 3`,
		"the large objects": `SELECT lo_put(900001, 0, 'other')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := archivetest.New(t, notesSQL+`SELECT lo_from_bytea(900001, 'body'); ALTER TABLE notes ADD body oid DEFAULT 900001`, archivetest.RulesFor("notes"))
			var earlier string
			p.AfterWrite = func() {
				if earlier == "" {
					earlier = p.Text(`SELECT originals::text FROM ebb.segment`)
					p.Exec(other)
					p.Exec(`VACUUM FULL notes`)
				} else {
					p.Exec(`UPDATE ebb.segment SET originals = $1::text::bytea, verified_at = NULL WHERE state = 'written'`, earlier)
				}
			}
			_, err := p.TryRun(time.Time{})
			require.ErrorContains(t, err, "it differs from "+name+" that were read", "a wrong copy was verified")
			require.Len(t, p.Texts(liveNotes), 10)
		})
	}
}

func TestOnlyAHeapIsArchived(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, `
		CREATE FUNCTION other_handler(internal) RETURNS table_am_handler LANGUAGE internal AS 'heap_tableam_handler';
		CREATE ACCESS METHOD other TYPE TABLE HANDLER other_handler;
		CREATE TABLE t USING other AS SELECT timestamptz '2020-01-01Z' AS at`, archivetest.RulesFor("t"))
	_, err := p.TryRun(time.Time{})
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM t`), "a row went from a table that is no heap")
	require.ErrorContains(t, err, `has the access method "other"`)
}
