package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Listing is the schedules of one task queue.
type Listing struct {
	Schedules []State `json:"schedules"`
}

// Identify tells the keeper whose schedules it keeps. It changes nothing, and without it the keeper can still list them.
func (k *Keeper) Identify(ctx context.Context, pool *pgxpool.Pool) (err error) {
	k.Ledger, err = ledger.Existing(ctx, pool)
	if _, k.OlderLedger = errors.AsType[ledger.Outdated](err); err != nil && !k.OlderLedger {
		return err
	}
	k.Database, err = ledger.LastingIdentity(ctx, pool)
	return err
}

// ApplyPolicy makes the policy the task queue's current one, and then brings the schedules into step.
func (k Keeper) ApplyPolicy(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, say func(string)) (none Listing, _ error) {
	if err := postgres.RequirePrimary(ctx, pool); err != nil {
		return none, err
	}
	if err := dbschema.Ledger.Upgrade(ctx, pool); err != nil {
		return none, err
	}
	if err := k.Identify(ctx, pool); err != nil {
		return none, err
	}
	states, err := k.List(ctx, p)
	if err != nil {
		return none, err
	}
	if err := CheckOwn(states); err != nil {
		return none, err
	}
	// Only now, so that a database whose schedules are refused gets no ledger.
	if err := dbschema.Ledger.Migrate(ctx, pool); err != nil {
		return none, err
	}
	searchPath, err := resolve.SearchPath(ctx, pool)
	if err != nil {
		return none, err
	}
	ended, err := ledger.New(pool).Apply(ctx, k.TaskQueue, p, searchPath, k.Database)
	if err != nil {
		return none, err
	}
	for _, run := range ended {
		say(fmt.Sprintf("ended run %d, which had an earlier policy; the next run carries on", run))
	}
	states, err = k.Apply(ctx, states)
	return Listing{Schedules: states}, err
}
