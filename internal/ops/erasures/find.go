package erasures

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/policy"
)

// Findings are the requests that name one person.
type Findings struct {
	Found []Finding `json:"found"`
}

// Finding is one of them, with the receipts of its erasure, oldest first.
type Finding struct {
	erase.Trace
	Receipts []receipt.Entry `json:"receipts,omitempty"`
}

// Find says whether and when a person was erased. The book may be nil.
func Find(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, p *policy.Policy, subject, id string) (Findings, error) {
	findings := Findings{Found: []Finding{}}
	traces, err := erase.Traces(ctx, pool, book, p, subject, id)
	if err != nil {
		return findings, err
	}
	var receipts receipt.Listing
	if p.Archive.URL != "" {
		files, err := openIfKnown(ctx, book, p)
		if err == nil && len(traces) > 0 {
			receipts, err = receipt.List(ctx, files.Store, 0)
		}
		if err != nil {
			return findings, err
		}
	}
	for _, trace := range traces {
		finding := Finding{Trace: trace}
		for _, entry := range receipts.Receipts {
			if entry.Erasure == trace.Token {
				finding.Receipts = append(finding.Receipts, entry)
			}
		}
		findings.Found = append(findings.Found, finding)
	}
	return findings, nil
}

// openIfKnown refuses an archive whose list the ledger cannot answer for.
func openIfKnown(ctx context.Context, book *ledger.Ledger, p *policy.Policy) (*archive.Reader, error) {
	files, err := archive.OpenReader(ctx, p, book)
	if err != nil {
		return nil, err
	}
	more, err := files.ListsMoreThanLedger(ctx)
	if err == nil && more {
		err = ops.Refusef("the archive at %s lists requests that this database lacks, as after an older backup has come back: "+
			"ask the original; or, if this database has taken its place, run ebb archive reindex --take-over, and ask again", files.Store.URL())
	}
	return files, err
}
