package erase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/job"
)

// site is a database with rules that can be run, and a subject called person.
type site struct {
	*archivetest.Site
	rules string
}

const usersSQL = `
	CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL UNIQUE, name text, at timestamptz DEFAULT '2020-01-01Z');
	INSERT INTO users SELECT n, chr(96 + n) || '@x.test', 'name ' || n FROM generate_series(1, 3) n;`

const (
	deleteUser = "{table: users, by: id, erase: delete}"
	scrubUser  = `{table: users, by: id, erase: redact, set: {name: null, email: {sql: "'gone-' || id"}}`
)

func newSite(t *testing.T, sql, rules string, entries ...string) *site {
	t.Parallel()
	s := &site{Site: archivetest.New(t, sql, "archive: {url: archive}\nrules: [{name: none, table: pg_am, keep: forever}]"), rules: rules}
	s.subject(entries...)
	return s
}

// old is a rule that takes the rows whose column at is old.
func old(table, action string) string {
	return fmt.Sprintf("{name: %s, table: %[1]s, age: at, keep: 1d, action: %s}", table, action)
}

func (s *site) subject(entries ...string) {
	text := "archive: {url: archive}\nsubjects: {person: [" + strings.Join(entries, ", ") + "]}"
	if s.rules != "" {
		text += "\nrules: [" + s.rules + "]"
	}
	s.WritePolicy(text)
}

func (s *site) scene() scene { return scene{DB: s.DB, t: s.T, policy: s.Policy} }

// erase also requires the dry run to have foretold the status and the counts.
func (s *site) erase(ids ...string) job.ErasureReport {
	s.T.Helper()
	request, err := Prepare(s.T.Context(), s.Pool, s.Policy, "person", ids)
	require.NoError(s.T, err)
	foretold, err := request.DryRun(s.T.Context())
	require.NoError(s.T, err)
	report := s.scene().erase(ids...)
	require.Equal(s.T, report.Status, foretold.Status, "%v, and foretold: %v", report.Waits, foretold.Waits)
	require.ElementsMatch(s.T, report.Tables, foretold.Tables)
	return report
}

func (s *site) completes(ids ...string) job.ErasureReport {
	s.T.Helper()
	report := s.erase(ids...)
	require.Equal(s.T, job.StatusCompleted, report.Status, report.Waits)
	return report
}

func (s *site) waitsFor(why string, ids ...string) {
	s.T.Helper()
	require.Contains(s.T, strings.Join(s.erase(ids...).Waits, "\n"), why)
}

// carryOn does what follows a run, and returns what the requests then wait for.
func (s *site) carryOn() string {
	s.T.Helper()
	ctx := s.T.Context()
	due, err := Due(ctx, s.Pool, s.Policy)
	require.NoError(s.T, err)
	for _, entry := range due {
		require.NoError(s.T, Kind.Do(ctx, attempt.Job{Pool: s.Pool, Policy: s.Policy, Token: entry.Token}))
	}
	open, err := ledger.New(s.Pool).ErasureBook.OpenErasures(ctx)
	require.NoError(s.T, err)
	var waits []string
	for _, entry := range open {
		waits = append(waits, entry.Report.Waits...)
	}
	return strings.Join(waits, "\n")
}

func (s *site) gaps() string {
	s.T.Helper()
	gaps, err := Check(s.T.Context(), s.Pool, s.Policy, &s.Policy.Subjects[0])
	require.NoError(s.T, err)
	return fmt.Sprint(gaps)
}

// has requires a query's rows, each as its values with "|" between them, in any order.
func (s *site) has(query string, rows ...string) {
	s.T.Helper()
	require.ElementsMatch(s.T, rows, s.Texts("SELECT coalesce((SELECT string_agg(coalesce(value, ''), '|') FROM json_each_text(to_json(r))), '') FROM ("+query+") AS r"), query)
}

// loseLedger begins a new ledger, which adopts the archive.
func (s *site) loseLedger() {
	s.Exec("DROP SCHEMA ebb CASCADE")
	s.Pool.Reset()
	require.NoError(s.T, dbschema.Ledger.Migrate(s.T.Context(), s.Pool))
	keeper, err := upkeep.NewKeeper(s.T.Context(), s.Pool, s.Policy)
	require.NoError(s.T, err)
	_, err = keeper.Reindex(s.T.Context(), true)
	require.NoError(s.T, err)
}
