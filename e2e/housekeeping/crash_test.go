package housekeeping_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const afterOneSegment = "segments('sealed') > 0"

func ordersScene(t *testing.T, action string) *scene {
	return newScene(t, action, ordersSQL, rule("orders", withItems, smallBatches))
}

func (s *scene) requireDueOrdersRemoved() {
	s.t.Helper()
	s.requireRemoved("orders", "id <= 200")
	s.requireRemoved("items", "order_id <= 200")
}

func (s *scene) attempts() int64 { return s.Int("SELECT sum(fences[1]) FROM ebb.rule_run") }

// requireResumes starts a worker in place of a killed one, which must finish the same run.
func (s *scene) requireResumes(run *ebbtest.Process) {
	s.t.Helper()
	before := s.attempts()
	s.Worker()
	await(s.t, "the run to resume", func() bool { return s.attempts() > before })
	require.Equal(s.t, int64(1), s.finish(run, 0).Run)
	s.requireDueOrdersRemoved()
}

func TestKilledWorkerIsResumed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		action string
		gate   func(*scene) *ebbtest.Gate
	}{
		"in a delete rule's batch": {deletes, func(s *scene) *ebbtest.Gate { return s.gateAtRow("orders", 150) }},
		"in Write, before its files": {archives, func(s *scene) *ebbtest.Gate {
			s.migrate()
			return s.Gate("INSERT", "ebb.segment", afterOneSegment)
		}},
		"in Write, before it records its files as written": {archives, func(s *scene) *ebbtest.Gate {
			return s.gateAtMove(ledger.SegmentWriting, ledger.SegmentWritten, afterOneSegment)
		}},
		"in Delete": {archives, func(s *scene) *ebbtest.Gate { return s.gateAtRow("orders", 150) }},
		"in Delete, while sealing": {archives, func(s *scene) *ebbtest.Gate {
			return s.gateAtMove(ledger.SegmentClosed, ledger.SegmentSealed, "true")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ordersScene(t, c.action)
			gate := c.gate(s)
			worker, run := s.Worker(), s.Start("run", "--json")
			gate.Await()
			worker.Kill()
			gate.Open()
			s.requireResumes(run)
		})
	}
}

// firstDataFile is a Parquet file of the one segment that the ledger has.
func (s *scene) firstDataFile() string {
	return s.Path("archive", s.Text("SELECT files[2] FROM ebb.segment"))
}

func TestWorkerKilledInVerifyIsResumed(t *testing.T) {
	t.Parallel()
	s := ordersScene(t, archives)
	gate := s.gateAtMove(ledger.SegmentWriting, ledger.SegmentWritten, "true")
	worker, run := s.Worker(), s.Start("run", "--json")
	gate.Await()
	// Verify is the first to read the file, and waits on a pipe in its place.
	file := s.firstDataFile()
	require.NoError(t, os.Rename(file, s.Path("aside")))
	require.NoError(t, syscall.Mkfifo(file, 0o600))
	gate.Open()
	var pipe *os.File
	await(t, "Verify to open the file", func() bool {
		pipe, _ = os.OpenFile(file, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return pipe != nil
	})
	worker.Kill()
	require.NoError(t, pipe.Close())
	require.NoError(t, os.Rename(s.Path("aside"), file))
	require.Equal(t, int64(300), s.Int("SELECT count(*) FROM orders"))
	s.requireResumes(run)
}

func TestWorkerKilledWhileReplacingAStaleSegmentIsResumed(t *testing.T) {
	t.Parallel()
	s := ordersScene(t, archives)
	written, replaced := s.gateBeforeBatches(), s.gateAtMove(ledger.SegmentClosed, ledger.SegmentDiscarded, "true")
	worker, run := s.Worker(), s.Start("run", "--json")
	written.Await()
	s.change("UPDATE items SET note = 'changed' WHERE id = 3")
	written.Open()
	replaced.Await()
	worker.Kill()
	replaced.Open()
	s.requireResumes(run)
	require.Contains(t, s.Archived("public.items", "id, note"), "3|changed")
}

func TestFrozenWorkerThatWakesDoesNoHarm(t *testing.T) {
	ebbtest.Long(t)
	forBothActions(t, func(t *testing.T, action string) {
		s := ordersScene(t, action)
		early, late := s.gateAtRow("orders", 30), s.gateAtRow("orders", 70)
		frozen, run := s.Worker(), s.Start("run", "--json")
		early.Await()
		frozen.Signal(syscall.SIGSTOP)
		early.Open()
		s.Worker()
		await(t, "the second worker to take over", late.Reached)
		frozen.Signal(syscall.SIGCONT)
		late.Open()

		s.finish(run, 0)
		frozen.Signal(syscall.SIGTERM)
		frozen.Wait(0)
		s.requireDueOrdersRemoved()
	})
}

func TestBatchOfASupersededAttemptIsRolledBack(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := ordersScene(t, action)
		s.logRemovals("orders")
		gate := s.gateAtRow("orders", 50)
		run := s.StartRun()
		gate.Await()
		var held []string
		await(t, "the batch's transaction", func() bool {
			held = s.Texts(`SELECT xmax FROM orders WHERE id = 50 AND xmax::text <> '0'`)
			return len(held) > 0
		})
		_, err := ledger.New(s.Pool).RuleRun(1, "orders").Enter(t.Context(), 1)
		require.NoError(t, err)
		gate.Open()

		s.finish(run, 0)
		require.Zero(t, s.Int("SELECT count(*) FROM removal WHERE tx::text = $1", held[0]))
		s.requireDueOrdersRemoved()
	})
}

