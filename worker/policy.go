package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
)

// policyPoll is how soon a worker notices an edit of its policy.
const policyPoll = 2 * time.Second

// prepare brings the ledger and the stores up to date, and adopts the policy. It returns no policy if the file
// cannot be read: each run then says why, and followPolicy adopts it once it is mended.
func (w *Worker) prepare(ctx context.Context) (*policy.Policy, error) {
	if err := postgres.RequirePrimary(ctx, w.background); err != nil {
		return nil, err
	}
	p, err := stores.Load(w.options.PolicyFile)
	if err := dbschema.Ledger.Migrate(stores.Migrating(ctx, p), w.background); err != nil {
		return nil, err
	}
	if w.warn(ctx, "the policy cannot be read", err); p == nil {
		return nil, nil
	}
	if err := stores.Upgrade(ctx, w.background, p); err != nil {
		return nil, err
	}
	return p, w.adopt(ctx, p)
}

// followPolicy adopts each edit of the policy. The one adopted so far may be nil.
func (w *Worker) followPolicy(ctx context.Context, adopted *policy.Policy) {
	for pace.Sleep(ctx, policyPoll) == nil {
		p, err := stores.Load(w.options.PolicyFile)
		if err != nil || adopted != nil && schedule.Same(p, adopted) && p.Edition == adopted.Edition {
			continue // each run tells of a broken policy
		}
		if err = w.adopt(ctx, p); err == nil {
			adopted = p
		}
		w.warn(ctx, "the changed policy was not applied", err)
	}
}

// adopt applies the policy if that is this worker's to do. Otherwise it records that the policy is in use, so that
// the next one to be applied supersedes it.
func (w *Worker) adopt(ctx context.Context, p *policy.Policy) error {
	if w.options.ApplySchedules {
		return w.applySchedules(ctx, p)
	}
	err := ledger.New(w.background).Use(ctx, w.options.TaskQueue, p)
	if _, superseded := errors.AsType[ledger.Superseded](err); superseded {
		// The worker stays up, since it reads its file afresh for each run.
		w.options.Logger.Warn("this worker leaves all runs to others", "reason", err)
		return nil
	}
	return err
}

func (w *Worker) applySchedules(ctx context.Context, p *policy.Policy) error {
	keeper := schedule.Keeper{Client: w.client.ScheduleClient(), TaskQueue: w.options.TaskQueue, TakeOver: w.options.TakeOverSchedules}
	applied, err := keeper.ApplyPolicy(ctx, w.background, p, w.say)
	for _, s := range applied.Schedules {
		line := "schedule " + s.Name + " " + cmp.Or(s.Change, "is "+string(s.Standing))
		if s.Standing != schedule.Unwanted && len(s.NextRuns) > 0 {
			line += "; its next run is at " + human.Moment(s.NextRuns[0])
		}
		w.say(line)
	}
	return err
}
