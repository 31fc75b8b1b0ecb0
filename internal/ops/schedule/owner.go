package schedule

import (
	"context"
	"slices"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// databaseMemo names a schedule's database. It is on the schedule's action, where an update can change it,
// and from where Temporal copies it to each job for the worker to check.
const databaseMemo = "ebb_database"

// ForeignRemedy says what to do about a schedule of another database.
const ForeignRemedy = "give each database an EBB_TASK_QUEUE of its own, or, if this one has taken the other's place, run ebb schedule apply --take-over"

// DatabaseIn returns the database that a job's memo names, or "".
func DatabaseIn(memo *commonpb.Memo) string { return textOf(memo.GetFields()[databaseMemo]) }

// textOf returns a memo's text, or "" if it is absent or is something else.
func textOf(payload *commonpb.Payload) (text string) {
	if payload == nil || converter.GetDefaultDataConverter().FromPayload(payload, &text) != nil {
		return ""
	}
	return text
}

// standing compares a schedule of this task queue with what the policy wants of it, which may be nothing.
func (k Keeper) standing(ctx context.Context, found *client.ScheduleDescription, state *State) (Standing, error) {
	var database string
	if action, ok := found.Schedule.Action.(*client.ScheduleWorkflowAction); ok {
		mark, _ := action.Memo[databaseMemo].(*commonpb.Payload)
		database = textOf(mark)
	}
	wanted, marked := state.Job != "", k.Database == "" || database == k.Database
	if !marked && !k.TakeOver {
		if database != "" {
			return Foreign, nil
		}
		if adopted, err := k.adopts(ctx, found, state); err != nil || !adopted {
			return Unclaimed, err
		}
	}
	switch {
	case !wanted:
		return Unwanted, nil
	case marked && meaning(found.Schedule) == meaning(state.wanted):
		return InStep, nil
	}
	return Outdated, nil
}

// adopts decides on a schedule of release 0.1, which names no database. It is this database's if the ledger has
// a run of it. The ledger records only housekeeping, so for another job, or one that has never finished,
// it is enough that the policy wants a schedule of that name.
func (k Keeper) adopts(ctx context.Context, found *client.ScheduleDescription, state *State) (bool, error) {
	neverFinished := found.Info.NumActions <= len(found.Info.RunningWorkflows)
	if state.Job != "" && (state.Job != job.Housekeeping || neverFinished) {
		return true, nil
	}
	if k.Ledger == nil {
		return k.OlderLedger, nil // applying upgrades the ledger, and then decides
	}
	return k.Ledger.HasRunOf(ctx, state.ID, "schedule "+state.Name)
}

// CheckOwn refuses a task queue on which applying the policy would touch or compete with another database's schedules.
func CheckOwn(states []State) error {
	i := slices.IndexFunc(states, func(s State) bool { return s.Standing == Foreign || s.Standing == Unclaimed && s.Job != "" })
	if i < 0 {
		return nil
	}
	return policy.Position{}.Errorf("schedule %s is %s, so nothing was applied: %s", states[i].ID, states[i].Standing, ForeignRemedy)
}

// Remedy says how to bring a schedule into step.
func (s State) Remedy() string {
	if s.Standing == Foreign || s.Standing == Unclaimed {
		return ForeignRemedy
	}
	return "run ebb schedule apply"
}
