package restore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestAUnitWithMorePathsThanAManifestListsComesBackWhole(t *testing.T) {
	t.Parallel()
	// Only t5's first join finds its row, and only that row leads on to t10's.
	p := newSite(t, pgtest.DenseSQL(11)+`
		INSERT INTO t5 (id, p0) VALUES (4, 2);
		INSERT INTO t10 (id, p5) VALUES (4, 4)`,
		"archive: {url: archive}\nrules: [{name: all, table: t0, age: at, keep: 1d, action: archive, cascade: true}]")
	p.Run()
	second := search.Query{Rule: "all", Match: match("id", "2")}
	require.Len(t, p.search(second)[0].Children, 12)
	p.restore(Request{Query: second})
	require.Equal(t, []string{"2", "4"}, p.Texts("SELECT id::text FROM t10 ORDER BY 1"))
}
