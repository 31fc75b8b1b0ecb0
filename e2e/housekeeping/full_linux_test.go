package housekeeping_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestArchiveThatFillsUpFailsItsRuleAndDeletesNothingUnproved(t *testing.T) {
	t.Parallel()
	s := ordersScene(t, archives)
	s.migrate()
	gate := s.Gate("INSERT", "ebb.segment", afterOneSegment)
	run := s.StartRun()
	gate.Await()
	// Filling a real disk takes a mount. This limit cuts each write short in the same way.
	require.NoError(t, unix.Prlimit(run.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: 100}, nil))
	first := s.Text("SELECT min(id) FROM orders")
	gate.Open()

	require.Contains(t, s.finish(run, 1).Rules[0].Reason, "cannot write to the archive")
	s.requireRemoved("orders", "id < "+first)
	s.requireRemoved("items", "order_id < "+first)
	s.run(0)
	s.requireDueOrdersRemoved()
}
