package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/job"
)

// ChoosePairs returns the pairs of the calls store that a request asks for.
func (a *Activities) ChoosePairs(ctx context.Context, request job.RotateRequest) (pairs []policy.Pair, err error) {
	return perform(ctx, func(ctx context.Context) ([]policy.Pair, error) { return a.choosePairs(ctx, request) })
}

func (a *Activities) choosePairs(ctx context.Context, request job.RotateRequest) ([]policy.Pair, error) {
	if err := a.checkScheduleOwner(ctx); err != nil {
		return nil, err
	}
	p, err := stores.Load(a.policyFile)
	if err != nil {
		return nil, err
	}
	if err := a.checkCurrent(ctx, p); err != nil {
		return nil, err
	}
	pairs, err := calls.Choose(p, request)
	if err != nil {
		return nil, err
	}
	return pairs, stores.Prepare(ctx, a.pool, dbschema.Calls)
}

// Rotate rotates one pair if its turn has come. It reads the period afresh, since the job may have waited long.
func (a *Activities) Rotate(ctx context.Context, client, kind string) (outcome calls.Outcome, err error) {
	return perform(ctx, func(ctx context.Context) (calls.Outcome, error) {
		pairs, err := a.choosePairs(ctx, job.RotateRequest{Client: client, Kind: kind})
		if err != nil {
			return calls.Outcome{}, err
		}
		return calls.Rotate(ctx, a.pool, pairs[0], activity.GetInfo(ctx).WorkflowExecution.RunID)
	})
}
