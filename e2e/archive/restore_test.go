package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestAKilledRestoreCarriesOnWithExactCounts(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", ", pace: {workers: 1}"))
	before := p.Dump("shop.orders", "shop.items")
	p.Run(0)
	gate := p.Gate("INSERT", "shop.items", "NEW.order_id = 1")
	first := p.Start(restoreArgs("orders", "--all")...)
	gate.Await()
	first.Kill()
	gate.Open()
	require.Positive(t, p.Int(`SELECT count(*) FROM shop.orders`))
	// Another queue knows nothing of the workflow, as if Temporal's state were lost too.
	p.Setenv("EBB_TASK_QUEUE", p.Queue+"-later")
	require.Equal(t, [3]int64{300, 0, 0}, counts(restore(t, p, "orders", "--all")))
	require.Equal(t, before, p.Dump("shop.orders", "shop.items"))
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM ebb.hold`))
}

func TestARestoresFlagsReachItAndDecideItsExitStatus(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.TenRows, archivetest.RulesFor("t"))
	p.Run(0)
	p.Exec(`DROP TABLE t; CREATE TABLE sales (id int PRIMARY KEY, at timestamptz, price int);
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.price := 0; RETURN NEW; END';
		CREATE TRIGGER meddle BEFORE INSERT ON sales FOR EACH ROW WHEN (NEW.id < 3) EXECUTE FUNCTION meddle()`)
	mapped := func(flags ...string) []string { return append(flags, "--map", "t=sales", "--map", "code=price") }
	require.Contains(t, p.Ebb(1, restoreArgs("t", "--all", "--dry-run")...).Stderr, "--map public.t=NAME")
	require.Contains(t, p.Ebb(2, restoreArgs("t", "--all", "--map", "code")...).Stderr, "is not old=new")
	require.Contains(t, p.Ebb(1, restoreArgs("t", "--match", "id=99", "--dry-run", "--strict")...).Stderr, "no archived unit matches")
	require.Equal(t, [3]int64{8, 0, 2}, counts(restore(t, p, "t", mapped("--all", "--dry-run")...)))
	require.Equal(t, [3]int64{8, 0, 2}, counts(restore(t, p, "t", mapped("--all", "--strict")...)))
	restore(t, p, "t", mapped("--match", "id=1", "--accept-changes")...)
	restore(t, p, "t", mapped("--match", "id=2", "--without-triggers", "--strict")...)
	require.Equal(t, []string{"0", "2", "3"}, p.Texts(`SELECT price FROM sales WHERE id < 4 ORDER BY id`))
}

func TestARestoreAndASearchNameTheOtherRulesOfTheirTable(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.AgedSQL("t"), archivetest.RulesFor("t"))
	p.Run(0, "--as-of", "2020-01-13")
	p.Exec(`ALTER TABLE t RENAME TO sales`)
	p.WritePolicy(archivetest.RulesFor("sales"))
	p.Run(0)
	require.Contains(t, p.Ebb(0, "restore", "--rule", "sales", "--all", "--dry-run").Stdout, "rule t has archived rows of public.t too")
	require.Contains(t, p.Ebb(0, "archive", "search", "--rule", "t").Stderr, "--rule sales chooses them")
}
