package tenant

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/postgres"
)

// Compare is survey.Compare for each tenant in turn. A schema counts as a tenant's if it does in either policy.
func Compare(ctx context.Context, pool *pgxpool.Pool, before, after []*plan.Rule, exact bool) ([]survey.Shift, error) {
	tenants := map[string]postgres.Tenant{"": {}}
	for _, rule := range slices.Concat(before, after) {
		tenants[rule.Tenant.Schema] = rule.Tenant
	}
	byTenant := func(rules []*plan.Rule) map[string][]*plan.Rule {
		grouped := map[string][]*plan.Rule{}
		for _, rule := range rules {
			schema := tenants[rule.Table().Schema].Schema
			grouped[schema] = append(grouped[schema], rule)
		}
		return grouped
	}
	was, is, all := byTenant(before), byTenant(after), []survey.Shift{}
	for _, schema := range slices.Sorted(maps.Keys(tenants)) {
		shifts, err := survey.Compare(postgres.InTenant(ctx, tenants[schema]), pool, was[schema], is[schema], exact)
		if err != nil {
			return nil, err
		}
		all = append(all, shifts...)
	}
	return all, nil
}
