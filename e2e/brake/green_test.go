package brake

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMisreadAgesRemoveNoNewRow(t *testing.T) {
	const milli = "(extract(epoch FROM now()) * 1000)::bigint"
	for name, c := range map[string]struct {
		value, keys string
		status      int
	}{
		"seconds in SQL":           {"extract(epoch FROM now())::bigint", "age: {sql: at + 0}, age_unit: ms", 1},
		"not yet, in SQL":          {"timestamptz '0001-01-01Z'", `age: {sql: "coalesce(at, now())"}`, 0},
		"a few spelled dates":      {"CASE WHEN n > 10 THEN " + milli + " - n ELSE to_char(now(), 'YYYYMMDDHH24MI')::bigint END", "age: at, age_unit: ms", 0},
		"hours spelled as seconds": {"to_char(now() - n * interval '1 h', 'YYYYMMDDHH24')::bigint", "age: at, age_unit: s", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "CREATE TABLE t AS SELECT "+c.value+" AS at FROM generate_series(1, 100) n", rule("30d", c.keys))
			s.Run(c.status)
			require.Equal(t, 100, s.count("t"))
		})
	}
}

func TestARuleThatNullsKeepFromWorkingIsBehind(t *testing.T) {
	const flagged = "ALTER TABLE t ADD disputed bool;"
	for name, c := range map[string]struct{ sql, rule, nightly, says, mended string }{
		"all ages":           {rows(100, 400) + "UPDATE t SET at = NULL", rule("1y"), "", "100 of its 100 rows never come due", rule("1y", "where: at IS NOT NULL")},
		"more and more ages": {rows(1000, 1), rule("1y"), "INSERT INTO t SELECT FROM generate_series(1, 20)", "have grown from 20 to 60", rule("1y", "where: at IS NOT NULL")},
		"the period":         {rows(100, 400), rule(`{sql: "nullif(kind, 0) * interval '1 day'", min: 1d}`), "", "age or period is NULL", rule(`{sql: "(kind + 1000) * interval '1 day'", min: 1d}`)},
		"the unless":         {flagged + rows(100, 400), rule("1y", "unless: disputed"), "", "its unless is NULL for 100", rule("1y", "unless: disputed IS NOT FALSE")},
		"more and more often": {
			flagged, rule("1y", "unless: disputed"), rows(200, 400) + "UPDATE t SET disputed = false WHERE id % 10 > 0", "for a growing number", rule("1y", "unless: disputed IS NOT FALSE"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, table+c.sql, c.rule)
			for night := 0; night == 0 || night < 3 && c.nightly != ""; night++ {
				s.Exec(c.nightly)
				s.Run(0)
			}
			require.Contains(t, s.Ebb(1, "status", "--check").Stdout, c.says)
			s.setRules(c.mended)
			s.Ebb(0, "status", "--check")
		})
	}
}

func TestAnAgeThatIsNullUntilARowEndsIsNoTrouble(t *testing.T) {
	s := newSite(t, table+rows(10, 1)+"INSERT INTO t SELECT FROM generate_series(1, 1000); ALTER TABLE t ADD made timestamptz DEFAULT now()", rule("30d"))
	s.Run(0)
	s.Ebb(0, "status", "--check")
	s.Exec("UPDATE t SET at = at - interval '20 days'")
	s.Ebb(1, "status", "--check")
}

func TestMessagesThatWaitForAnArchiveAreBehind(t *testing.T) {
	s := newSite(t, table, rule("1y"))
	s.WritePolicy("stores: {messages: {keep_async: 0}}")
	s.Ebb(0, "migrate", "--store", "messages")
	s.Ebb(0, "messages", "interface", "add", "o", "--archive")
	s.StartWithInput(`{"id": "1", "interface": "o", "qos": "EO", "payload": "x"}`, "messages", "send").Wait(0)
	s.Ebb(0, "status", "--check")
	s.Ebb(0, "messages", "complete", "1")
	require.Contains(t, s.Ebb(1, "status", "--check").Stdout, "1 message stamped ARCH cannot go")
}

func TestTheReportPromisesNoRunThatIsNotScheduled(t *testing.T) {
	s := newSite(t, table, rule("1y"))
	s.WritePolicy(policyOf(rule("1y"), "{name: typo, schemas: nobody_*, table: t, age: at, keep: 1y, action: delete}") + "schedules: [{name: nightly, cron: '17 3 * * *'}]")
	s.Ebb(0, "report", "--html", s.Path("report.html"))
	page, err := os.ReadFile(s.Path("report.html"))
	require.NoError(t, err)
	require.Contains(t, string(page), "schedule apply")
	require.Contains(t, string(page), "No schema matches")
	require.NotContains(t, string(page), "03:17")
	require.Contains(t, s.Ebb(1, "doctor").Stdout, "no schema matches")
}
