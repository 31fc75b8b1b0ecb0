package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/messages/messageadmin"
	"github.com/ebb/ebb/job"
)

// BeginCancel checks the request and the database, and returns the moment after which a change spares a message.
func (a *Activities) BeginCancel(ctx context.Context, request job.CancelRequest) (began time.Time, err error) {
	err = withHeartbeat(ctx, nil, func(ctx context.Context) (err error) {
		if err := a.checkCancel(ctx, request); err != nil {
			return err
		}
		began, err = messageadmin.Now(ctx, a.pool)
		return err
	})
	return began, classify(ctx, err)
}

// CancelInBatches cancels the chosen messages. A retry finds only those that are left.
func (a *Activities) CancelInBatches(ctx context.Context, request job.CancelRequest, began time.Time) (report job.CancelReport, err error) {
	err = withHeartbeat(ctx, nil, func(ctx context.Context) (err error) {
		if err := a.checkCancel(ctx, request); err != nil {
			return err
		}
		report, err = messageadmin.Cancel(ctx, a.pool, request, began, activity.GetInfo(ctx).WorkflowExecution.RunID)
		return err
	})
	return report, classify(ctx, err)
}

func (a *Activities) checkCancel(ctx context.Context, request job.CancelRequest) error {
	if err := request.Check(); err != nil {
		return policy.Position{}.Errorf("%v", err)
	}
	if err := a.checkCaller(ctx, nil, job.Request{Database: request.Database}); err != nil {
		return err
	}
	return dbschema.Messages.RequireCurrent(ctx, a.pool)
}
