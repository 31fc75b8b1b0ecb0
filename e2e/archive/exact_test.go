package archive_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// rulesFor archives each table under a rule of its name. More keys may follow the name after a comma.
func rulesFor(tables ...string) string {
	policy := "archive: {url: archive}\nrules:\n"
	for _, table := range tables {
		name, _, _ := strings.Cut(table, ",")
		policy += fmt.Sprintf("  - {name: %s, age: at, keep: 1d, action: archive, table: %s}\n", name, table)
	}
	return policy
}

func reasonsOf(outcome ledger.RestoreOutcome) map[string]string {
	reasons := map[string]string{}
	for _, conflict := range outcome.Examples {
		reasons[conflict.Unit] = conflict.Reason
	}
	return reasons
}

func TestATypeThatWouldChangeAValueKeepsItsUnitOut(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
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
		UPDATE t SET seen = '2020-01-01 12:00Z' WHERE id = 5`, rulesFor("t"))
	before := dump(p, "t")
	p.Run(0)
	p.Exec(`
		ALTER TABLE t ALTER rate TYPE numeric(10,2), ALTER code TYPE varchar(2), ALTER seen DROP DEFAULT, ALTER seen TYPE date, ALTER wider TYPE numeric(9,3);
		ALTER TYPE state RENAME VALUE 'canceled' TO 'cancelled';
		ALTER DOMAIN small ADD CHECK (VALUE < 10);
		INSERT INTO t (id, at, seen) VALUES (7, '2020-01-02Z', '2020-01-02')`)
	p.Run(0)

	require.Equal(t, [3]int64{2, 0, 5}, counts(restore(t, p, "t", "--all", "--dry-run")))
	outcome := ebbtest.Decode[ledger.RestoreOutcome](t, p.Ebb(1, restoreArgs("t", "--all", "--strict")...))
	for unit, column := range map[string]string{"id=1": "rate", "id=2": "code", "id=3": "s", "id=4": "size", "id=5": "seen"} {
		require.Contains(t, reasonsOf(outcome)[unit], `the column "`+column+`"`)
	}
	require.Equal(t, []string{"6", "7"}, p.Sorted(`SELECT id::text FROM t`))

	require.Equal(t, [3]int64{7, 0, 0}, counts(restore(t, p, "t", "--all", "--into", "beside", "--strict")))
	require.Equal(t, before, dump(p, "(SELECT * FROM beside.t WHERE id < 7)"))
	require.Equal(t, "numeric text integer kind", p.Text(`SELECT concat_ws(' ', pg_typeof(rate), pg_typeof(s), pg_typeof(size), pg_typeof(k)) FROM beside.t LIMIT 1`))

	accepted := restore(t, p, "t", "--all", "--accept-changes")
	require.Equal(t, [3]int64{2, 2, 3}, counts(accepted))
	require.Contains(t, accepted.Notes, `accepted that its type changed the column "rate" of public.t`)
	require.Equal(t, "1.23", p.Text(`SELECT rate::text FROM t WHERE id = 1`))
	require.Contains(t, p.Ebb(1, "restore", "--rule", "t", "--match", "id=99", "--dry-run", "--strict").Stderr, "no archived unit matches")
}

func TestATriggerThatWouldChangeARowKeepsItsUnitOut(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE shop (id int PRIMARY KEY);
		INSERT INTO shop VALUES (1), (2);
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, lines int DEFAULT 1, shop int DEFAULT 1 REFERENCES shop);
		CREATE TABLE line (t int REFERENCES t, note text);
		INSERT INTO t (id, at) SELECT n, '2020-01-01Z' FROM generate_series(0, 6) n;
		UPDATE t SET shop = 2 WHERE id = 6;
		INSERT INTO line SELECT id, 'Note' FROM t`, rulesFor("t, children: [{table: line}]"))
	before := dump(p, "(SELECT * FROM t WHERE id < 6)", "(SELECT * FROM line WHERE t < 6)")
	p.Run(0)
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

	reasons := reasonsOf(restore(t, p, "t", "--all"))
	for unit, want := range map[string]string{
		"id=1": `a trigger (stamp, tally, tell, tidy) would change the column "at" of public.t`, "id=2": `"lines" of public.t`,
		"id=3": `"note" of public.line`, "id=4": "or drop a row", "id=0": "tell() line 1 at RAISE gave an error that may quote a row",
	} {
		require.Contains(t, reasons[unit], want)
	}
	require.Equal(t, [][]string{{"(5)"}, {"(5,Note)"}}, dump(p, "(SELECT id FROM t)", "line"))

	require.Equal(t, [3]int64{5, 1, 1}, counts(restore(t, p, "t", "--all", "--without-triggers")))
	require.Equal(t, before, dump(p, "t", "line"))
	require.Equal(t, []string{"stamp A", "tally O", "tidy O"}, p.Sorted(`SELECT concat(tgname, ' ', tgenabled) FROM pg_trigger WHERE tgname IN ('stamp', 'tally', 'tidy')`))
}

