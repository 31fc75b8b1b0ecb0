package campaign

import (
	"fmt"
	"syscall"
	"time"
)

// upgrade replaces the released workers one by one in mid-run, and then gives the policy the rules that the release lacks.
func (tr *trial) upgrade() {
	tr.awaitRemoval(time.Minute)
	run := tr.Int(`SELECT max(id) FROM ebb.run`)
	open := func() bool { return tr.Int(`SELECT count(*) FROM ebb.run WHERE id = $1 AND ended_at IS NULL`, run) > 0 }
	for i := range tr.workers {
		w := &tr.workers[i]
		tr.note(fmt.Sprint("upgrading worker ", i))
		w.Signal(syscall.SIGTERM)
		w.Status()
		if i == 0 && open() {
			tr.count("rolling upgrade", crashes)
		}
		w.project.Program = ""
		tr.startWorker(i)
		tr.awaitRemoval(2 * time.Second)
	}
	tr.released.Store(false)
	within(3*time.Minute, func() bool { return !open() })
	tr.none("the upgrade failed the run in flight", fmt.Sprintf(`
		SELECT rule, status, reason FROM ebb.rule_run WHERE run = %d AND status NOT IN ('completed', 'unfinished')`, run))
	tr.writePolicy()
}
