// Package upkeep changes an archive after it was written: it expires old segments, and rebuilds the ledger's list and the search files.
package upkeep

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// Reader is a search.Reader that may also change the archive.
type Reader struct {
	*search.Reader
	pool   *pgxpool.Pool
	policy *policy.Policy
}

// NewReader opens a policy's archive. If the policy has none, the error is a *policy.Error.
func NewReader(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (*Reader, error) {
	reader, err := search.NewReader(ctx, pool, p)
	if err != nil {
		return nil, err
	}
	return &Reader{reader, pool, p}, nil
}
