package stores

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
)

// Schemas lists the tables of the stores that a policy uses.
func Schemas(p *policy.Policy) []dbschema.Set {
	return slices.DeleteFunc(dbschema.Stores(), func(set dbschema.Set) bool { return p.Store(set.Name()) == nil })
}

// Upgrade brings those of a policy's stores up to date that an earlier release installed.
func Upgrade(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) error {
	for _, set := range Schemas(p) {
		if err := set.Upgrade(Migrating(ctx, p), pool); err != nil {
			return err
		}
	}
	return nil
}

// Prepare readies a store for work that writes. It upgrades an older one, and refuses one that was never installed.
func Prepare(ctx context.Context, pool *pgxpool.Pool, set dbschema.Set) error {
	if err := set.Upgrade(ctx, pool); err != nil {
		return err
	}
	return set.RequireCurrent(ctx, pool)
}

// Migrating is the context for a migration under a policy, which may be nil.
func Migrating(ctx context.Context, p *policy.Policy) context.Context {
	if p != nil && p.Replication.ConsumersCope {
		return dbschema.SubscribersReady(ctx)
	}
	return ctx
}
