// Package upkeep changes an archive after it was written: it expires old segments, and rebuilds the ledger's list and the search files.
package upkeep

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// Keeper looks after the segments that an archive has.
type Keeper struct {
	Reader *search.Reader
	Writer *archive.Writer
	// Attempt, if set, lets a reindex be paused and cancelled.
	Attempt *attempt.Attempt
	book    *ledger.Ledger
	pool    *pgxpool.Pool
	policy  *policy.Policy
}

// NewKeeper opens a policy's archive. If the policy has none, the error is a *policy.Error.
func NewKeeper(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (*Keeper, error) {
	files, err := archive.OpenWriter(ctx, p, ledger.New(pool))
	if err != nil {
		return nil, err
	}
	return keeperOf(files, pool, p), nil
}

func keeperOf(files *archive.Writer, pool *pgxpool.Pool, p *policy.Policy) *Keeper {
	return &Keeper{Reader: search.ReaderOf(files.Reader, pool, p), Writer: files, book: ledger.New(pool), pool: pool, policy: p}
}
