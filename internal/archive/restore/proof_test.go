package restore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestATypeThatWouldChangeAValueKeepsItsUnitOut(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TYPE state AS ENUM ('open', 'canceled');
		CREATE TYPE kind AS ENUM ('plain');
		CREATE DOMAIN small AS int;
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, rate numeric(10,4) DEFAULT 1.5, code varchar(9) DEFAULT 'ab', s state DEFAULT 'open',
			size small DEFAULT 1, seen timestamptz DEFAULT '2020-01-01Z', wider numeric(4,1) DEFAULT 0.5, k kind DEFAULT 'plain');
		INSERT INTO t (id, at) SELECT n, '2020-01-01Z' FROM generate_series(1, 6) n;
		UPDATE t SET rate = 1.2345 WHERE id = 1;
		UPDATE t SET code = 'too long' WHERE id = 2;
		UPDATE t SET s = 'canceled' WHERE id = 3;
		UPDATE t SET size = 99 WHERE id = 4;
		UPDATE t SET seen = '2020-01-01 12:00Z' WHERE id = 5`, archivetest.RulesFor("t"))
	before := p.Dump("t")
	p.Run()
	p.Exec(`
		ALTER TABLE t ALTER rate TYPE numeric(10,2), ALTER code TYPE varchar(2), ALTER seen DROP DEFAULT, ALTER seen TYPE date, ALTER wider TYPE numeric(9,3);
		ALTER TYPE state RENAME VALUE 'canceled' TO 'cancelled';
		ALTER DOMAIN small ADD CHECK (VALUE < 10);
		INSERT INTO t (id, at, seen) VALUES (7, '2020-01-02Z', '2020-01-02')`)
	p.Run()

	require.Equal(t, [3]int64{2, 0, 5}, unitCounts(p.dryRun(allOf("t"))))
	// A dry run that may not insert has no proof to go by, and must ask the types.
	p.Exec(`ALTER DATABASE ` + p.Name + ` SET default_transaction_read_only = on`)
	readOnly := p.dryRun(allOf("t"))
	p.Exec(`BEGIN READ WRITE; ALTER DATABASE ` + p.Name + ` RESET default_transaction_read_only; COMMIT`)
	require.Contains(t, strings.Join(readOnly.Notes, "\n"), "this connection may not insert")
	require.Equal(t, [3]int64{2, 0, 5}, unitCounts(readOnly))

	outcome := p.restore(allOf("t"))
	for unit, column := range map[string]string{"id=1": "rate", "id=2": "code", "id=3": "s", "id=4": "size", "id=5": "seen"} {
		require.Contains(t, reasonsOf(outcome)[unit], `the column "`+column+`"`)
	}
	require.Equal(t, []string{"6", "7"}, p.Sorted(`SELECT id::text FROM t`))

	require.Equal(t, [3]int64{7, 0, 0}, unitCounts(p.restore(Request{Query: search.Query{Rule: "t"}, Into: "beside"})))
	require.Equal(t, before, p.Dump("(SELECT * FROM beside.t WHERE id < 7)"))
	require.Equal(t, "numeric text integer kind", p.Text(`SELECT concat_ws(' ', pg_typeof(rate), pg_typeof(s), pg_typeof(size), pg_typeof(k)) FROM beside.t LIMIT 1`))

	accepted := p.restore(Request{Query: search.Query{Rule: "t"}, AcceptChanges: true})
	require.Equal(t, [3]int64{2, 2, 3}, unitCounts(accepted))
	require.Contains(t, accepted.Notes, `accepted that its type changed the column "rate" of public.t`)
	require.Equal(t, "1.23", p.Text(`SELECT rate::text FROM t WHERE id = 1`))
}

func TestATriggerThatWouldChangeARowKeepsItsUnitOut(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE shop (id int PRIMARY KEY);
		INSERT INTO shop VALUES (1), (2);
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, lines int DEFAULT 1, shop int DEFAULT 1 REFERENCES shop);
		CREATE TABLE line (t int REFERENCES t, note text);
		INSERT INTO t (id, at) SELECT n, '2020-01-01Z' FROM generate_series(0, 6) n;
		UPDATE t SET shop = 2 WHERE id = 6;
		INSERT INTO line SELECT id, 'Note' FROM t`, archivetest.RulesFor("t, children: [{table: line}]"))
	before := p.Dump("(SELECT * FROM t WHERE id < 6)", "(SELECT * FROM line WHERE t < 6)")
	p.Run()
	p.Exec(`
		DELETE FROM shop WHERE id = 2;
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.at := now(); RETURN NEW; END';
		CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION stamp();
		ALTER TABLE t ENABLE ALWAYS TRIGGER stamp;
		CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET lines = lines + 1 WHERE id = NEW.t; RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER tally AFTER INSERT ON line INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.t = 2) EXECUTE FUNCTION tally();
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.t = 4 THEN RETURN NULL; END IF; NEW.note := lower(NEW.note); RETURN NEW; END';
		CREATE TRIGGER tidy BEFORE INSERT ON line FOR EACH ROW WHEN (NEW.t IN (3, 4)) EXECUTE FUNCTION tidy();
		CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE check_violation USING MESSAGE = NEW.note; END$$;
		CREATE TRIGGER tell BEFORE INSERT ON line FOR EACH ROW WHEN (NEW.t = 0) EXECUTE FUNCTION tell()`)

	reasons := reasonsOf(p.restore(allOf("t")))
	for unit, want := range map[string]string{
		"id=1": `a trigger (stamp, tally, tell, tidy) would change the column "at" of public.t`, "id=2": `"lines" of public.t`,
		"id=3": `"note" of public.line`, "id=4": "or drop a row", "id=0": "tell() line 1 at RAISE gave an error that may quote a row",
	} {
		require.Contains(t, reasons[unit], want)
	}
	require.Equal(t, [][]string{{"(5)"}, {"(5,Note)"}}, p.Dump("(SELECT id FROM t)", "line"))

	require.Equal(t, [3]int64{5, 1, 1}, unitCounts(p.restore(Request{Query: search.Query{Rule: "t"}, WithoutTriggers: true})))
	require.Equal(t, before, p.Dump("t", "line"))
	require.Equal(t, []string{"stamp A", "tally O", "tidy O"}, p.Sorted(`SELECT concat(tgname, ' ', tgenabled) FROM pg_trigger WHERE tgname IN ('stamp', 'tally', 'tidy')`))
}

