package holds

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/policy"
)

// Add places the hold, records it in the archive of p, which may be nil, and returns it as the ledger has it.
func (c Checked) Add(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, say func(string)) (ledger.Hold, error) {
	if err := c.Place(ctx, pool, p, say); err != nil {
		return ledger.Hold{}, err
	}
	book := ledger.New(pool)
	Record(ctx, book, p, say)
	return latestNamed(ctx, book, c.Name)
}

// Released is a hold that is no longer in force.
type Released struct {
	ledger.Hold
	// Already means that it had been released before, and OnlyInArchive that the ledger had lost it.
	Already       bool `json:"-"`
	OnlyInArchive bool `json:"-"`
}

// Release releases a hold in the ledger, and in the archive of p, which may be nil.
func Release(ctx context.Context, book *ledger.Ledger, p *policy.Policy, name, by string, say func(string)) (Released, error) {
	already, err := releaseInLedger(ctx, book, name, by)
	if _, unknown := errors.AsType[ops.Refusal](err); unknown || already {
		record, archiveErr := releaseInArchive(ctx, book, p, name, by)
		if archiveErr != nil {
			say("warning: the archive's record of holds could not be checked: " + archiveErr.Error())
		}
		if record != nil {
			return Released{Hold: *record, OnlyInArchive: true}, nil
		}
	}
	if err != nil {
		return Released{}, err
	}
	Record(ctx, book, p, say)
	hold, err := latestNamed(ctx, book, name)
	return Released{Hold: hold, Already: already}, err
}

// latestNamed returns the last of the holds that have had a name.
func latestNamed(ctx context.Context, book *ledger.Ledger, name string) (ledger.Hold, error) {
	named, err := book.HoldBook.Holds(ctx, name)
	if err != nil {
		return ledger.Hold{}, err
	}
	return named[len(named)-1], nil
}
