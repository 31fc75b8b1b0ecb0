package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/job"
)

// BeginCancel checks the request and the database, and returns the moment after which a change spares a message.
func (a *Activities) BeginCancel(ctx context.Context, request job.CancelRequest) (began time.Time, err error) {
	return perform(ctx, func(ctx context.Context) (time.Time, error) {
		if err := a.checkCancel(ctx, request); err != nil {
			return time.Time{}, err
		}
		return admin.Now(ctx, a.pool)
	})
}

// CancelInBatches cancels the chosen messages. A retry finds only those that are left.
func (a *Activities) CancelInBatches(ctx context.Context, request job.CancelRequest, began time.Time) (report job.CancelReport, err error) {
	return perform(ctx, func(ctx context.Context) (job.CancelReport, error) {
		if err := a.checkCancel(ctx, request); err != nil {
			return job.CancelReport{}, err
		}
		return admin.Cancel(ctx, a.pool, request, began, activity.GetInfo(ctx).WorkflowExecution.RunID)
	})
}

func (a *Activities) checkCancel(ctx context.Context, request job.CancelRequest) error {
	if err := request.Check(); err != nil {
		return policy.Position{}.Errorf("%v", err)
	}
	if err := a.checkDatabase(ctx, request.Database); err != nil {
		return err
	}
	return stores.Prepare(ctx, a.pool, dbschema.Messages)
}
