package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/job"
)

// cancelMessages fixes its moment first, so that a retry cannot take messages that failed later.
func cancelMessages(ctx workflow.Context, request job.CancelRequest) (report job.CancelReport, err error) {
	var began time.Time
	if err = execute(ctx, "check the request and fix the moment", do.BeginCancel, request).Get(ctx, &began); err == nil {
		err = execute(ctx, "cancel in batches", do.CancelInBatches, request, began).Get(ctx, &report)
	}
	return report, cause(err)
}
