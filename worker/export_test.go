package worker

import (
	"context"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// RecordFindings spares a test the wait for findingsPoll.
func (w *Worker) RecordFindings(ctx context.Context, book *ledger.Ledger) error {
	return w.recordFindings(ctx, book)
}
