package interplay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const (
	policiesPerSeed = 8
	violated        = "promise violated: "
	accepted, tried = "policies accepted", "policies"
)

func TestInterplay(t *testing.T) {
	first, last := ebbtest.Seeds(t, "EBB_INTERPLAY_SEEDS")
	seen := &ebbtest.Tally{}
	t.Run("trials", func(t *testing.T) {
		for seed := first; seed <= last; seed++ {
			for n := range policiesPerSeed {
				t.Run(fmt.Sprintf("%d.%d", seed, n), func(t *testing.T) { try(t, inventor{rand.New(rand.NewPCG(uint64(seed), uint64(n)))}, seen) })
			}
		}
	})
	t.Logf("\n%s", seen)
	counts := seen.Counts()
	require.GreaterOrEqual(t, 2*counts[accepted], counts[tried], "refusing most policies is no way to pass")
	for _, name := range []string{"rows removed", "held rows checked", "protected rows checked"} {
		require.NotZero(t, counts[name], name)
	}
}

// trial judges with none of ebb's code. The schema "was" has the rows as they were, and "rest" shows those of them that are still there.
type trial struct {
	site
	rules []invented
	holds []placed
	seen  *ebbtest.Tally
}

// placed is a hold with the rows that it matched, and their values that only ebb would change.
type placed struct {
	table, where string
	rows         []string
}

func try(t *testing.T, r inventor, seen *ebbtest.Tally) {
	tr := trial{rules: r.rules(), seen: seen}
	sql, lines := shopSQL+lensSQL+"CREATE SCHEMA was; CREATE SCHEMA rest;", []string{}
	for _, table := range tables {
		sql += fmt.Sprintf("CREATE TABLE was.%[1]s AS TABLE %[1]s; CREATE VIEW rest.%[1]s AS SELECT * FROM was.%[1]s WHERE id IN (SELECT id FROM public.%[1]s);", table)
	}
	sql += "SET LOCAL search_path = was;" + lensSQL + "SET LOCAL search_path = rest;" + lensSQL + "SET LOCAL search_path = public;"
	fired := slices.DeleteFunc(slices.Clone(triggers), func(string) bool { return !r.chance(30) })
	for _, rule := range tr.rules {
		lines = append(lines, rule.String())
	}
	tr.site = newSite(t, sql+strings.Join(fired, "\n"), lines...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s\n%s\n%v", policyOf(lines...), strings.Join(fired, "\n"), tr.holds)
		}
	})
	seen.Add(tried, 1)
	if tr.Start("plan").Status() == 0 {
		seen.Add(accepted, 1)
	}
	for range r.IntN(3) {
		table := pick(r, tables...)
		tr.place(table, pick(r, conditions[table]...), table)
	}
	for night := range 3 {
		tr.night()
		if night == 0 && r.chance(50) {
			tr.place("orders", "id % 4 = 3", "orders", "cold.orders")
		}
	}
	tr.checkHolds()
	tr.checkRules()
	tr.checkMarkers()
}

// place holds rows of a table, which may lie in several.
func (tr *trial) place(table, where string, homes ...string) {
	tr.Ebb(0, "hold", "add", fmt.Sprint("hold-", len(tr.holds)), "--table", table, "--where", where)
	for _, home := range homes {
		hold := placed{table: home + " AS " + table, where: where}
		hold.rows = tr.held(hold)
		tr.holds = append(tr.holds, hold)
	}
}

func (tr *trial) held(hold placed) []string {
	_, alias, _ := strings.Cut(hold.table, " AS ")
	return tr.Texts(fmt.Sprintf("SELECT (SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(%s)) WHERE key IN ('id', 'email', 'person', 'card', 'ip', 'note')) FROM %s WHERE %s",
		alias, hold.table, hold.where))
}

// night runs the policy as a schedule would, also one that is refused. No rule may end on an error of the server's.
func (tr *trial) night() {
	run := tr.StartRun("--keep-going")
	require.Contains(tr.t, []int{0, 1, 3}, run.Status(), run.Output().Stderr)
	for _, rule := range ebbtest.Decode[job.Report](tr.t, run.Output()).Rules {
		assert.NotContains(tr.t, rule.Reason, "SQLSTATE", rule.Rule)
		if strings.HasPrefix(rule.Reason, "a trigger") {
			tr.seen.Add("rules stopped by the check of triggers", 1)
		}
		for _, table := range rule.Tables {
			tr.seen.Add("rows removed", int(table.Deleted))
			tr.seen.Add("rows redacted", int(table.Redacted))
		}
	}
}

func (tr *trial) checkHolds() {
	for _, hold := range tr.holds {
		assert.Subset(tr.t, tr.held(hold), hold.rows, violated+"a hold has shrunk: %s WHERE %s", hold.table, hold.where)
		tr.seen.Add("held rows checked", len(hold.rows))
	}
}

// matching lists the rows that met a condition at the start, and would with only the rows that are left in the tables
// which it reads. To remove those is allowed, since that is how orphans arise.
func (tr *trial) matching(table, condition string) []string {
	in := func(schema string) []string {
		tx := tr.Begin()
		defer tx.Conn().Close(tr.t.Context())
		var ids []string
		_, err := tx.Exec(tr.t.Context(), "SET LOCAL search_path = "+schema)
		require.NoError(tr.t, err)
		require.NoError(tr.t, tx.QueryRow(tr.t.Context(), fmt.Sprintf("SELECT ARRAY(SELECT id::text FROM was.%s WHERE %s)", table, condition)).Scan(&ids))
		return ids
	}
	still := in("rest")
	return slices.DeleteFunc(in("was"), func(id string) bool { return !slices.Contains(still, id) })
}

func (tr *trial) checkRules() {
	for _, table := range tables {
		left, live := "true", tr.Texts("SELECT id FROM "+table)
		for _, rule := range tr.rules {
			if rule.table != table || rule.action == "redact" {
				continue
			}
			if rule.where != "" && rule.after != nil {
				break // from here on, the policy may have agreed to rows changing hands
			}
			owned := left
			if rule.where != "" {
				owned, left = left+" AND ("+rule.where+")", left+" AND ("+rule.where+") IS NOT TRUE"
			}
			var kept []string
			if rule.action == "keep" {
				kept = tr.matching(table, owned)
			} else if rule.unless != "" {
				kept = tr.matching(table, owned+" AND ("+rule.unless+")")
			}
			assert.Subset(tr.t, live, kept, violated+"rows that rule %s protects are gone", rule.name)
			tr.seen.Add("protected rows checked", len(kept))
			if rule.action == "archive" {
				assert.Subset(tr.t, slices.Concat(live, tr.Archived("public."+table, "id")), tr.matching(table, owned), violated+"rows of rule %s are gone unarchived", rule.name)
			}
		}
	}
}

func (tr *trial) checkMarkers() {
	files := tr.inFiles()
	for _, rule := range tr.rules {
		markers := rule.omit
		if rule.set != "" {
			markers = []string{rule.table + "." + rule.set}
		}
		for _, marker := range markers {
			assert.False(tr.t, strings.Contains(files, marker), violated+"%s is in a file", marker)
			tr.seen.Add("markers looked for", 1)
		}
		if rule.set != "" && rule.table == "orders" {
			assert.Zero(tr.t, tr.count("cold.orders o WHERE o::text LIKE '%"+markers[0]+"%'"), violated+"%s was moved", markers[0])
		}
	}
}
