package restore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

func TestARestoreFollowsRenames(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz, total int NOT NULL DEFAULT 0, a text, b text);
		CREATE TABLE line (t int REFERENCES t);
		INSERT INTO t SELECT n, '2020-01-01Z', 5, 'a', 'b' FROM generate_series(1, 10) n;
		INSERT INTO line SELECT id FROM t`, archivetest.RulesFor("t, children: [{table: line}]"))
	before := p.Dump("t", "line")
	p.Run()
	p.Exec(`
		ALTER TABLE t RENAME total TO amount; ALTER TABLE t RENAME id TO number; ALTER TABLE line RENAME t TO sale;
		ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO b;
		ALTER TABLE t RENAME TO sales`)
	p.WritePolicy(archivetest.RulesFor("sales, children: [{table: line}]"))
	outcome := p.restore(allOf("t"))
	require.Equal(t, before, p.Dump("sales", "line"))
	require.Contains(t, outcome.Notes, `the column "total" of public.t goes to "amount"`)

	p.Release(outcome.Hold)
	p.Run()
	require.Contains(t, strings.Join(p.dryRun(allOf("sales")).Notes, "\n"), "rule t has archived rows of public.t too")

	// A table that was made anew has no history to follow.
	p.Exec(`CREATE TABLE rebuilt (LIKE sales INCLUDING ALL); DROP TABLE sales CASCADE; ALTER TABLE rebuilt RENAME amount TO price`)
	mapped := func(entries ...string) error {
		_, err := p.tryDryRun(Request{Query: search.Query{Rule: "sales"}, Map: entries})
		return err
	}
	require.ErrorContains(t, mapped(), "--map public.sales=NAME")
	require.ErrorContains(t, mapped("sales=absent"), "sends the rows of public.sales to public.absent")
	require.ErrorContains(t, mapped("sales=rebuilt"), "--map amount=price")
	for entry, want := range map[string]string{"amount": "is not old=new", "nope=price": "names no table or column", "amount=nope": "does not have"} {
		mistake := mapped("sales=rebuilt", entry)
		require.ErrorContains(t, mistake, want)
		require.ErrorAs(t, mistake, new(*policy.Error))
	}
	p.restore(Request{Query: search.Query{Rule: "sales"}, Map: []string{"public.sales=rebuilt", "sales.amount=price"}})
	require.Equal(t, before, p.Dump("rebuilt", "line"))
}

func TestRowsGoBackToTheirInheritor(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE t_eu (PRIMARY KEY (id)) INHERITS (t);
		CREATE TABLE t_us (PRIMARY KEY (id)) INHERITS (t);
		INSERT INTO t SELECT n, '2020-01-01Z' FROM generate_series(1, 10) n;
		INSERT INTO t_eu TABLE ONLY t;
		INSERT INTO t_us TABLE ONLY t`, archivetest.RulesFor("t"))
	before := p.Dump("ONLY t", "t_eu", "t_us")
	p.Run()
	p.Exec(`ALTER TABLE t_us RENAME TO t_na; INSERT INTO t_eu VALUES (1, '2020-01-01Z')`)
	require.Contains(t, p.dryRunFailure(allOf("t")), "--map public.t_us=NAME")
	require.Equal(t, [3]int64{29, 1, 0}, unitCounts(p.restore(Request{Query: search.Query{Rule: "t"}, Map: []string{"t_us=t_na"}})))
	require.Equal(t, before, p.Dump("ONLY t", "t_eu", "t_na"))
	p.restore(Request{Query: search.Query{Rule: "t"}, Into: "beside"})
	require.EqualValues(t, 30, p.Int(`SELECT count(*) FROM beside.t`))
}

