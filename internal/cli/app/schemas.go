package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
)

// Commands reach the ledger and the stores through this file, which migrates them only if App.Writes.

// Upgrade brings a set that an earlier release installed up to date, if the command writes.
func (a *App) Upgrade(ctx context.Context, set dbschema.Set) error {
	pool, err := a.Database(ctx)
	if err != nil || !a.Writes {
		return err
	}
	return set.Upgrade(ctx, pool)
}

// LedgerIfAny returns the ledger, or nil where there is none.
func (a *App) LedgerIfAny(ctx context.Context) (*ledger.Ledger, error) {
	if err := a.Upgrade(ctx, dbschema.Ledger); err != nil {
		return nil, err
	}
	return ledger.Existing(ctx, a.Pool)
}

// OpenLedger returns the ledger. Where there is none, a command that writes creates it, and any other is refused.
func (a *App) OpenLedger(ctx context.Context) (*ledger.Ledger, error) {
	pool, err := a.Database(ctx)
	if err != nil {
		return nil, err
	}
	if !a.Writes {
		book, err := ledger.Existing(ctx, pool)
		if book == nil && err == nil {
			err = BadCallf("this database has no ledger: check EBB_DATABASE_URL, or create one with ebb migrate")
		}
		return book, err
	}
	if err := postgres.RequirePrimary(ctx, pool); err != nil {
		return nil, err
	}
	return ledger.New(pool), dbschema.Ledger.Migrate(ctx, pool)
}

// StoreDatabase connects, and refuses a store that is not installed or stays out of date.
func (a *App) StoreDatabase(ctx context.Context, store dbschema.Set) (*pgxpool.Pool, error) {
	if err := a.Upgrade(ctx, store); err != nil {
		return nil, err
	}
	err := store.RequireCurrent(ctx, a.Pool)
	if _, ok := errors.AsType[dbschema.NotMigrated](err); ok {
		err = BadCall(err)
	}
	return a.Pool, err
}

// CheckStores refuses a policy with a store that is not installed, and passes the stores' warnings on.
// An older store is only a warning, so that a policy can be checked before anything is upgraded.
func (a *App) CheckStores(ctx context.Context, p *policy.Policy) error {
	for _, store := range stores.Schemas(p) {
		_, err := a.StoreDatabase(ctx, store)
		if older, ok := errors.AsType[dbschema.NotMigrated](err); ok && older.Version > 0 {
			a.Say(fmt.Sprintf("warning: the %s store is of an earlier release, so its rules may not fit until a run, a worker or %s upgrades it",
				store.Name(), store.MigrateCommand()))
		} else if err != nil {
			return err
		}
	}
	for _, store := range p.Stores {
		for _, warning := range store.Warnings {
			a.Say("warning: " + warning)
		}
	}
	return nil
}