func TestAKeyThatWasWidenedOrUsedAgainHidesNoRow(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE widened (id int PRIMARY KEY, at timestamptz, tenant int DEFAULT 1);
		CREATE TABLE grown (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE again (id int PRIMARY KEY, at timestamptz, note text);
		INSERT INTO widened SELECT n, '2020-06-01Z' FROM generate_series(1, 10) n;
		INSERT INTO grown SELECT id, at FROM widened;
		INSERT INTO again SELECT id, at, 'first' FROM widened`, rulesFor("widened", "grown", "again"))
	p.Run(0)
	p.Exec(`
		ALTER TABLE widened DROP CONSTRAINT widened_pkey, ADD PRIMARY KEY (tenant, id);
		ALTER TABLE grown ADD tenant int DEFAULT 1, DROP CONSTRAINT grown_pkey, ADD PRIMARY KEY (tenant, id);
		INSERT INTO widened SELECT n, '2020-06-01Z', 2 FROM generate_series(1, 10) n;
		INSERT INTO grown SELECT id, at + interval '1h', tenant FROM widened;
		INSERT INTO again SELECT id, CASE id WHEN 1 THEN at ELSE '2021-06-01Z' END, 'second' FROM widened`)
	p.Run(0)
	require.Len(t, search(t, p, "widened", "--match", "tenant=1"), 10)
	for _, table := range []string{"widened", "grown"} {
		restore(t, p, table, "--all")
		require.Equal(t, []string{"1 10", "2 10"}, p.Sorted(`SELECT tenant || ' ' || count(*) FROM `+table+` GROUP BY tenant`), table)
	}

	for range 2 {
		restore(t, p, "again", "--all", "--into", "beside")
		require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM beside.again`))
	}
	first := restore(t, p, "again", "--to", "2021-01-01")
	require.Equal(t, [3]int64{10, 0, 1}, counts(first))
	require.Equal(t, []string{"first 9", "second 1"}, p.Sorted(`SELECT note || ' ' || count(*) FROM again GROUP BY note`))

	// A row that came back and left again is still one row, whatever its age has become.
	p.Exec(`UPDATE again SET at = '2022-01-01Z', note = 'edited' WHERE id = 2`)
	p.Ebb(0, "hold", "release", first.Hold)
	p.Run(0)
	require.Equal(t, []string{`"second"`, `"edited"`}, column(search(t, p, "again", "--match", "id=2"), "note"))
}

