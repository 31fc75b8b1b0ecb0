package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/ebb/ebb/internal/archive/receipt"
)

// writeReceipts writes all that wait, and otherwise logs why and returns that as a note. They are safe in the ledger, so that fails no job.
func (a *Activities) writeReceipts(ctx context.Context, mayBegin bool) (notes []string) {
	// Under a file that is broken or superseded, a later run writes them.
	p, err := a.policies.read()
	if err != nil || p.Archive.URL == "" || a.checkCurrent(ctx, p) != nil {
		return nil
	}
	if err := receipt.Write(ctx, a.ledger, p, receipt.Options{TaskQueue: activity.GetInfo(ctx).TaskQueue, MayBegin: mayBegin}); err != nil {
		activity.GetLogger(ctx).Warn("receipts were not written", "error", message(err))
		return []string{message(err)}
	}
	return nil
}
