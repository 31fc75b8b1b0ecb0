// Package upkeep changes an archive after it was written: it expires old segments, and rebuilds the ledger's list and the search files.
package upkeep

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// Keeper reads an archive, and may also change it.
type Keeper struct {
	*search.Reader
	pool   *pgxpool.Pool
	policy *policy.Policy
}

// NewKeeper opens a policy's archive. If the policy has none, the error is a *policy.Error.
func NewKeeper(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (*Keeper, error) {
	reader, err := search.NewReader(ctx, pool, p)
	if err != nil {
		return nil, err
	}
	return &Keeper{reader, pool, p}, nil
}