func TestARestoreFollowsRenames(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, total int NOT NULL DEFAULT 0, a text, b text);
		CREATE TABLE line (t int REFERENCES t);
		INSERT INTO t SELECT n, '2020-01-01Z', 5, 'a', 'b' FROM generate_series(1, 10) n;
		INSERT INTO line SELECT id FROM t`, rulesFor("t, children: [{table: line}]"))
	before := dump(p, "t", "line")
	p.Run(0)
	p.Exec(`
		ALTER TABLE t RENAME total TO amount; ALTER TABLE t RENAME id TO number; ALTER TABLE line RENAME t TO sale;
		ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO b;
		ALTER TABLE t RENAME TO sales`)
	p.WritePolicy(rulesFor("sales, children: [{table: line}]"))
	outcome := restore(t, p, "t", "--all")
	require.Equal(t, before, dump(p, "sales", "line"))
	require.Contains(t, outcome.Notes, `the column "total" of public.t goes to "amount"`)

	p.Ebb(0, "hold", "release", outcome.Hold)
	p.Run(0)
	require.Contains(t, p.Ebb(0, "restore", "--rule", "sales", "--all", "--dry-run").Stdout, "rule t has archived rows of public.t too")
	require.Contains(t, p.Ebb(0, "archive", "search", "--rule", "t").Stderr, "--rule sales chooses them")

	// A table that was made anew has no history to follow.
	p.Exec(`CREATE TABLE rebuilt (LIKE sales INCLUDING ALL); DROP TABLE sales CASCADE; ALTER TABLE rebuilt RENAME amount TO price`)
	dryRun := []string{"restore", "--rule", "sales", "--all", "--dry-run"}
	require.Contains(t, p.Ebb(1, dryRun...).Stderr, "--map public.sales=NAME")
	require.Contains(t, p.Ebb(1, append(dryRun, "--map", "sales=absent")...).Stderr, "sends the rows of public.sales to public.absent")
	require.Contains(t, p.Ebb(1, append(dryRun, "--map", "sales=rebuilt")...).Stderr, "--map amount=price")
	for entry, want := range map[string]string{"amount": "is not old=new", "nope=price": "names no table or column", "amount=nope": "does not have"} {
		require.Contains(t, p.Ebb(2, append(dryRun, "--map", "sales=rebuilt", "--map", entry)...).Stderr, want)
	}
	restore(t, p, "sales", "--all", "--map", "public.sales=rebuilt", "--map", "sales.amount=price")
	require.Equal(t, before, dump(p, "rebuilt", "line"))
}

func TestRowsGoBackToTheirInheritor(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE t_eu (PRIMARY KEY (id)) INHERITS (t);
		CREATE TABLE t_us (PRIMARY KEY (id)) INHERITS (t);
		INSERT INTO t SELECT n, '2020-01-01Z' FROM generate_series(1, 10) n;
		INSERT INTO t_eu TABLE ONLY t;
		INSERT INTO t_us TABLE ONLY t`, rulesFor("t"))
	before := dump(p, "ONLY t", "t_eu", "t_us")
	p.Run(0)
	p.Exec(`ALTER TABLE t_us RENAME TO t_na; INSERT INTO t_eu VALUES (1, '2020-01-01Z')`)
	require.Contains(t, p.Ebb(1, "restore", "--rule", "t", "--all", "--dry-run").Stderr, "--map public.t_us=NAME")
	require.Equal(t, [3]int64{29, 1, 0}, counts(restore(t, p, "t", "--all", "--map", "t_us=t_na")))
	require.Equal(t, before, dump(p, "ONLY t", "t_eu", "t_na"))
	restore(t, p, "t", "--all", "--into", "beside")
	require.EqualValues(t, 30, p.Int(`SELECT count(*) FROM beside.t`))
}

func TestKeysCompareByTheirCollation(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	if db.Int(`SELECT count(*) FROM pg_collation WHERE collprovider = 'i'`) == 0 {
		t.Skip("this server was built without ICU, so no collation of its ignores case")
	}
	p := ebbtest.On(t, db, `
		CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE t (code text COLLATE anycase PRIMARY KEY, at timestamptz);
		CREATE TABLE c (t text COLLATE anycase PRIMARY KEY REFERENCES t);
		INSERT INTO t VALUES ('aa', '2020-01-01Z'), ('bb', '2020-01-01Z');
		INSERT INTO c VALUES ('AA'), ('bb')`, rulesFor("t, children: [{table: c}]"))
	p.Run(0)
	require.Equal(t, [3]int64{1, 0, 0}, counts(restore(t, p, "t", "--match", "code=Aa")))
	require.Equal(t, [][]string{{"(aa)"}, {"(AA)"}}, dump(p, "(SELECT code FROM t)", "c"))
}

func TestARestoreAsksOrTellsWhereAColumnMayMeanSomethingElse(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, agedSQL("rebuilt", "altered"), rulesFor("rebuilt", "altered"))
	p.Run(0)
	p.Exec(`
		DROP TABLE rebuilt; CREATE TABLE rebuilt (id int PRIMARY KEY, at timestamptz, first_owner int, owner int);
		ALTER TABLE altered DROP owner, ADD owner bigint, ALTER at TYPE timestamp`)
	require.Contains(t, p.Ebb(1, "restore", "--rule", "rebuilt", "--all", "--dry-run").Stderr, "--map owner=first_owner")
	restore(t, p, "rebuilt", "--all", "--map", "owner=first_owner")
	require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM rebuilt WHERE first_owner = id AND owner IS NULL`))

	p.Exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = %L', current_database(), 'Europe/Berlin'); END $$`)
	require.Contains(t, p.Ebb(1, "restore", "--rule", "altered", "--all", "--dry-run").Stderr, "zone is not UTC")
	notes := strings.Join(restore(t, p, "altered", "--all", "--accept-changes").Notes, "\n")
	require.Contains(t, notes, "was dropped, and its values go to the new one")
	require.Contains(t, notes, "converted in UTC")
}