func TestARestoreBringsLargeObjectsBack(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', body oid);
		INSERT INTO t (id, body) VALUES (1, lo_from_bytea(0, '')), (2, lo_from_bytea(0, repeat('long', 300000)::bytea)),
			(3, lo_from_bytea(900003, 'stays')), (4, lo_from_bytea(900004, 'replaced')), (5, NULL);
		INSERT INTO t (id, body) SELECT 6, body FROM t WHERE id = 2`, archivetest.RulesFor("t"))
	const documents = `(SELECT id, body, md5(lo_get(body)) FROM t WHERE id <> 4)`
	before := p.Dump(documents)
	p.Run()
	p.Exec(`SELECT lo_unlink(oid) FROM pg_largeobject_metadata WHERE oid <> 900003; SELECT lo_from_bytea(900004, 'another')`)

	outcome := p.restore(allOf("t"))
	require.Equal(t, [3]int64{5, 0, 1}, unitCounts(outcome))
	require.Contains(t, reasonsOf(outcome)["id=4"], "a large object that has other contents")
	require.Equal(t, before, p.Dump(documents))
	require.Equal(t, "another", p.Text(`SELECT convert_from(lo_get(900004), 'UTF8')`))

	p.Exec(`SELECT lo_unlink(900003)`)
	again := p.restore(allOf("t"))
	require.Equal(t, [3]int64{0, 4, 2}, unitCounts(again))
	require.Contains(t, reasonsOf(again)["id=3"], "a large object that is gone")
}

func TestARestoreBringsBackTextThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	p := siteOn(t, pgtest.NewWith(t, "ENCODING 'SQL_ASCII' LOCALE 'C'"), `
		CREATE DOMAIN words AS text;
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, note words);
		INSERT INTO t VALUES (1, '2020-01-01Z', convert_from('\x636166e9', 'SQL_ASCII')), (2, '2020-01-01Z', 'café')`, archivetest.RulesFor("t"))
	p.Run()
	require.Zero(t, p.Int(`SELECT count(*) FROM t`))
	require.Equal(t, [3]int64{2, 0, 0}, unitCounts(p.restore(allOf("t"))))
	require.Equal(t, [3]int64{0, 2, 0}, unitCounts(p.dryRun(allOf("t"))))
	require.Equal(t, []string{"636166c3a9", "636166e9"}, p.Sorted(`SELECT encode(convert_to(note, 'SQL_ASCII'), 'hex') FROM t`))
}
