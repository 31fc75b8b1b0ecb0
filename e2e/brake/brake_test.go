package brake

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	uses    = "CREATE TABLE uses AS SELECT id FROM t; CREATE INDEX ON uses (id);"
	orphans = "where: NOT EXISTS (SELECT FROM uses WHERE uses.id = t.id)"
)

func TestTheBrakeHoldsAfterASlip(t *testing.T) {
	redact := func(keep string) string { return rule(keep, "action: redact", "set: {note: null}") }
	for name, c := range map[string]struct {
		sql, before, slip string
		after             []string
		says              string
	}{
		"a shorter period":         {rows(3000, 400), rule("3y"), "", []string{rule("3d")}, "3,000 units of public.t, 100% of its rows, are due for another reason than the passing of time: keep went from 3y to 3d"},
		"on rows that are newer":   {"", rule("3y", "action: archive"), rows(3000, 0), []string{rule("0", "age: at", "action: archive")}, "keep went from 3y to 0"},
		"and a new name":           {rows(3000, 400), rule("3y"), "", []string{rule("3d", "name: u", "action: move", "to: cold")}, `it has taken the place of rule "t"`},
		"in a further rule":        {rows(3000, 400), rule("3y"), "", []string{rule("3d", "name: u", "where: kind = 0"), rule("3y")}, `rows that have been under rule "t"`},
		"in a redaction":           {rows(3000, 400), redact("3y"), "", []string{redact("3d")}, "keep went"},
		"a redaction that deletes": {rows(3000, 400), rule("3d", "action: redact", "set: {kind: null}"), "", []string{rule("3d")}, "its action went from redact to delete"},
		"forever no more":          {rows(3000, 400), "{name: t, table: t, keep: forever}", "", []string{rule("3d")}, "keep went from forever to 3d"},
		"before a switch":          {rows(3000, 400), rule("3y"), "", []string{rule("3d", "switch: {above: 50%}")}, "keep went"},
		"a wider where":            {rows(3000, 400), rule("1y", "where: kind = 1"), "", []string{rule("1y")}, "its where has changed"},
		"an emptied table":         {rows(3000, 1) + uses + rows(20000, 1), rule("0", orphans), "TRUNCATE uses", nil, "rows of public.uses that kept them have gone"},
		"backdated ages":           {rows(3000, 1) + rows(20000, 400), rule("1y"), "UPDATE t SET at = at - interval '5 years'", nil, "ages or other values were changed"},
		"a period in each row":     {rows(3000, 400), rule(`{sql: "(1000 - kind) * interval '1 day'", min: 1d}`), "UPDATE t SET kind = 990", nil, "other values were changed"},
		"a renamed table":          {rows(3000, 400), rule("3y"), "ALTER TABLE t RENAME TO u; CREATE VIEW t AS TABLE u", []string{"{name: u, table: u, age: at, keep: 3d, action: delete}"}, "keep went"},
	} {
		t.Run(name, func(t *testing.T) {
			const other = "{name: other, table: other, age: at, keep: 1d, action: delete}"
			s := newSite(t, table+c.sql+"CREATE TABLE other (at timestamptz)", c.before, other)
			s.Run(0)
			s.Exec(c.slip + "; INSERT INTO other VALUES ('2020-01-01')")
			if c.after != nil {
				s.setRules(append(c.after, other)...)
			}
			require.Contains(t, s.Plan().Rules[0].Brake, c.says)
			require.Contains(t, s.Run(3).Rules[0].Reason, c.says)
			require.Equal(t, []int{3000, 0}, []int{s.count("t WHERE note = 'x'"), s.count("other")})
		})
	}
}

