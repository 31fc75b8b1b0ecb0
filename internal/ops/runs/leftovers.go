// Package runs acts on open runs, in the ledger and in Temporal together.
package runs

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// EndLeftovers ends the runs that a killed command left in a Temporal that nobody else uses, except the one
// that the caller is about to join. They would wake up under the caller's worker, and run rules that nobody asked for.
func EndLeftovers(ctx context.Context, c client.Client, book *ledger.Ledger, workflowID, policyHash string, say func(string)) error {
	open, err := book.OpenRuns(ctx)
	if err != nil {
		return err
	}
	const reason = "it was interrupted, and a run with other rules or another policy followed"
	for _, run := range open {
		if run.WorkflowID == workflowID && run.PolicyHash == policyHash {
			continue
		}
		err := c.TerminateWorkflow(ctx, run.WorkflowID, run.Execution, reason)
		if _, elsewhere := errors.AsType[*serviceerror.NotFound](err); elsewhere {
			continue
		}
		if err != nil {
			return err
		}
		if err := book.End(ctx, run.ID, job.StatusUnfinished, reason); err != nil {
			return err
		}
		say(fmt.Sprintf("ended the interrupted run %d, which had other rules or another policy; planning afresh", run.ID))
	}
	return nil
}
