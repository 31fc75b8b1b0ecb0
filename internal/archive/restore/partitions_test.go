package restore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

const boundsSQL = `SELECT pg_get_expr(relpartbound, 0) FROM pg_class WHERE relispartition AND relkind = 'r'`

func TestARestoreMakesOnlyThePartitionsThatItNeeds(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE t (id serial PRIMARY KEY, at timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE t_first PARTITION OF t FOR VALUES FROM (MINVALUE) TO (250);
		CREATE TABLE t_open PARTITION OF t FOR VALUES FROM (250) TO (MAXVALUE);
		INSERT INTO t (at) SELECT CASE WHEN n < 250 THEN timestamptz '2020-01-01Z' ELSE now() END FROM generate_series(1, 260) n;
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
		CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()`, archivetest.RulesFor("t, partitions: {drop: true, every: 100}"))
	before := p.Dump("t")
	p.Run()
	one := Request{Query: search.Query{Rule: "t", Match: match("id", "150")}, WithoutTriggers: true}
	require.Contains(t, p.dryRun(one).Notes, "would make partition public.t_p100 FOR VALUES FROM ('100') TO ('200')")
	require.Len(t, p.Texts(boundsSQL), 1)
	require.Contains(t, p.restore(one).Notes, "made partition public.t_p100 FOR VALUES FROM ('100') TO ('200')")
	require.Len(t, p.Texts(boundsSQL), 2)
	p.restore(Request{Query: search.Query{Rule: "t"}, WithoutTriggers: true})
	require.Equal(t, before, p.Dump("t"))
	require.Contains(t, p.Texts(boundsSQL), "FOR VALUES FROM (200) TO (250)")
}

func TestAnUndoMakesThePartitionsThatItsRunDropped(t *testing.T) {
	for _, action := range []string{"action: archive, pace: {workers: 4}", "action: move, to: cold"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			p := newSite(t, partitioned("t")+sixYears+yearOf("t", 2100)+"CREATE SCHEMA cold",
				"archive: {url: archive}\nrules: [{name: t, table: t, age: at, keep: 1d, partitions: drop, "+action+"}]")
			before, bounds, run := p.Dump("t"), p.Sorted(boundsSQL), p.Run()
			require.Len(t, p.Texts(boundsSQL), 1)
			p.undo(allBack, run, Request{})
			require.Equal(t, before, p.Dump("t"))
			require.Equal(t, bounds, p.Sorted(boundsSQL))
		})
	}
}