func TestTheBrakeLetsThroughWhatIsNoSurprise(t *testing.T) {
	for name, c := range map[string]struct {
		sql, rule string
		nights    func(site)
	}{
		"three weeks without a run": {rows(3000, 40), rule("30d"), func(s site) { s.Run(0, ago(21)) }},
		"a rule with the brake off": {rows(3000, 400), rule("3y"), func(s site) { s.Run(0); s.setRules(rule("3d", "brake: off")) }},
		"a thousand units":          {rows(1000, 400), rule("3y"), func(s site) { s.Run(0); s.setRules(rule("3d")) }},
		"a further rule for other rows": {rows(3000, 400), rule("1y", "where: kind = 1"), func(s site) {
			s.Run(0)
			s.setRules(rule("1y", "where: kind = 1"), rule("3d", "name: rest"))
		}},
		"an unfinished backlog": {rows(3000, 400), rule("1y", "pace: {rows_per_second: 100, batch_rows: 50}"), func(s site) {
			s.Run(3, "--window=2s")
			s.setRules(rule("1y"))
		}},
		"a released hold": {rows(3000, 400), rule("1y"), func(s site) {
			s.Ebb(0, "hold", "add", "case", "--table", "t", "--where", "kind = 0")
			s.Run(0)
			s.Ebb(0, "hold", "release", "case")
		}},
		"restored rows": {rows(3000, 400), rule("1y", "action: archive"), func(s site) {
			s.Run(0)
			s.Run(0)
			s.Ebb(0, "restore", "--rule", "t", "--all", "--with-worker")
			s.Ebb(0, "hold", "release", s.Text("SELECT name FROM ebb.hold"))
		}},
		"a queue": {"", rule("0", "where: kind = 0"), func(s site) {
			s.Run(0)
			s.Exec(rows(3000, 0))
		}},
		"a queue of old rows": {rows(3000, 400), rule("1y"), func(s site) {
			for range 2 {
				s.Run(0)
				s.Exec(rows(4000, 400))
			}
		}},
		"rows that another rule has freed": {rows(3000, 1) + uses, rule("0", orphans), func(s site) {
			s.Run(0)
			s.setRules("{name: uses, table: uses, keep: 0, where: id > 0, action: delete}", rule("0", orphans, "after: uses"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, table+c.sql, c.rule)
			c.nights(s)
			require.GreaterOrEqual(t, s.count("t"), 1000)
			s.Run(0)
			require.Zero(t, s.count("t"))
		})
	}
}

func TestAnApprovalIsForOnePolicyOneRunAndAboutItsUnits(t *testing.T) {
	s := newSite(t, table+rows(3000, 400), rule("3y"))
	s.Run(0)
	require.Contains(t, s.Ebb(0, "approve", "t").Stdout, "nothing to approve")
	s.Ebb(2, "approve", "unknown")
	s.setRules(rule("1y"))
	s.Run(3)
	require.Contains(t, s.Ebb(1, "status", "--check").Stdout, "the brake holds")

	s.Ebb(0, "approve", "t")
	s.setRules(rule("3d"))
	s.Run(3)
	s.Ebb(0, "approve", "t")
	s.Exec(rows(1000, 400))
	s.Run(3)
	require.Equal(t, 4000, s.count("t"))

	require.Contains(t, strings.Join(s.Run(0, "--approve").Rules[0].Notes, ""), "approved by")
	require.Zero(t, s.count("t"))
	require.Contains(t, s.Ebb(0, "receipts", "list").Stdout, "4,000 units of t")
	s.Ebb(0, "receipts", "verify")

	s.Exec(rows(4000, 400))
	s.Run(3)
	require.Equal(t, 4000, s.count("t"))
}

func TestWaitingDoesNotReleaseTheBrake(t *testing.T) {
	s := newSite(t, table+rows(5000, 1), rule("1y"))
	s.Run(0, ago(30))
	s.Exec(rows(600, 900))
	s.Run(0, ago(29))
	s.Exec("UPDATE t SET at = at - interval '5 years'")
	s.Run(3, ago(28))
	s.Run(3)
	require.Equal(t, 5000, s.count("t"))
}

func TestTheFenceStopsRowsThatComeDueInMidRun(t *testing.T) {
	s := newSite(t, table+rows(10000, 1)+uses+"DELETE FROM uses WHERE id = 1", rule("0", orphans, "pace: {workers: 1, batch_rows: 100}"))
	s.Run(0)
	s.Exec("DELETE FROM uses WHERE id <= 400")
	gate := s.Gate("DELETE", "t", "OLD.id = 2")
	run := s.StartRun()
	gate.Await()
	s.Exec("DELETE FROM uses")
	gate.Open()
	require.Contains(t, run.Wait(3).Stdout, "came due during the run")
	s.Run(3)
	require.Greater(t, s.count("t"), 8500)
}

func TestNumbersThatLeaveNoRowYoungWaitForAnApproval(t *testing.T) {
	const today = "INSERT INTO t SELECT ((extract(epoch FROM now()) - 1420070400) * 1000)::bigint * 4194304 + n, now() FROM generate_series(1, 100) n;"
	snowflakes := func(keep, epoch string) string {
		return rule(keep, "age: id", "age_unit: snowflake", "age_epoch: "+epoch)
	}
	s := newSite(t, "CREATE TABLE t (id bigint, made timestamptz)", snowflakes("30d", "2010-11-04"))
	s.Run(0) // an empty table proves nothing
	s.Exec(today)
	require.Regexp(t, `the newest reads as \S+, although column made reaches`, s.Run(3).Rules[0].Reason)

	s.Exec("INSERT INTO t SELECT min(id) - 4194304 * 86400000::bigint * 400, now() - interval '400 days' FROM t")
	s.setRules(snowflakes("2y", "2014-01-01"))
	require.Contains(t, s.Run(3).Rules[0].Reason, "although column made reaches")
	require.Equal(t, 101, s.count("t"))

	s.setRules(snowflakes("30d", "2015-01-01"))
	s.Run(0)
	require.Equal(t, 100, s.count("t"))
}

func TestARunThatRemovesNothingApprovesNoSlip(t *testing.T) {
	s := newSite(t, table+rows(3000, 50), rule("90d"))
	s.Run(0)
	s.setRules(rule("9d"))
	s.Run(0, ago(85))
	s.Run(3)
	s.Ebb(0, "hold", "add", "panic", "--table", "t", "--where", "true")
	s.Run(0)
	s.Run(0)
	s.Ebb(0, "hold", "release", "panic")
	s.Run(3)
	require.Equal(t, 3000, s.count("t"))
}

func TestRowsThatNewOnesPushOutAreNoSurprise(t *testing.T) {
	const versions = "INSERT INTO t (kind, at) SELECT n, now() FROM generate_series(1, 2000) n;"
	s := newSite(t, table+"CREATE INDEX ON t (kind, at);"+versions+"UPDATE t SET at = '2020-01-01'", rule("1d", "keep_last: {rows: 1, per: [kind]}"))
	s.Run(0)
	s.Exec(versions)
	s.Run(0)
	require.Equal(t, []int{2000, 0}, []int{s.count("t"), s.count("t WHERE at < '2021-01-01'")})
}

func TestAWiderWhereIsASurpriseAlsoInRowsThatHaveJustGrownOld(t *testing.T) {
	s := newSite(t, table+rows(3000, 31), rule("30d", "where: kind = 1"))
	s.Run(0, ago(2))
	s.setRules(rule("30d"))
	require.Contains(t, s.Run(3).Rules[0].Reason, "its where has changed")
	require.Equal(t, 3000, s.count("t"))
}
