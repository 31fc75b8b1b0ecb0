package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// namedPartitions bounds the notes of one kind, since a report travels as a Temporal payload.
const namedPartitions = 50

func (a *Activities) mayMakePartitions(ctx context.Context, r *endedRun) bool {
	if !r.mayRemove() {
		return false
	}
	if slices.ContainsFunc(r.policy.AsWritten(), func(rule policy.Rule) bool { return !rule.Ahead.Every.IsZero() }) {
		return true
	}
	left, _ := partition.HasLeftovers(ctx, a.pool) // they harm nobody, and the next run looks again
	return left
}

// makePartitions begins a job only if there is something to do, which on most nights there is not.
func (a *Activities) makePartitions(ctx context.Context, r *endedRun) error {
	p, err := tenant.Expand(ctx, a.pool, r.policy)
	if err != nil {
		return err
	}
	ran := map[string]bool{}
	for _, rule := range r.report.Rules {
		ran[rule.Rule] = true
	}
	tasks, err := partition.Tasks(ctx, a.pool, p, func(rule string) bool { return ran[rule] })
	if err != nil {
		return err
	}
	if left, err := partition.HasLeftovers(ctx, a.pool); err != nil || !left && len(tasks) == 0 {
		return err
	}
	var outcome partition.Outcome
	making := attempt.Job{Caller: a.callerAfter(ctx, r, "partitions"), Kind: partition.AheadKind, Pool: a.pool, Policy: r.policy,
		Leaves: func() string {
			if len(outcome.Obstacles) == 0 {
				return ""
			}
			return outcome.Obstacles[0]
		}}
	err = making.Do(ctx, func(ctx context.Context, at *attempt.Attempt) error {
		return outcome.MakeAhead(ctx, a.pool, p, at, tasks)
	})
	var made []string
	for _, event := range outcome.Events {
		made = append(made, event.Text("made"))
	}
	r.note(firstOf(made, "%d partitions in all were made")...)
	r.note(firstOf(outcome.Obstacles, "%d tables in all lack partitions")...)
	if len(outcome.Obstacles) > 0 {
		r.outcome.Status = job.StatusUnfinished
	}
	if errors.Is(err, attempt.ErrBusy) {
		return errors.New("another run is making some, so the next run makes the rest")
	}
	return err
}

func firstOf(notes []string, count string) []string {
	if len(notes) <= namedPartitions {
		return notes
	}
	return append(notes[:namedPartitions:namedPartitions], fmt.Sprintf(count, len(notes)))
}
