package recorded

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func withEvents(t *testing.T) (*pgtest.DB, *ledger.Ledger) {
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	db.Exec(`CREATE TABLE events AS SELECT id, now() - id * interval '1 week' AS at, 'a secret' AS note FROM generate_series(1, 10) id`)
	return db, ledger.New(db.Pool)
}

func parse(t *testing.T, keys string) *policy.Policy {
	p, err := policy.Parse("ebb.yaml", []byte("rules: [{name: events, table: events, age: at, keep: 30d, action: delete"+keys+"}]"))
	require.NoError(t, err)
	return p
}

func saveStatus(t *testing.T, db *pgtest.DB, p *policy.Policy) {
	planned, err := planning.Plan(t.Context(), db.Pool, p, planning.Request{KeepGoing: true})
	require.NoError(t, err)
	q := status.QuestionOf(planned, "shop")
	answer, err := status.Read(t.Context(), db.Pool, q)
	require.NoError(t, err)
	require.NoError(t, SaveStatus(t.Context(), ledger.New(db.Pool), q, answer))
}

func TestNothingRecordedIsNoError(t *testing.T) {
	t.Parallel()
	_, empty := withEvents(t)
	for _, book := range []*ledger.Ledger{nil, empty} {
		now, err := LastStatus(t.Context(), book, "")
		require.NoError(t, err)
		require.Nil(t, now)
		findings, err := LastFindings(t.Context(), book, "")
		require.NoError(t, err)
		require.Nil(t, findings)
		series, err := SeriesOf(t.Context(), book, "events")
		require.NoError(t, err)
		require.Empty(t, series.Samples)
		require.Equal(t, growth.Unknown, series.Forecast.Trend)
	}
}

func TestARoleThatMayOnlyReadTheLedgerSeesWhatWasRecorded(t *testing.T) {
	t.Parallel()
	db, book := withEvents(t)
	ctx := t.Context()
	saveStatus(t, db, parse(t, ""))
	require.NoError(t, SaveFindings(ctx, book, "shop", doctor.Report{Findings: []doctor.Finding{{Summary: "one"}}}))
	db.Exec(`UPDATE ebb.observation SET at = at - interval '1 hour'`)
	_, url := db.Role("GRANT USAGE ON SCHEMA ebb TO %s", "GRANT SELECT ON ALL TABLES IN SCHEMA ebb TO %s")
	pool, err := postgres.Connect(ctx, url)
	require.NoError(t, err)
	defer pool.Close()
	reader, err := ledger.Existing(ctx, pool)
	require.NoError(t, err)

	now, err := LastStatus(ctx, reader, "shop")
	require.NoError(t, err)
	require.EqualValues(t, 6, now.Rules[0].Due)
	require.InDelta(t, 3600, now.AgeSeconds, 120)
	findings, err := LastFindings(ctx, reader, "")
	require.NoError(t, err)
	require.Equal(t, "one", findings.Findings[0].Summary)
	other, err := LastStatus(ctx, reader, "other")
	require.NoError(t, err)
	require.Nil(t, other)
	series, err := SeriesOf(ctx, reader, "events")
	require.NoError(t, err)
	require.Len(t, series.Samples, 1)
	require.EqualValues(t, 6, *series.Samples[0].Due)
	require.Equal(t, db.Int("SELECT pg_total_relation_size('events')"), series.Samples[0].Bytes())
	require.EqualValues(t, 30*24*3600, series.Samples[0].PeriodSeconds)
}

func TestSamplesAreBoundedInNumber(t *testing.T) {
	t.Parallel()
	db, _ := withEvents(t)
	saveStatus(t, db, parse(t, ""))
	saveStatus(t, db, parse(t, ""))
	require.EqualValues(t, 1, db.Int("SELECT count(*) FROM ebb.sample"))

	db.Exec(`
		UPDATE ebb.sample SET at = now() - interval '401 days', rule = 'renamed since';
		INSERT INTO ebb.sample SELECT 'events', moment, tables, bytes, rows, partition_bytes, removed, run, due, kept, period_seconds
		FROM ebb.sample, generate_series(now() - interval '12 days', now() - interval '10 days', '10 min') moment`)
	saveStatus(t, db, parse(t, ""))
	require.EqualValues(t, 3+1, db.Int("SELECT count(*) FROM ebb.sample"))
}

func TestAnErrorThatQuotesARowIsRecordedWithoutIt(t *testing.T) {
	t.Parallel()
	db, _ := withEvents(t)
	p := parse(t, ", where: 'note::int > 0'")
	saveStatus(t, db, p)
	report, err := doctor.Examine(t.Context(), &doctor.Exam{Pool: db.Pool, Policy: p})
	require.NoError(t, err)
	require.NoError(t, SaveFindings(t.Context(), ledger.New(db.Pool), "shop", report))
	for _, body := range db.Texts("SELECT body::text FROM ebb.observation") {
		require.Contains(t, body, "invalid input syntax")
		require.NotContains(t, body, "a secret")
	}
}

func TestRowsThatAnIndexHasCountedAreNotCountedAgain(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec("CREATE TABLE loaded WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 3000) AS id; CREATE INDEX ON loaded (id)")
	require.Eventually(t, func() bool { return db.Int("SELECT pg_stat_get_tuples_inserted('loaded'::regclass)") == 3000 }, time.Minute, 200*time.Millisecond)
	require.EqualValues(t, 3000, db.Int("SELECT "+ledger.RowsSQL+" FROM pg_class c WHERE relname = 'loaded'"))
}
