package campaign

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// killCommand kills a command that has got as far as the database. Some do their job themselves, and the others leave it to the workers.
func killCommand(tr *trial, random *rand.Rand, struck func()) {
	jobs := tr.jobsAtWork()
	if len(jobs) == 0 {
		return
	}
	chosen := pick(random, jobs...)
	for process, job := range tr.atWorkNow() {
		if job == chosen && process.Output().Stderr != "" {
			if process.Kill(); process.Status() < 0 {
				struck()
			}
			return
		}
	}
}

// steer pauses or cancels a job of any kind that is at work, and requires that no further row goes.
func (tr *trial) steer(random *rand.Rand, verb string, struck func()) (run string) {
	running := tr.Texts(`SELECT DISTINCT run FROM ebb.rule_run WHERE status = 'running' AND lease_until > now() ORDER BY run`)
	if len(running) == 0 {
		return ""
	}
	run, failovers := pick(random, running...), tr.failovers.Load()
	if tr.ask(verb, run).status != 0 {
		return run
	}
	struck()
	removed := removedSQL + ` WHERE run = $1::text::bigint`
	before := tr.Int(removed, run)
	time.Sleep(700 * time.Millisecond) // more than lies between two batches
	if after := tr.Int(removed, run); after > before && !tr.failedOverSince(failovers) {
		tr.violation("rows went after ebb "+verb, []string{fmt.Sprintf("run %s had removed %d, and then %d", run, before, after)})
	}
	return run
}

func cancelJob(tr *trial, random *rand.Rand, struck func()) { tr.steer(random, "cancel", struck) }

func pauseJob(tr *trial, random *rand.Rand, struck func()) {
	run := tr.steer(random, "pause", struck)
	if run == "" {
		return
	}
	// A job that follows the paused one, or takes it over, is paused too.
	if !within(time.Minute, func() bool {
		return tr.ask("resume").status != 1 && !tr.exists(`ebb.rule_run WHERE paused AND ended_at IS NULL`)
	}) {
		tr.violation("a run cannot be resumed", []string{run})
	}
}