func TestARestoreAsksOrTellsWhereAColumnMayMeanSomethingElse(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.AgedSQL("rebuilt", "altered"), archivetest.RulesFor("rebuilt", "altered"))
	p.Run()
	p.Exec(`
		DROP TABLE rebuilt; CREATE TABLE rebuilt (id int PRIMARY KEY, at timestamptz, first_owner int, owner int);
		ALTER TABLE altered DROP owner, ADD owner bigint, ALTER at TYPE timestamp`)
	require.Contains(t, p.dryRunFailure(allOf("rebuilt")), "--map owner=first_owner")
	p.restore(Request{Query: search.Query{Rule: "rebuilt"}, Map: []string{"owner=first_owner"}})
	require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM rebuilt WHERE first_owner = id AND owner IS NULL`))

	p.Exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = %L', current_database(), 'Europe/Berlin'); END $$`)
	require.Contains(t, p.dryRunFailure(allOf("altered")), "zone is not UTC")
	notes := strings.Join(p.restore(Request{Query: search.Query{Rule: "altered"}, AcceptChanges: true}).Notes, "\n")
	require.Contains(t, notes, "was dropped, and its values go to the new one")
	require.Contains(t, notes, "converted in UTC")
}

func TestATenantThatIsMadeAgainGetsOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	tenant := "CREATE SCHEMA tenant_a; SET LOCAL search_path = tenant_a;" + archivetest.TenRows
	p := newSite(t, tenant, archivetest.RulesFor("t, schemas: tenant_*"))
	p.Run()
	p.Exec("DROP SCHEMA tenant_a CASCADE;" + tenant + "UPDATE t SET id = id + 100")
	p.Run()
	// A table that is rebuilt is still the same tenant's.
	p.Exec(`SET LOCAL search_path = tenant_a; CREATE TABLE twin (LIKE t INCLUDING ALL); DROP TABLE t; ALTER TABLE twin RENAME TO t`)
	require.Contains(t, strings.Join(p.restore(allOf("t.tenant_a")).LeftOut, ""), "--map tenant_a.t=tenant_a.t")
	require.Equal(t, "10 101", p.Text(`SELECT count(*) || ' ' || min(id) FROM tenant_a.t`))
	require.Equal(t, [3]int64{10, 10, 0}, unitCounts(p.restore(Request{Query: search.Query{Rule: "t.tenant_a"}, Map: []string{"tenant_a.t=tenant_a.t"}})))
}

func TestATimeIsConvertedInTheRulesZone(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE gains (id int PRIMARY KEY, at timestamp, seen date);
		INSERT INTO gains VALUES (1, '2020-06-01 12:00', '2020-01-01'), (2, '2020-10-25 02:30', 'infinity'), (3, '2020-03-29 02:30', '0044-03-15 BC');
		CREATE TABLE loses (id int PRIMARY KEY, at timestamptz);
		INSERT INTO loses VALUES (1, '2020-06-01 10:00:00.25Z'), (2, '2020-01-01Z');
		CREATE SCHEMA kept; CREATE TABLE kept.gains AS TABLE gains; CREATE TABLE kept.loses AS TABLE loses`, archivetest.RulesFor("gains, time_zone: Europe/Berlin", "loses"))
	p.Run()
	for _, schema := range []string{"public", "kept"} {
		p.Exec(`SET LOCAL timezone = 'Europe/Berlin'; SET LOCAL search_path = ` + schema + `;
			ALTER TABLE gains ALTER at TYPE timestamptz, ALTER seen TYPE timestamptz; ALTER TABLE loses ALTER at TYPE timestamp`)
	}
	p.WritePolicy(archivetest.RulesFor("gains", "loses, time_zone: Europe/Berlin"))
	p.restore(allOf("gains"))
	p.restore(allOf("loses"))
	require.Equal(t, p.Dump("kept.gains", "kept.loses"), p.Dump("gains", "loses"))
	require.Equal(t, [3]int64{0, 3, 0}, unitCounts(p.dryRun(allOf("gains"))))
}

func TestARestoreAsksWhetherTwoColumnsSwappedTheirNames(t *testing.T) {
	t.Parallel()
	p := newSite(t, `CREATE TABLE t AS SELECT 1 AS payer, timestamptz '2020-01-01Z' AS at, 2 AS payee`, archivetest.RulesFor("t"))
	p.Run()
	p.Exec(`DROP TABLE t; CREATE TABLE t (payee int, at timestamptz, payer int)`)
	_, err := p.tryDryRun(allOf("t"))
	require.ErrorContains(t, err, "--map payer=payee or --map payer=payer", "the restore guessed")
	p.restore(Request{Query: search.Query{Rule: "t"}, Map: []string{"payer=payee", "payee=payer"}})
	require.Equal(t, "1 2", p.Text(`SELECT payee || ' ' || payer FROM t`))
}
