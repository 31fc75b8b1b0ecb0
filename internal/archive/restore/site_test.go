package restore

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// site restores as the commands do, in the test's own process.
type site struct{ *archivetest.Site }

func newSite(t *testing.T, sql, policy string) site { return site{archivetest.New(t, sql, policy)} }

func siteOn(t *testing.T, db *pgtest.DB, sql, policy string) site {
	return site{archivetest.On(t, db, sql, policy)}
}

func shopWith(action string) string {
	return strings.Replace(archivetest.ShopPolicy("archive", "", ""), "action: archive", "action: "+action, 1)
}

func allOf(rule string) Request { return Request{Query: search.Query{Rule: rule}} }

func match(name, value string) map[string][]string { return map[string][]string{name: {value}} }

// moment reads a date, or a time as RFC 3339 has it.
func moment(t *testing.T, text string) time.Time {
	if len(text) == len(time.DateOnly) {
		text += "T00:00:00Z"
	}
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed
}

// try returns what the ledger has counted, also after a failure.
func (s site) try(request Request) (ledger.RestoreOutcome, error) {
	ctx, pool := s.T.Context(), s.Connect()
	book := ledger.New(pool)
	request.Archive = s.Policy.Archive.URL
	encoded, err := json.Marshal(request)
	require.NoError(s.T, err)
	entry, _, err := book.RestoreBook.BeginRestore(ctx, encoded, "a test")
	require.NoError(s.T, err)
	status, failure := job.StatusCompleted, Kind.Do(ctx, attempt.Job{Pool: pool, Policy: s.Policy, Token: entry.Token})
	if failure != nil {
		status = job.StatusFailed
	}
	entry, err = book.RestoreBook.EndRestore(ctx, entry.Token, status, "")
	require.NoError(s.T, err)
	return entry.Outcome, failure
}

func (s site) tryDryRun(request Request) (ledger.RestoreOutcome, error) {
	return new(Rehearsal).DryRun(s.T.Context(), s.Connect(), s.Policy, request)
}

func (s site) restore(request Request) ledger.RestoreOutcome {
	s.T.Helper()
	outcome, err := s.try(request)
	require.NoError(s.T, err)
	return outcome
}

func (s site) dryRun(request Request) ledger.RestoreOutcome {
	s.T.Helper()
	outcome, err := s.tryDryRun(request)
	require.NoError(s.T, err)
	return outcome
}

func (s site) failure(request Request) string {
	s.T.Helper()
	_, err := s.try(request)
	require.Error(s.T, err)
	return err.Error()
}

func (s site) dryRunFailure(request Request) string {
	s.T.Helper()
	_, err := s.tryDryRun(request)
	require.Error(s.T, err)
	return err.Error()
}

const allBack, notAllBack = true, false

// undo requires a dry run that changes nothing, and then the undo, to end alike and with the same counts.
func (s site) undo(whole bool, run int64, request Request) *Undo {
	s.T.Helper()
	ctx := s.T.Context()
	request.Run = run
	perform := func(dryRun bool, restore func(Request) (ledger.RestoreOutcome, error)) *Undo {
		undo, err := PlanUndo(ctx, ledger.New(s.Pool), request)
		require.NoError(s.T, err)
		undo.DryRun = dryRun
		undo.Perform(ctx, restore)
		require.Equal(s.T, whole, undo.Whole, "%+v", undo)
		return undo
	}
	tables := s.Sorted(`SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema|ebb)'`)
	before := s.Dump(tables...)
	var rehearsal Rehearsal
	dry := perform(true, func(request Request) (ledger.RestoreOutcome, error) {
		return rehearsal.DryRun(ctx, s.Connect(), s.Policy, request)
	})
	require.Equal(s.T, before, s.Dump(tables...))
	done := perform(false, s.try)
	for i, rule := range done.Rules {
		require.Equal(s.T, dry.Rules[i].Status, rule.Status, rule.Rule)
		require.Equal(s.T, unitCounts(dry.Rules[i].RestoreOutcome), unitCounts(rule.RestoreOutcome), rule.Rule)
	}
	return done
}

func (s site) search(query search.Query) []search.Unit {
	s.T.Helper()
	reader, err := search.NewReader(s.T.Context(), s.Connect(), s.Policy)
	require.NoError(s.T, err)
	units, err := reader.Search(s.T.Context(), query)
	require.NoError(s.T, err)
	return units
}

func rootValues(units []search.Unit, column string) (values []string) {
	for _, unit := range units {
		value, _ := unit.Root.Get(column)
		values = append(values, value)
	}
	return values
}

// unitCounts are the restored, the present and the conflicting units.
func unitCounts(o ledger.RestoreOutcome) [3]int64 {
	return [3]int64{o.Restored, o.Present, o.Conflicts}
}

func reasonsOf(outcome ledger.RestoreOutcome) map[string]string {
	reasons := map[string]string{}
	for _, conflict := range outcome.Examples {
		reasons[conflict.Unit] = conflict.Reason
	}
	return reasons
}

func leftOutOf(u *Undo) (text string) {
	for _, rule := range u.Rules {
		text += rule.Rule + ": " + strings.Join(rule.LeftOut, "; ") + "\n"
	}
	return text
}
