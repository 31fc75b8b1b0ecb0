package housekeeping_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

// TestRandomSchemasAgreeWithAModel takes other schemas with EBB_TEST_SEED set to a number.
func TestRandomSchemasAgreeWithAModel(t *testing.T) {
	t.Parallel()
	seed, _ := strconv.ParseUint(os.Getenv("EBB_TEST_SEED"), 10, 64)
	const schemas = 8
	seen := &ebbtest.Tally{}
	for _, what := range []string{"dropped", "redacted", "given a tombstone"} {
		seen.Add(what, 0)
	}
	t.Cleanup(func() {
		for what, count := range seen.Counts() {
			assert.False(t, seed == 0 && count == 0, "the usual schemas are too tame: nothing was %s", what)
		}
	})
	for n, action := range []string{deletes, archives, moves} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			now := time.Now()
			var models []*model
			var sql, rules []string
			for i := range schemas {
				number := n*schemas + i
				m := randomModel(fmt.Sprint("m", i), action, features[number%len(features)], dice{rand.New(rand.NewPCG(seed, uint64(number)))})
				models, sql, rules = append(models, m), append(sql, m.sql(now)), append(rules, m.rules())
			}
			s := newScene(t, action, strings.Join(sql, ""), rules...)
			for _, m := range models {
				if m.held != nil {
					s.Ebb(0, "hold", "add", m.name, "--table", m.held.name, "--where", "flagged")
				}
			}

			plan, run := s.Plan(), s.StartRun("--approve")
			report := s.finish(run, run.Status())
			var archived []string
			for i, m := range models {
				o := m.judge()
				braked := slices.ContainsFunc(plan.Rules, func(preview survey.Preview) bool { return preview.Rule == m.name && preview.Brake != "" })
				assert.Equal(t, m.needsApproval() && len(o.gone) > 0, braked, "whether the brake holds %s", m.name)
				agrees := t.Run(m.name, func(t *testing.T) {
					c := comparison{t, s, m, o, seen}
					c.tables()
					c.partitions()
					c.counts(report)
				})
				if !agrees {
					t.Logf("%s%s%+v", sql[i], rules[i], ruleOf(t, report, m.name))
				}
				if action == archives {
					archived = append(archived, labels(o.gone)...)
				}
			}
			for _, preview := range plan.Rules {
				done := ruleOf(t, report, preview.Rule)
				assert.Equal(t, done.Kept, preview.Kept, "the plan of %s", done.Rule)
				for i, table := range preview.Tables {
					assert.Equal(t, done.Tables[i].Done(), table.Due, "the plan of %s for %s", done.Rule, table.Table)
				}
			}
			requireSame(t, archived, s.Archived("public.*", "label"), "the archive")
			s.RequireTidyArchive()
			for i := int(seed % 4); action == archives && i < len(models); i += 4 {
				s.requireRestored(models[i])
			}
		})
	}
}

func labels(rows map[*modelRow]bool) (all []string) {
	for r, is := range rows {
		if is {
			all = append(all, r.label())
		}
	}
	return all
}

func (s *scene) requireRestored(m *model) {
	if len(m.judge().gone) == 0 {
		return
	}
	// The run may have dropped partitions, and ebb makes none.
	for _, table := range s.Texts(`SELECT partrelid::regclass::text FROM pg_partitioned_table WHERE partdefid = 0 AND partstrat = 'r'`) {
		s.Exec("CREATE TABLE " + table + "_rest PARTITION OF " + table + " DEFAULT")
	}
	said := s.Ebb(0, "restore", "--with-worker", "--all", "--rule", m.name)
	for _, table := range m.tables {
		require.EqualValues(s.t, len(table.rows), s.Int("SELECT count(label) FROM "+table.name), "%s after %+v\n%s%s", table.name, said, m.sql(time.Now()), m.rules())
	}
}

// comparison holds one model against the database and the report.
type comparison struct {
	t *testing.T
	s *scene
	m *model
	outcome
	seen *ebbtest.Tally
}

