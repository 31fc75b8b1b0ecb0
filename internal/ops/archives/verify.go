package archives

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// Verification is the outcome of reading an archive back.
type Verification struct {
	Status job.Status `json:"status"`
	search.Audit
	// ReceiptFault is the last of the faults, if the receipts lack one that the ledger remembers.
	ReceiptFault *format.Fault `json:"-"`
}

// Verify reads all segments back, and then compares the receipts with the chains that the ledger remembers.
func Verify(ctx context.Context, reader *search.Reader, chains []ledger.Chain, progress func(rows, of int64)) (v Verification, err error) {
	if v.Audit, err = reader.Audit(ctx, progress); err != nil {
		return v, err
	}
	// Anyone may verify another database's archive, so only the receipts that this one wrote here count.
	chains = slices.DeleteFunc(chains, func(c ledger.Chain) bool { return c.Archive != reader.Store.URL() })
	if v.ReceiptFault, err = receipt.Compare(ctx, reader.Store, chains); err != nil {
		return v, err
	}
	if v.ReceiptFault != nil {
		v.Faults = append(v.Faults, v.ReceiptFault)
	}
	if v.Status = StatusOf(v.Faults); v.Status == job.StatusCompleted && len(v.Cold) > 0 {
		v.Status = job.StatusUnfinished
	}
	return v, nil
}

// SegmentFaults leaves out the receipts' fault.
func (v Verification) SegmentFaults() []*format.Fault {
	if v.ReceiptFault != nil {
		return v.Faults[:len(v.Faults)-1]
	}
	return v.Faults
}

// ReceiptsVerdict is the outcome of checking an archive's receipts.
type ReceiptsVerdict struct {
	Status job.Status `json:"status"`
	receipt.Verdict
}

// VerifyReceipts checks the chain and the signatures, and compares them with the chains that the ledger remembers, if any.
func VerifyReceipts(ctx context.Context, store storage.Reader, trust receipt.Trust, chains []ledger.Chain) (v ReceiptsVerdict, err error) {
	if v.Verdict, err = receipt.Verify(ctx, store, trust); err != nil {
		return v, err
	}
	fault, err := receipt.Compare(ctx, store, chains)
	if err != nil {
		return v, err
	}
	if fault != nil && !slices.ContainsFunc(v.Faults, func(f *format.Fault) bool { return f.Path == fault.Path }) {
		v.Faults = append(v.Faults, fault)
	}
	v.Status = StatusOf(v.Faults)
	return v, nil
}