func TestDroppedConnectionsAreRiddenOut(t *testing.T) {
	t.Parallel()
	s := ordersScene(t, archives)
	gate := s.gateAtRow("orders", 150)
	run := s.StartRun()
	gate.Await()
	s.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
	gate.Open()

	s.finish(run, 0)
	s.requireDueOrdersRemoved()
}

// killedInMidRun kills an ebb run that has one rule of each action half done.
func killedInMidRun(t *testing.T, localTemporal bool) *scene {
	s := newScene(t, archives, eventsSQL+ordersSQL, rule("orders", withItems, smallBatches), rule("events", "action: delete", smallBatches))
	if localTemporal {
		s.Setenv("TEMPORAL_ADDRESS", "")
	}
	gates := []*ebbtest.Gate{s.gateAtRow("orders", 50), s.gateAtRow("events", 50)}
	run := s.StartRun()
	for _, gate := range gates {
		await(t, "the run's middle", gate.Reached)
	}
	run.Kill()
	for _, gate := range gates {
		gate.Open()
	}
	return s
}

func TestNewRunTakesOverWhenTemporalsStateIsLost(t *testing.T) {
	t.Parallel()
	s := killedInMidRun(t, false)
	s.Setenv("TEMPORAL_ADDRESS", "")

	require.Equal(t, int64(2), s.run(0).Run)
	require.Equal(t, job.StatusUnfinished, s.recall(1).Status)
	s.requireDueOrdersRemoved()
	s.requireSplit("events", "id <= 200", "false")
}

func TestKilledCommandCarriesOnWithItsLocalTemporal(t *testing.T) {
	t.Parallel()
	s := killedInMidRun(t, true)

	run := s.StartRun()
	require.Equal(t, int64(1), s.finish(run, 0).Run)
	require.Contains(t, run.Output().Stderr, "joined")
	s.requireDueOrdersRemoved()
	s.requireSplit("events", "id <= 200", "false")
}

func TestKilledCommandPlansAfreshUnderAChangedPolicy(t *testing.T) {
	t.Parallel()
	s := killedInMidRun(t, true)
	// The half-done segment's rule is gone from the policy, and must be settled all the same.
	s.setRules(rule("orders", withItems, "name: fewer-orders", "where: id <= 70"), rule("events", "action: delete", "where: id <= 70"))

	require.Equal(t, int64(2), s.run(0).Run)
	require.Equal(t, job.StatusUnfinished, s.recall(1).Status)
	s.requireRemoved("orders", "id <= 70")
	s.requireRemoved("items", "order_id <= 70")
	s.requireSplit("events", "id <= 70", "false")
}

func TestNoRowGoesAfterCtrlC(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := ordersScene(t, action)
		gate := s.gateAtRow("orders", 50)
		run := s.StartRun()
		gate.Await()
		run.Signal(os.Interrupt)
		run.AwaitStderr("cancelling the run")
		s.WaitFor("SELECT status = 'cancelled' FROM ebb.run")
		first := s.Text("SELECT min(id) FROM orders")
		gate.Open()

		require.Equal(t, job.StatusCancelled, s.finish(run, 3).Status)
		s.requireRemoved("orders", "id < "+first)
		s.requireRemoved("items", "order_id < "+first)
		s.run(0)
		s.requireDueOrdersRemoved()
	})
}

func TestCtrlCLeavesAClustersRunGoingAndTheSameCommandJoinsIt(t *testing.T) {
	t.Parallel()
	s := ordersScene(t, deletes)
	gate := s.gateAtRow("orders", 50)
	first := s.Start("run")
	first.AwaitStderr("no worker is polling")
	s.Worker()
	gate.Await()
	first.Signal(os.Interrupt)
	require.Contains(t, first.Wait(3).Stderr, "the run goes on")

	second := s.Start("run", "--json")
	second.AwaitStderr("is open already, so joined it")
	gate.Open()
	require.Equal(t, int64(1), s.finish(second, 0).Run)
	s.requireDueOrdersRemoved()
}

func TestRuleRunsInOnePlaceAtATime(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL+ordersSQL, rule("orders", withItems, smallBatches), rule("events", "action: delete", smallBatches))
	orders, events := s.gateAtRow("orders", 50), s.gateAtRow("events", 50)
	first := s.StartRun()
	orders.Await()
	events.Await()

	s.Setenv("TEMPORAL_ADDRESS", "")
	for _, rule := range s.run(3).Rules {
		require.Contains(t, rule.Reason, "run 1 is working on this rule")
		require.Zero(t, rule.Tables[0].Deleted)
	}
	orders.Open()
	events.Open()
	s.finish(first, 0)
	s.requireDueOrdersRemoved()
	s.requireSplit("events", "id <= 200", "false")
}
