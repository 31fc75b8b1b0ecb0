// Package interplay tests rules, holds and triggers that overlap. It judges by the tables and the files.
package interplay

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const old = "now() - interval '400 days'"

// aged makes a table of 100 rows that are 400 days old, among ten customers.
func aged(name string) string {
	return fmt.Sprintf(`CREATE TABLE %[1]s (id int PRIMARY KEY, customer int, at timestamptz);
		INSERT INTO %[1]s SELECT n, n %% 10, %s + n * interval '1 s' FROM generate_series(1, 100) n;`, name, old)
}

// rule is named after its table, and keeps rows for 30 days.
func rule(table, action string, more ...string) string {
	return "{" + strings.Join(append([]string{"name: " + table, "table: " + table, "age: at", "keep: 30d", "action: " + action}, more...), ", ") + "}"
}

func policyOf(rules ...string) string {
	return "archive: {url: ./archive}\nrules:\n  - " + strings.Join(rules, "\n  - ") + "\n"
}

// trigger runs some statements for each row.
func trigger(name, when, body string) string {
	return fmt.Sprintf(`CREATE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN %[3]s; RETURN coalesce(NEW, OLD); END $body$;
		CREATE TRIGGER %[1]s %[2]s FOR EACH ROW EXECUTE FUNCTION %[1]s();`, name, when, body)
}

type site struct {
	*ebbtest.Project
	t *testing.T
}

func newSite(t *testing.T, sql string, rules ...string) site {
	t.Parallel()
	return site{ebbtest.New(t, sql, policyOf(rules...)), t}
}

func (s site) count(rows string) int { return int(s.Int("SELECT count(*) FROM " + rows)) }

func (s site) hold(table, where string) ebbtest.Result {
	return s.Ebb(0, "hold", "add", "case", "--table", table, "--where", where)
}

// reason runs the policy as a schedule would, and returns why a rule did not complete.
func (s site) reason(status int, name string) string {
	s.t.Helper()
	return ruleOf(s.t, s.Run(status, "--keep-going"), name).Reason
}

func ruleOf(t *testing.T, report job.Report, name string) job.RuleReport {
	t.Helper()
	for _, rule := range report.Rules {
		if rule.Rule == name {
			return rule
		}
	}
	require.FailNow(t, "the report has no rule "+name)
	return job.RuleReport{}
}

// inFiles is all that the archive's data and search files hold, as text.
func (s site) inFiles() string {
	var text []string
	for _, ending := range []string{"*.parquet", "*.search"} {
		var files []string
		for _, name := range s.ArchiveFiles() {
			if matches, _ := filepath.Match(ending, filepath.Base(name)); matches {
				files = append(files, fmt.Sprintf("SELECT row::text FROM read_parquet(%s) AS row", postgres.Literal(s.Path("archive", name))))
			}
		}
		if files != nil {
			text = append(text, pgtest.DuckDB(s.t, strings.Join(files, " UNION ALL "))...)
		}
	}
	return strings.Join(text, "\n")
}
