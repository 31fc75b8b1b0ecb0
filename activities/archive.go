package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/job"
)

// settleAttempts is how often a run waits for an archive that is away, before it leaves it to the next.
const settleAttempts = 4

// tendArchive is an ended run's last step. What it cannot do goes into the report.
func (a *Activities) tendArchive(ctx context.Context, report *job.Report) error {
	err := archive.SettleLeft(ctx, a.ledger, "")
	if err == nil || isTransient(err) && activity.GetInfo(ctx).Attempt < settleAttempts {
		return err
	}
	report.Notes = append(report.Notes, "the archive may hold copies of rows that stayed, until a later run can "+message(err))
	if report.Status == job.StatusCompleted {
		report.Status = job.StatusUnfinished
	}
	return nil
}
