package purge

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// countingConn counts round trips: the writes that follow a read.
type countingConn struct {
	net.Conn
	trips   *atomic.Int64
	waiting atomic.Bool
}

func (c *countingConn) Write(data []byte) (int, error) {
	if !c.waiting.Swap(true) {
		c.trips.Add(1)
	}
	return c.Conn.Write(data)
}

func (c *countingConn) Read(data []byte) (int, error) {
	defer c.waiting.Store(false)
	return c.Conn.Read(data)
}

// newWorker begins a run of one rule on one connection, and counts that connection's round trips.
func newWorker(t *testing.T, db *pgtest.DB, batchRows int, rule string, trips *atomic.Int64) *Worker {
	ctx, config := t.Context(), db.Pool.Config()
	config.MaxConns, config.ConnConfig.DefaultQueryExecMode = 1, pgx.QueryExecModeCacheDescribe
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return &countingConn{Conn: conn, trips: trips}, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)

	p, err := policy.Parse("ebb.yaml", fmt.Appendf(nil, "pace: {workers: 1, batch_rows: %d}\nrules: [{name: a, age: at, keep: 1d, action: delete, %s}]", batchRows, rule))
	require.NoError(t, err)
	rules, err := plan.Build(ctx, pool, p, []*policy.Rule{&p.Rules[0]}, time.Now())
	require.NoError(t, err)
	book := ledger.New(pool)
	run, err := book.Begin(ctx, ledger.Run{}, p, []ledger.Entry{{Rule: "a", Lanes: 1, Tables: rules[0].TableNames()}})
	require.NoError(t, err)
	ruleRun := book.RuleRun(run.ID, "a")
	require.NoError(t, ruleRun.Acquire(ctx))
	require.NoError(t, Passes{Pool: pool, Rule: rules[0], Run: ruleRun}.First(ctx, nil))
	lane, err := ruleRun.Enter(ctx, 1)
	require.NoError(t, err)
	return &Worker{Pool: pool, Rule: rules[0], Lane: lane, Lag: &pace.Lag{}}
}

func newTables(t *testing.T) *pgtest.DB {
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	db.Exec(`
		CREATE TABLE orders AS SELECT n AS id, timestamptz '2001-01-01Z' AS at FROM generate_series(1, 2000) n;
		ALTER TABLE orders ADD PRIMARY KEY (id);
		CREATE TABLE items AS SELECT id FROM orders;
		ALTER TABLE items ADD PRIMARY KEY (id), ADD FOREIGN KEY (id) REFERENCES orders;
		CREATE TABLE events (id int, at timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (5000);
		INSERT INTO events TABLE orders`)
	return db
}

func TestRoundTripsInABatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, held string
		trips      int64
	}{
		{"table: events", "", 4},
		{"table: events", "events", 4},
		{"table: orders, children: [{table: items}]", "", 5},
		{"table: orders, children: [{table: items}]", "items", 6},
	} {
		db := newTables(t)
		if c.held != "" {
			table := catalog.Relation{Schema: "public", Name: c.held}
			require.NoError(t, ledger.New(db.Pool).HoldBook.AddHold(t.Context(), table, ledger.Hold{Name: "h", Where: "id = 2000"}, ledger.HoldMeaning{}, func() {}))
		}
		var trips atomic.Int64
		w := newWorker(t, db, 30, c.rule, &trips)
		cursor, err := w.NextCursor(t.Context())
		require.NoError(t, err)
		// The first batches also learn their size, and have their statements described.
		for range 3 {
			trips.Store(0)
			require.NoError(t, w.deleteNext(t.Context(), cursor))
		}
		assert.Equal(t, c.trips, trips.Load(), "%+v", c)
		assert.Less(t, db.Int("SELECT count(*) FROM "+w.Rule.Table().SQL()), int64(2000))
	}
}

func TestABatchOnOneLeafNoticesWhatBearsOnIt(t *testing.T) {
	t.Parallel()
	for change, want := range map[string]error{
		"CREATE TABLE high PARTITION OF events DEFAULT": nil,
		"ALTER TABLE events ADD note text":              catalog.ErrChanged,
		"ALTER TABLE events RENAME TO happenings":       catalog.ErrChanged,
		"ALTER TABLE events DETACH PARTITION low":       catalog.ErrChanged,
		"ALTER TABLE low ADD UNIQUE (id)":               catalog.ErrChanged,
		"UPDATE ebb.rule_run SET fences = '{9}'":        ledger.ErrFenced,
		"UPDATE ebb.rule_run SET paused = true":         ledger.ErrPaused,
	} {
		db := newTables(t)
		w := newWorker(t, db, 30, "table: events", new(atomic.Int64))
		cursor, err := w.NextCursor(t.Context())
		require.NoError(t, err)
		db.Exec(change)
		assert.ErrorIs(t, w.deleteNext(t.Context(), cursor), want, change)
		assert.Equal(t, want != nil, db.Int("SELECT count(*) FROM low") == 2000, change)
	}
}

// A sweep that goes by its last batch meets blocks with four times as many due rows, and then a hold.
func TestAnEstimatedBatchStaysBoundedAndCountsWhatItKeeps(t *testing.T) {
	t.Parallel()
	db := newTables(t)
	db.Exec(`CREATE TABLE log AS SELECT n AS id, CASE WHEN n > 40000 OR n % 4 = 0 THEN timestamptz '2001-01-01Z' ELSE now() END AS at
		FROM generate_series(1, 80000) n`)
	const batchRows = 4000
	w := newWorker(t, db, batchRows, "table: log", new(atomic.Int64))
	cursor, err := w.NextCursor(t.Context())
	require.NoError(t, err)
	held := false
	for left := int64(80000); !cursor.Done; {
		if left < 55000 && !held {
			require.GreaterOrEqual(t, cursor.density, float64(denseRows), "the next batch must be an estimated one")
			table := catalog.Relation{Schema: "public", Name: "log"}
			require.NoError(t, ledger.New(db.Pool).HoldBook.AddHold(t.Context(), table, ledger.Hold{Name: "h", Where: "id > 40000 AND id % 100 = 0"}, ledger.HoldMeaning{}, func() {}))
			held = true
		}
		require.NoError(t, w.deleteNext(t.Context(), cursor))
		before := left
		left = db.Int("SELECT count(*) FROM log")
		require.LessOrEqual(t, before-left, int64(batchRows))
	}
	assert.EqualValues(t, 30000, db.Int("SELECT count(*) FROM log WHERE at > '2002-01-01Z'"))
	assert.Zero(t, db.Int("SELECT count(*) FROM log WHERE at < '2002-01-01Z' AND id % 100 <> 0"))
	kept := db.Int("SELECT count(*) FROM log WHERE at < '2002-01-01Z'")
	assert.Positive(t, kept)
	assert.Equal(t, kept, db.Int("SELECT kept_held FROM ebb.rule_run"))
}
