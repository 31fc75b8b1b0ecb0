package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestAPersonGoesFromTablesThatManyPathsReach(t *testing.T) {
	s := newSite(t, pgtest.DenseSQL(5)+"INSERT INTO t2 (id, p1) VALUES (4, 1), (5, 2); INSERT INTO t4 (id, p2) VALUES (4, 4), (5, 5)",
		"{name: old, table: t0, where: id = 1, age: at, keep: 1d, action: archive, cascade: true}", "{table: t0, by: id, erase: delete, cascade: true}")
	s.Run()
	s.Hold("case", "t3", "id = 3")
	s.completes("1", "2")
	s.has("SELECT id FROM t4", "3")
	require.NotContains(t, strings.Join(s.ArchiveFiles(), " "), ".parquet")
	s.waitsFor("hold case", "3")
}
