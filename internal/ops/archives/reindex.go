package archives

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Reindexing says how far a reindex may go.
type Reindexing struct {
	// TakeOver makes this database the archive's owner, and locks the present one out.
	TakeOver bool
	// Afresh forgets the segments that the archive lacks.
	Afresh bool
}

// Reindexed is the outcome of a reindex.
type Reindexed struct {
	Status job.Status `json:"status"`
	upkeep.Reindexed
}

// Reindex rebuilds the ledger's view from the files, and places again the holds that only the archive has.
func Reindex(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, keeper *upkeep.Keeper, request Reindexing, say func(string)) (none Reindexed, err error) {
	var forgotten []string
	if request.Afresh {
		if forgotten, err = keeper.StartAfresh(ctx, request.TakeOver); err != nil {
			return none, err
		}
		if err := receipt.StartAfresh(ctx, keeper.Reader.Store, ledger.New(pool)); err != nil {
			return none, err
		}
	}
	done, err := keeper.Reindex(ctx, request.TakeOver)
	if err != nil {
		return none, err
	}
	done.Forgotten = append(forgotten, done.Forgotten...)
	return Reindexed{Status: StatusOf(done.Faults), Reindexed: done}, holds.Reinstate(ctx, pool, p, say)
}
