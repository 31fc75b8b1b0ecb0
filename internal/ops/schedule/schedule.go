// Package schedule keeps Temporal's Schedules in step with the policy.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/policy"
)

const (
	// ownerMemo marks a schedule with the task queue whose policy made it. An ID's prefix would
	// not do: one queue's name may start with another's.
	ownerMemo = "ebb_task_queue"
	// listingDelay is how long Apply waits for Temporal's listing to catch up with a new schedule.
	listingDelay = 10 * time.Second
)

// Standing says how a schedule in Temporal compares with the policy.
type Standing string

// The standings.
const (
	InStep     Standing = "in step"
	NotApplied Standing = "not applied"
	Outdated   Standing = "outdated"
	Unwanted   Standing = "not in the policy"
	Foreign    Standing = "another database's"
	// Unclaimed names no database, and the ledger has no run of it.
	Unclaimed Standing = "not known to be this database's"
)

// State is one schedule, in the policy or in Temporal or in both.
type State struct {
	Name     string   `json:"name"`
	ID       string   `json:"id"`
	Job      string   `json:"job,omitempty"`
	Cron     string   `json:"cron,omitempty"`
	TimeZone string   `json:"time_zone,omitempty"`
	Standing Standing `json:"standing"`
	// Change is what Apply did: created, updated, removed or unchanged.
	Change string `json:"change,omitempty"`
	// Paused is set in Temporal, and Apply leaves it as it is.
	Paused    bool        `json:"paused"`
	NextRuns  []time.Time `json:"next_runs"`
	LastRun   time.Time   `json:"last_run,omitzero"`
	Running   bool        `json:"running"`
	ChangedAt time.Time   `json:"changed_at,omitzero"`

	wanted client.Schedule
}

// Keeper looks after the schedules of one task queue.
type Keeper struct {
	Client    client.ScheduleClient
	TaskQueue string
	// Database is the lasting identity of the policy's database. Without it, a listing cannot tell whose a schedule is.
	Database string
	// Ledger is nil where the database has none.
	Ledger *ledger.Ledger
	// OlderLedger means that the database has a ledger which cannot be read until it is upgraded.
	OlderLedger bool
	// TakeOver makes every schedule of the task queue this database's.
	TakeOver bool
}

func (k Keeper) id(name string) string { return k.TaskQueue + "-schedule-" + name }

// List returns the policy's schedules as Temporal has them, and then those that an earlier policy left.
func (k Keeper) List(ctx context.Context, p *policy.Policy) ([]State, error) {
	states := []State{}
	for _, w := range wantedBy(p) {
		id := k.id(w.Name)
		state := State{Name: w.Name, ID: id, Job: w.Workflow, Cron: w.Cron, TimeZone: w.Zone.String(), wanted: w.schedule(id, k.TaskQueue, k.Database)}
		if err := k.describe(ctx, &state); err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	ids, err := k.ownIDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if slices.ContainsFunc(states, func(s State) bool { return s.ID == id }) {
			continue
		}
		state := State{Name: strings.TrimPrefix(id, k.id("")), ID: id}
		if err := k.describe(ctx, &state); err != nil {
			return nil, err
		}
		if state.Standing != NotApplied { // the listing lags behind a removal
			states = append(states, state)
		}
	}
	return states, nil
}

func (k Keeper) describe(ctx context.Context, state *State) error {
	state.NextRuns = []time.Time{}
	found, err := k.Client.GetHandle(ctx, state.ID).Describe(ctx)
	switch {
	case notFound(err):
		state.Standing = NotApplied
		return nil
	case err != nil:
		return fmt.Errorf("read schedule %s: %w", state.ID, err)
	case !k.owns(found.Memo):
		return fmt.Errorf("schedule %s exists, but ebb did not make it for this task queue: rename yours in the policy, or delete that one", state.ID)
	}
	if state.Standing, err = k.standing(ctx, found, state); err != nil {
		return err
	}
	info := found.Info
	state.Paused, state.Running = found.Schedule.State.Paused, len(info.RunningWorkflows) > 0
	state.ChangedAt = info.CreatedAt
	if info.LastUpdateAt.After(info.CreatedAt) {
		state.ChangedAt = info.LastUpdateAt
	}
	if !state.Paused {
		state.NextRuns = append(state.NextRuns, info.NextActionTimes...)
	}
	if n := len(info.RecentActions); n > 0 {
		state.LastRun = info.RecentActions[n-1].ActualTime
	}
	return nil
}

func notFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}

func (k Keeper) owns(memo *commonpb.Memo) bool {
	return textOf(memo.GetFields()[ownerMemo]) == k.TaskQueue
}

func (k Keeper) ownIDs(ctx context.Context) (ids []string, err error) {
	entries, err := k.Client.List(ctx, client.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err == nil && k.owns(entry.Memo) {
			ids = append(ids, entry.ID)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("list the schedules: %w", err)
	}
	slices.Sort(ids)
	return ids, nil
}

// Apply creates, updates and removes the task queue's own schedules until they match the policy.
// It takes the result of List, and leaves other databases' schedules alone.
func (k Keeper) Apply(ctx context.Context, states []State) ([]State, error) {
	var created []string
	for i := range states {
		state := &states[i]
		if state.Standing == NotApplied {
			created = append(created, state.ID)
		}
		if err := k.apply(ctx, state); err != nil {
			return nil, fmt.Errorf("apply schedule %s: %w", state.Name, err)
		}
	}
	return states, k.awaitListing(ctx, created)
}

func (k Keeper) apply(ctx context.Context, state *State) (err error) {
	handle, want := k.Client.GetHandle(ctx, state.ID), state.wanted
	switch state.Standing {
	case Foreign, Unclaimed:
		return nil
	case InStep:
		state.Change = "unchanged"
		return nil
	case Unwanted:
		state.Change, state.NextRuns = "removed", []time.Time{}
		if err := handle.Delete(ctx); !notFound(err) {
			return err
		}
		return nil
	case Outdated:
		state.Change = "updated"
		err = handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(now client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			note := want.State.Note
			if want.State = now.Description.Schedule.State; !want.State.Paused { // a paused one's note says why
				want.State.Note = note
			}
			return &client.ScheduleUpdate{Schedule: &want}, nil
		}})
	case NotApplied:
		state.Change = "created"
		_, err = k.Client.Create(ctx, client.ScheduleOptions{
			ID: state.ID, Spec: *want.Spec, Action: want.Action, Overlap: want.Policy.Overlap, CatchupWindow: want.Policy.CatchupWindow,
			Memo: map[string]any{ownerMemo: k.TaskQueue}, Note: want.State.Note,
		})
	}
	// Another apply may have been a moment faster.
	if err != nil && !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return k.describe(ctx, state)
}

// awaitListing makes sure that the next Apply can find, and so remove, what this one created.
func (k Keeper) awaitListing(ctx context.Context, created []string) error {
	for deadline := time.Now().Add(listingDelay); len(created) > 0 && time.Now().Before(deadline); {
		listed, err := k.ownIDs(ctx)
		created = slices.DeleteFunc(created, func(id string) bool { return slices.Contains(listed, id) })
		if err != nil || len(created) == 0 {
			return err
		}
		if err := pace.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
