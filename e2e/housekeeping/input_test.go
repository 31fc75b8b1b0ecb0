package housekeeping_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// closedPort returns a loopback address on which nothing listens.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func requireOneLine(t *testing.T, stderr, pattern string) {
	t.Helper()
	require.Regexp(t, pattern, stderr)
	require.Equal(t, 1, strings.Count(stderr, "\n"), stderr)
}

func TestBadPolicyOrCallGetsOneMessageAndTouchesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+`CREATE VIEW recent AS TABLE events; CREATE TABLE clocks (at timestamp)`)
	// The sound rule takes lines 3 to 9.
	sound := rule("orders", withItems, "pace: {workers: 1}")
	for _, c := range []struct{ rule, message string }{
		{rule("events", "were: id < 5"), `ebb.yaml:15.*"where"`},
		{rule("event"), `ebb.yaml:11.*table "event" not found.*"events"`},
		{rule("recent"), `ebb.yaml:11.*not an ordinary table`},
		{rule("events", "age: att"), `ebb.yaml:14.*column "att" not found`},
		{rule("events", "age: note"), `ebb.yaml:14.*must be a timestamp`},
		{rule("events", "age: id"), `ebb.yaml:14.*age_unit`},
		{rule("clocks"), `ebb.yaml:12.*time_zone`},
		{rule("events", "keep: 30"), `ebb.yaml:14`},
		{rule("events", "where: order_id = 1"), `ebb.yaml:15.*"order_id" does not exist`},
		{rule("events", "where: false) OR (true"), `ebb.yaml:15`},
		{rule("events", withItems), `ebb.yaml:15.*no foreign key`},
		{rule("public.orders", "name: shadowed"), `ebb.yaml:10.*could own no row`},
	} {
		s.setRules(sound, c.rule)
		requireOneLine(t, s.StartRun().Wait(2).Stderr, c.message)
	}
	s.setRules(sound)
	requireOneLine(t, s.StartRun("--rule", "order").Wait(2).Stderr, `unknown rule "order".*"orders"`)
	requireOneLine(t, s.StartRun("--rule", "").Wait(2).Stderr, `unknown rule ""`)
	requireOneLine(t, s.StartRun("orders").Wait(2).Stderr, `"orders"`)
	requireOneLine(t, s.StartRun("--as-of", "2999-01-01").Wait(2).Stderr, "lies in the future")
	requireOneLine(t, s.Ebb(2, "worker", "--policy", "missing.yaml").Stderr, "missing.yaml")
	require.Equal(t, int64(200), s.Plan().Rules[0].Tables[0].Due)

	s.requireNoLedger()
	s.requireUntouched("orders", "items", "events")
}

func TestUnreachableServerGetsOneMessageAndTouchesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("events"))
	closed := closedPort(t)
	requireOneLine(t, s.StartRun("--temporal-address", closed).Wait(1).Stderr, "cannot reach Temporal at "+closed)
	for url, status := range map[string]int{"postgres://app:hunter2@" + closed + "/app": 1, "postgres://app:hunter2%@" + closed + "/app": 2} {
		printed := s.StartRun("--database-url", url).Wait(status)
		requireOneLine(t, printed.Stderr, "PostgreSQL at "+closed+"|URL cannot be read")
		require.NotContains(t, fmt.Sprint(printed), "hunter2")
	}

	// The application's own variable must not choose the database.
	host, port, _ := net.SplitHostPort(closed)
	s.Env = append(s.Env, "DATABASE_URL="+s.URL, "EBB_DATABASE_URL=", "PGHOST="+host, "PGPORT="+port)
	requireOneLine(t, s.StartRun().Wait(1).Stderr, "PostgreSQL at "+closed)

	s.requireNoLedger()
	s.requireUntouched("events")
}

func TestStandbyIsRefusedButCanBePlannedOn(t *testing.T) {
	t.Parallel()
	primary := pgtest.Server(t, nil)
	s := sceneOn(t, pgtest.On(t, primary), deletes, ordersSQL, rule("orders", withItems))
	standby, err := primary.StartStandby(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, standby.Stop()) })
	s.Setenv("EBB_DATABASE_URL", standby.URL(s.Name))

	requireOneLine(t, s.StartRun().Wait(1).Stderr, "read-only standby")
	require.Equal(t, int64(400), s.Plan().Rules[0].Tables[1].Due)
	s.requireUntouched("orders")
}

func TestReadOnlyArchiveFailsItsRuleAndDeletesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL+ordersSQL, rule("orders", withItems), rule("events", "action: delete"))
	require.NoError(t, os.Mkdir(s.Path("archive"), 0o555))
	for _, name := range []string{filepath.Dir(s.Dir), s.Dir, s.Path("ebb.yaml")} {
		require.NoError(t, os.Chmod(name, 0o755))
	}
	s.Env = append(s.Env, unprivileged+"=1", "HOME="+s.Dir, "XDG_CONFIG_HOME="+s.Dir)

	require.Regexp(t, "cannot write to the archive.*permission denied", ruleOf(t, s.run(1), "orders").Reason)
	s.requireUntouched("orders", "items")
	s.requireSplit("events", "id <= 200", "false")
}

func TestDamagedFileFailsItsRuleAndDeletesNothing(t *testing.T) {
	t.Parallel()
	for name, gate := range map[string]func(*scene) *ebbtest.Gate{
		"before Verify": func(s *scene) *ebbtest.Gate {
			return s.gateAtMove(ledger.SegmentWriting, ledger.SegmentWritten, "true")
		},
		"long after Verify": func(s *scene) *ebbtest.Gate { return s.gateBeforeBatches() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ordersScene(t, archives)
			held := gate(s)
			run := s.StartRun()
			held.Await()
			data := readFile(t, s.firstDataFile())
			data[len(data)/4] ^= 1
			require.NoError(t, os.WriteFile(s.firstDataFile(), data, 0o600))
			s.Exec(`UPDATE ebb.segment SET verified_at = verified_at - interval '1 day' WHERE verified_at IS NOT NULL`)
			held.Open()

			require.Contains(t, s.finish(run, 1).Rules[0].Reason, "is damaged")
			s.requireUntouched("orders", "items")
			s.run(0)
			s.requireDueOrdersRemoved()
		})
	}
}
