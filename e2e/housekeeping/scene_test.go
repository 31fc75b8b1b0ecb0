package housekeeping_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	deletes  = "delete"
	archives = "archive"
)

// aged gives an age that is due under rule's period, or one that is not.
const agedSQL = `
	CREATE FUNCTION aged(due boolean) RETURNS timestamptz STABLE RETURN now() - due::int * interval '60 days';`

// eventsSQL is a lone table, of which ids 1 to 200 are due.
const eventsSQL = `
	CREATE TABLE events (id int PRIMARY KEY, at timestamptz, note text);
	INSERT INTO events SELECT n, aged(n <= 200), 'event ' || n FROM generate_series(1, 300) n;`

// ordersSQL has orders with two items each. Orders 1 to 200 are due.
const ordersSQL = `
	CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, note text);
	CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, note text);
	CREATE INDEX ON items (order_id);
	INSERT INTO orders SELECT n, aged(n <= 200), 'order ' || n FROM generate_series(1, 300) n;
	INSERT INTO items SELECT n, (n + 1) / 2, 'item ' || n FROM generate_series(1, 600) n;`

const (
	withItems = "children: [{table: items}]"
	// smallBatches makes many batches and several segments of the tables above, in the order of their ids.
	smallBatches = "pace: {workers: 1, batch_rows: 30}"
)

// rule writes a rule that is named after its table and keeps rows for 30 days by their column
// "at", with the scene's action. Each of the keys is added, or replaces one of those.
func rule(table string, keys ...string) string {
	usual := []string{"name: " + strings.ReplaceAll(table, "_", "-"), "table: " + table, "age: at", "keep: 30d", "action: ACTION"}
	if slices.Contains(keys, "keep: forever") {
		usual = usual[:2]
	}
	usual = slices.DeleteFunc(usual, func(line string) bool {
		name, _, _ := strings.Cut(line, " ")
		return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, name) })
	})
	return "  - " + strings.Join(append(usual, keys...), "\n    ") + "\n"
}

// scene is a project that knows, in schema "was", what its tables would hold had ebb never run.
type scene struct {
	*ebbtest.Project
	t       *testing.T
	action  string
	reports []job.Report
}

// forBothActions runs a test on a delete rule and on an archive rule.
func forBothActions(t *testing.T, test func(t *testing.T, action string)) {
	t.Parallel()
	for _, action := range []string{deletes, archives} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			test(t, action)
		})
	}
}

func newScene(t *testing.T, action, sql string, rules ...string) *scene {
	t.Helper()
	return sceneOn(t, pgtest.New(t), action, sql, rules...)
}

func sceneOn(t *testing.T, db *pgtest.DB, action, sql string, rules ...string) *scene {
	t.Helper()
	s := &scene{Project: ebbtest.On(t, db, agedSQL+sql, ""), t: t, action: action}
	s.setRules(rules...)
	s.Exec(`
		CREATE SCHEMA was;
		DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
				EXECUTE format('CREATE TABLE was.%1$I AS TABLE public.%1$I', name);
			END LOOP;
		END $$`)
	return s
}

func (s *scene) setRules(rules ...string) {
	s.WritePolicy("archive: {url: archive}\nrules:\n" + strings.ReplaceAll(strings.Join(rules, ""), "ACTION", s.action))
}

// change is a write by the application.
func (s *scene) change(sql string) {
	s.t.Helper()
	s.Exec(sql + "; SET LOCAL search_path = was, public; " + sql)
}

func (s *scene) run(status int, args ...string) job.Report {
	s.t.Helper()
	return s.finish(s.StartRun(args...), status)
}

func (s *scene) finish(run *ebbtest.Process, status int) job.Report {
	s.t.Helper()
	report := ebbtest.Decode[job.Report](s.t, run.Wait(status))
	s.reports = append(s.reports, report)
	return report
}

// recall takes the report of a run whose command printed none from the ledger.
func (s *scene) recall(run int64) job.Report {
	s.t.Helper()
	report, err := ledger.New(s.Pool).Report(s.t.Context(), run)
	require.NoError(s.t, err)
	s.reports = append(s.reports, report)
	return report
}

// requireRemoved requires that exactly the rows which met the condition went by the scene's action.
func (s *scene) requireRemoved(table, condition string) {
	s.t.Helper()
	if s.action == archives {
		s.requireSplit(table, "false", condition)
	} else {
		s.requireSplit(table, condition, "false")
	}
}

func (s *scene) requireUntouched(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		s.requireSplit(table, "false", "false")
	}
}

