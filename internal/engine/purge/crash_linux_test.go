package purge

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// crashAfter runs a rule on 300 rows. After three batches of 50 it does something, and crashes the server, which
// has written no WAL of its own accord. It returns how many rows were there after the crash.
func (s site) crashAfter(something func(book *ledger.Ledger, run int64)) (left int64) {
	ctx, book := s.t.Context(), ledger.New(s.Pool)
	s.Exec(`DROP TABLE IF EXISTS logs; CREATE TABLE logs AS SELECT n AS id, timestamptz '2001-01-01Z' AS at FROM generate_series(1, 300) n`)
	p, rule, err := s.plan("{" + oldRows + "table: logs, brake: off}")
	require.NoError(s.t, err)
	entry := ledger.Entry{Rule: rule.Name, Action: string(rule.Action), Lanes: 1, Tables: rule.TableNames()}
	run, err := book.Begin(ctx, ledger.Run{Execution: time.Now().String()}, p, []ledger.Entry{entry})
	require.NoError(s.t, err)
	passes := Passes{Pool: s.Pool, Rule: rule, Run: book.RuleRun(run.ID, rule.Name)}
	require.NoError(s.t, passes.Run.Acquire(ctx))
	require.NoError(s.t, passes.First(ctx, nil))
	lane, err := passes.Run.Enter(ctx, 1)
	require.NoError(s.t, err)

	const walWriter = `FROM pg_stat_activity WHERE backend_type = 'walwriter'`
	s.WaitFor(`SELECT count(*) = 1 ` + walWriter + ` AND wait_event = 'WalWriterMain'`)
	writer, batches := int(s.Int(`SELECT pid `+walWriter)), 0
	require.NoError(s.t, syscall.Kill(writer, syscall.SIGSTOP))
	w := &Worker{Pool: s.Pool, Rule: rule, Lane: lane, Lag: &pace.Lag{}, MayGoOn: func() error {
		if batches++; batches != 4 {
			return nil
		}
		something(book, run.ID)
		require.NoError(s.t, syscall.Kill(writer, syscall.SIGKILL))
		require.Eventually(s.t, func() bool {
			s.Pool.Reset()
			var restarted bool
			return s.Pool.QueryRow(ctx, `SELECT pid <> $1 `+walWriter, writer).Scan(&restarted) == nil && restarted
		}, time.Minute, 20*time.Millisecond)
		left = s.Int(`SELECT count(*) FROM logs`)
		return book.Resume(ctx, run.ID)
	}}
	_, err = w.Cross(ctx, time.Now().Add(time.Hour))
	require.NoError(s.t, err)
	state, err := passes.Run.State(ctx)
	require.NoError(s.t, errors.Join(err, book.End(ctx, run.ID, "completed", "")))
	assert.Zero(s.t, s.Int(`SELECT count(*) FROM logs`), "due rows were passed over")
	assert.EqualValues(s.t, 300, state.Tables[0].Deleted)
	return left
}

func TestBatchesThatACrashTakesBackAreDoneAgain(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, map[string]string{"synchronous_commit": "local", "restart_after_crash": "on", "autovacuum": "off"})
	s := site{pgtest.On(t, server), t}
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), s.Pool))
	s.Exec(`CREATE TABLE other (id int)`)
	nothing := func(*ledger.Ledger, int64) {}

	assert.Greater(t, s.crashAfter(nothing), int64(150), "the crash took nothing back")
	assert.EqualValues(t, 150, s.crashAfter(func(book *ledger.Ledger, run int64) { require.NoError(t, book.Pause(t.Context(), run)) }), "after a pause")
	assert.EqualValues(t, 150, s.crashAfter(func(*ledger.Ledger, int64) { s.hold("other", "true") }), "after a hold")

	s.Exec(`ALTER SYSTEM SET synchronous_standby_names = 'absent'`)
	s.Exec(`SELECT pg_reload_conf()`)
	s.WaitFor(`SELECT current_setting('synchronous_standby_names') <> ''`)
	assert.EqualValues(t, 150, s.crashAfter(nothing), "with a synchronous standby")
}
