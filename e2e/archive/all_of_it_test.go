package archive_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const tenRows = `CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', code int); INSERT INTO t (id, code) SELECT n, n FROM generate_series(1, 10) n;`

func TestADryRunAgreesWithARestoreThatLeavesUnitsOut(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, tenRows+`CREATE TABLE log (id int)`, rulesFor("t"))
	p.Run(0)
	p.Exec(`INSERT INTO t (id, code) VALUES (11, 1)`)
	p.Run(0)
	p.Exec(`ALTER TABLE t ADD CHECK (id <> 2), ADD UNIQUE (code);
		CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.id); IF NEW.id = 3 THEN NEW.code := 0; END IF; RETURN NEW; END';
		CREATE TRIGGER log BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION log()`)
	require.Equal(t, [3]int64{8, 0, 3}, counts(restore(t, p, "t", "--all", "--dry-run")))
	require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM t) + (SELECT count(*) FROM log)`))
	require.Equal(t, [3]int64{8, 0, 3}, counts(restore(t, p, "t", "--all")))
	require.EqualValues(t, 8, p.Int(`SELECT count(*) FROM t`))
}

func TestATenantThatIsMadeAgainGetsOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	tenant := "CREATE SCHEMA tenant_a; SET LOCAL search_path = tenant_a;" + tenRows
	p := ebbtest.New(t, tenant, rulesFor("t, schemas: tenant_*"))
	p.Run(0)
	p.Exec("DROP SCHEMA tenant_a CASCADE;" + tenant + "UPDATE t SET id = id + 100")
	p.Run(0)
	// A table that is rebuilt is still the same tenant's.
	p.Exec(`SET LOCAL search_path = tenant_a; CREATE TABLE twin (LIKE t INCLUDING ALL); DROP TABLE t; ALTER TABLE twin RENAME TO t`)
	require.Contains(t, strings.Join(restore(t, p, "t.tenant_a", "--all").LeftOut, ""), "--map tenant_a.t=tenant_a.t")
	require.Equal(t, "10 101", p.Text(`SELECT count(*) || ' ' || min(id) FROM tenant_a.t`))
	require.Equal(t, [3]int64{10, 10, 0}, counts(restore(t, p, "t.tenant_a", "--all", "--map", "tenant_a.t=tenant_a.t")))
}

func TestATimeIsConvertedInTheRulesZone(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE gains (id int PRIMARY KEY, at timestamp, seen date);
		INSERT INTO gains VALUES (1, '2020-06-01 12:00', '2020-01-01'), (2, '2020-10-25 02:30', 'infinity'), (3, '2020-03-29 02:30', '0044-03-15 BC');
		CREATE TABLE loses (id int PRIMARY KEY, at timestamptz);
		INSERT INTO loses VALUES (1, '2020-06-01 10:00:00.25Z'), (2, '2020-01-01Z');
		CREATE SCHEMA kept; CREATE TABLE kept.gains AS TABLE gains; CREATE TABLE kept.loses AS TABLE loses`, rulesFor("gains, time_zone: Europe/Berlin", "loses"))
	p.Run(0)
	for _, schema := range []string{"public", "kept"} {
		p.Exec(`SET LOCAL timezone = 'Europe/Berlin'; SET LOCAL search_path = ` + schema + `;
			ALTER TABLE gains ALTER at TYPE timestamptz, ALTER seen TYPE timestamptz; ALTER TABLE loses ALTER at TYPE timestamp`)
	}
	p.WritePolicy(rulesFor("gains", "loses, time_zone: Europe/Berlin"))
	restore(t, p, "gains", "--all")
	restore(t, p, "loses", "--all")
	require.Equal(t, dump(p, "kept.gains", "kept.loses"), dump(p, "gains", "loses"))
	require.Equal(t, [3]int64{0, 3, 0}, counts(restore(t, p, "gains", "--all", "--dry-run")))
}

func TestAViewKeepsColumnsApart(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2020-01-01Z', "userId" int, userid int, price int);
		INSERT INTO t VALUES (1, DEFAULT, 20, 30, 40)`, rulesFor("t"))
	p.Run(0)
	p.Exec(`INSERT INTO t VALUES (2, DEFAULT, 21, 31, 41)`)
	p.Run(0)
	p.Exec(`ALTER TABLE t DROP "userId"; ALTER TABLE t RENAME price TO net; ALTER TABLE t ADD price int; INSERT INTO t VALUES (3, DEFAULT, 32, 42, 52)`)
	p.Run(0)
	require.Equal(t, []string{"1|20|30|40|NULL", "2|21|31|41|NULL", "3|NULL|32|42|52"},
		pgtest.DuckDB(t, p.Ebb(0, "archive", "sql").Stdout+`SELECT id, "userId_2", userid, net, price FROM public.t ORDER BY id`))
}