// requireSplit checks the table, the archive and the reports: the rows that met the first
// condition were deleted, those that met the second were archived, and all others are as they were.
func (s *scene) requireSplit(table, deleted, archived string) {
	s.t.Helper()
	was := func(list, condition string) []string {
		return s.Sorted(fmt.Sprintf("SELECT %s FROM was.%s AS t WHERE %s", list, table, condition))
	}
	gone := fmt.Sprintf("((%s) OR (%s))", deleted, archived)
	requireSame(s.t, was("t::text", gone+" IS NOT TRUE"), s.Sorted("SELECT t::text FROM "+table+" AS t"), "table "+table)
	copies := was("id", archived)
	requireSame(s.t, copies, s.Archived("public."+table, "id"), "the archive of "+table)
	s.RequireTidyArchive()

	counted := job.TableReport{Table: "public." + table}
	for _, report := range s.reports {
		for _, rule := range report.Rules {
			for _, counts := range rule.Tables {
				if counts.Table == counted.Table {
					counted.Deleted += counts.Deleted
					counted.Archived += counts.Archived
				}
			}
		}
	}
	require.Equal(s.t, job.TableReport{Table: counted.Table, Deleted: int64(len(was("1", gone))), Archived: int64(len(copies))}, counted)
}

// requireSame compares two lists in any order, and names only the rows in which they differ.
func requireSame(t *testing.T, want, got []string, what string) {
	t.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	var differences []string
	for row, n := range surplus {
		if n != 0 {
			differences = append(differences, fmt.Sprintf("%+d of %s", n, row))
		}
	}
	slices.Sort(differences)
	require.Empty(t, differences[:min(20, len(differences))], "%s differs in %d rows", what, len(differences))
}

func (s *scene) requireNoLedger() {
	s.t.Helper()
	require.Zero(s.t, s.Int(`SELECT count(*) FROM pg_namespace WHERE nspname = 'ebb'`))
}

func ruleOf(t *testing.T, report job.Report, name string) job.RuleReport {
	t.Helper()
	i := slices.IndexFunc(report.Rules, func(rule job.RuleReport) bool { return rule.Rule == name })
	require.GreaterOrEqual(t, i, 0, "no rule %s in %+v", name, report)
	return report.Rules[i]
}

// requirePlanned requires that a plan, made beforehand, foretold the run that it is given.
func (s *scene) requirePlanned(args ...string) job.Report {
	s.t.Helper()
	plan, report := s.Plan(args...), s.run(0, args...)
	require.Len(s.t, plan.Rules, len(report.Rules))
	for _, preview := range plan.Rules {
		done := ruleOf(s.t, report, preview.Rule)
		for i, table := range preview.Tables {
			require.Equal(s.t, done.Tables[i].Deleted, table.Due, "the plan of rule %s for %s", done.Rule, table.Table)
		}
		require.Equal(s.t, done.Kept, preview.Kept, "the plan of rule %s", done.Rule)
	}
	return report
}

// migrate creates the ledger, and a function segments(state) for gates to ask.
func (s *scene) migrate() {
	s.t.Helper()
	require.NoError(s.t, dbschema.Ledger.Migrate(s.t.Context(), s.Pool))
	s.Exec(`CREATE OR REPLACE FUNCTION segments(wanted text) RETURNS bigint RETURN (SELECT count(*) FROM ebb.segment WHERE state = wanted)`)
}

// gateAtRow holds the batch that has just deleted this row.
func (s *scene) gateAtRow(table string, id int) *ebbtest.Gate {
	return s.Gate("DELETE", table, fmt.Sprint("OLD.id = ", id))
}

// gateBeforeBatches holds a rule that has made its plan and, if it archives, has written and
// verified a segment. It has no lock on the user's tables then.
func (s *scene) gateBeforeBatches() *ebbtest.Gate {
	s.migrate()
	if s.action == archives {
		return s.Gate("UPDATE", "ebb.ledger", "segments('written') > 0")
	}
	return s.Gate("UPDATE OF lane", "ebb.stretch", "true")
}

// gateAtMove holds the transaction that moves a segment from one state to another.
func (s *scene) gateAtMove(from, to ledger.SegmentState, when string) *ebbtest.Gate {
	s.migrate()
	return s.Gate("UPDATE", "ebb.segment", fmt.Sprintf("OLD.state = '%s' AND NEW.state = '%s' AND %s", from, to, when))
}

// logRemovals records each committed removal from the tables in the table removal.
func (s *scene) logRemovals(tables ...string) {
	s.Exec(`
		CREATE TABLE removal (name text, tx xid8 DEFAULT pg_current_xact_id(), at timestamptz DEFAULT clock_timestamp());
		CREATE FUNCTION log_removal() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO removal (name) VALUES (TG_TABLE_NAME); RETURN NULL; END $$`)
	for _, table := range tables {
		s.Exec("CREATE TRIGGER log_removal AFTER DELETE ON " + table + " FOR EACH ROW EXECUTE FUNCTION log_removal()")
	}
}

func (s *scene) largestBatch() int64 {
	return s.Int(`SELECT max(rows) FROM (SELECT count(*) AS rows FROM removal GROUP BY tx) AS batch`)
}

// await polls in the test's own goroutine, for long enough to tell a stall from a busy machine.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(limit), "still waiting for %s", what)
	}
}