func (c comparison) tables() {
	for _, table := range c.m.tables {
		var staying, gone, graves []string
		for _, r := range table.rows {
			if !c.gone[r] {
				staying = append(staying, c.after(r))
				continue
			}
			gone = append(gone, r.label())
			if r.kind == 1 {
				graves = append(graves, r.label())
			}
		}
		list := "label, secret"
		for i := range table.links {
			list += fmt.Sprintf(", coalesce(ref%d, 0)", i)
		}
		requireSame(c.t, staying, c.s.Texts("SELECT concat_ws(' ', "+list+") FROM "+table.name+" WHERE label IS NOT NULL"), table.name)
		if c.m.action == moves && (gone != nil || c.exists("cold."+table.name)) {
			requireSame(c.t, gone, c.s.Texts("SELECT label FROM cold."+table.name+" WHERE label IS NOT NULL"), "the target")
		}
		if c.m.uses[withTombstone] && table == c.m.tables[0] {
			requireSame(c.t, graves, c.s.Texts("SELECT name FROM "+c.m.name+"_graves"), "the tombstones")
			c.seen.Add("given a tombstone", len(graves))
		}
	}
}

func (c comparison) exists(table string) bool {
	return c.s.Int("SELECT count(to_regclass($1))", table) == 1
}

// partitions requires that one by id is dropped if it has lost all its rows and a later one keeps some,
// and that it is not if no later one had any.
func (c comparison) partitions() {
	if !c.m.uses[withDrops] {
		return
	}
	stays := func(r *modelRow) bool { return !c.gone[r] }
	for n := range modelRows / idsPerPartition {
		rows := c.m.tables[0].rows[n*idsPerPartition:]
		own, later := rows[:idsPerPartition], rows[idsPerPartition:]
		switch name := c.m.partition(n); {
		case slices.ContainsFunc(own, stays) || len(later) == 0 && !c.m.ranged:
			assert.True(c.t, c.exists(name), "%s was dropped", name)
		case c.m.ranged || slices.ContainsFunc(later, stays):
			assert.False(c.t, c.exists(name), "%s is left", name)
			c.seen.Add("dropped", 1)
		}
	}
}

func (c comparison) counts(report job.Report) {
	done := ruleOf(c.t, report, c.m.name)
	assert.Equal(c.t, done.Kept.Rejected == 0, done.Status == job.StatusCompleted, done.Reason)
	removed := map[string]int64{}
	for r := range c.gone {
		removed["public."+r.table.name]++
	}
	for _, counts := range done.Tables {
		assert.Equal(c.t, removed[counts.Table], counts.Deleted, counts.Table)
		delete(removed, counts.Table)
	}
	assert.Empty(c.t, removed, "rows that the report lacks")

	assert.EqualValues(c.t, len(c.kept), done.Kept.Total(), "kept units")
	k := done.Kept
	for reason, count := range map[string]int64{"held": k.Held, "unless": k.Unless, "referenced": k.Referenced, "no_age": k.NoAge, "newest": k.Newest, "rejected": k.Rejected} {
		var least, most int64
		for _, reasons := range c.kept {
			if slices.Contains(reasons, reason) {
				most++
			}
			if !slices.ContainsFunc(reasons, func(other string) bool { return other != reason }) {
				least++
			}
		}
		assert.True(c.t, least <= count && count <= most, "%d units are %s, not %d to %d", count, reason, least, most)
		c.seen.Add("kept as "+reason, int(count))
	}
	least, most := c.unlinked(c.m.edges())
	assert.True(c.t, least <= done.Unlinked && done.Unlinked <= most, "%d rows are unlinked, not %d to %d", done.Unlinked, least, most)
	c.seen.Add("unlinked", int(done.Unlinked))
	if c.m.redacted != nil {
		redacted := ruleOf(c.t, report, c.m.redaction()).Tables[0].Redacted
		assert.EqualValues(c.t, len(labels(c.redacted)), redacted, "redacted rows")
		c.seen.Add("redacted", int(redacted))
	}
	if !c.m.uses[withNoAge] && !c.m.uses[withSwitch] && !c.m.uses[withDrops] {
		assert.Equal(c.t, c.m.ranged, strings.Contains(done.Technique, "range"), "it took %s", done.Technique)
	}
}
