package housekeeping_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

// TestRandomSchemasAgreeWithAModel takes other schemas with EBB_TEST_SEED set to a number.
func TestRandomSchemasAgreeWithAModel(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		const schemas = 12
		seed, _ := strconv.ParseUint(os.Getenv("EBB_TEST_SEED"), 10, 64)
		var models []*model
		var sql, rules, labels []string
		for i := range uint64(schemas) {
			m := randomModel(fmt.Sprint("m", i), rand.New(rand.NewPCG(seed, i+uint64(len(action))*schemas)))
			models, sql, rules = append(models, m), append(sql, m.sql()), append(rules, m.rules())
			for _, table := range m.tables {
				labels = append(labels, "SELECT label FROM "+table.name+" WHERE label IS NOT NULL")
			}
		}
		s := newScene(t, action, strings.Join(sql, ""), rules...)

		report := s.requirePlanned()
		var staying, going []string
		var allKept job.Kept
		for _, m := range models {
			gone, kept := m.judge()
			done := ruleOf(t, report, m.name)
			for _, table := range m.tables {
				var removed int64
				for _, r := range table.rows {
					if gone[r] {
						going, removed = append(going, r.label()), removed+1
					} else {
						staying = append(staying, r.label())
					}
				}
				for _, counts := range done.Tables {
					if counts.Table == "public."+table.name {
						require.Equal(t, removed, counts.Deleted, "%s in\n%s%s", table.name, m.sql(), m.rules())
					}
				}
			}
			require.Equal(t, kept, done.Kept, "%s%s", m.sql(), m.rules())
			require.Equal(t, m.ranged, strings.Contains(done.Technique, "range"), "%s took %s", m.name, done.Technique)
			allKept.Add(kept)
		}
		requireSame(t, staying, s.Texts(strings.Join(labels, " UNION ALL ")), "the tables")
		require.NotContains(t, []int64{int64(len(going)), allKept.Referenced, allKept.Unless, allKept.NoAge}, int64(0), "the schemas are too tame")
		if action == deletes {
			going = nil
		}
		requireSame(t, going, s.Archived("public.*", "label"), "the archive")
		s.RequireTidyArchive()
	})
}
