// Package tenant plans a policy whose rules run in many schemas. It plans the shared rules and each
// tenant's apart, so the cost is linear, and what is wrong with one tenant fails no other.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Expand returns the policy with a rule for each template and each schema that it matches now.
func Expand(ctx context.Context, db postgres.Querier, p *policy.Policy) (*policy.Policy, error) {
	if p.Templates() == nil {
		return p, nil
	}
	schemas, err := catalog.Schemas(ctx, db)
	return p.ForSchemas(schemas), err
}

// IsGone reports whether the schema was a tenant's and no longer exists. In doubt it says no.
func IsGone(ctx context.Context, db postgres.Querier, schema string) (gone bool) {
	return schema != "" && db.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, schema).Scan(&gone) == nil && gone
}

// UnmatchedTemplates lists the templates of an expanded policy that have no tenant.
func UnmatchedTemplates(p *policy.Policy) (unmatched []policy.Rule) {
	for _, template := range p.Templates() {
		if !slices.ContainsFunc(p.Rules, func(rule policy.Rule) bool { return rule.Template == template.Name }) {
			unmatched = append(unmatched, *template)
		}
	}
	return unmatched
}

// WhyUnmatched says why a template has no tenant.
func WhyUnmatched(template policy.Rule) string {
	return fmt.Sprintf("no schema matches %s, or earlier rules take all of its tables", strings.Join(template.Schemas, " or "))
}

// Unmatched warns of each template that has no tenant.
func Unmatched(p *policy.Policy) (warnings []string) {
	for _, template := range UnmatchedTemplates(p) {
		warnings = append(warnings, fmt.Sprintf("rule %s runs nowhere: %s", template.Name, WhyUnmatched(template)))
	}
	return warnings
}

// Build is plan.Build for an expanded policy. A template that does not fit one tenant is only broken there, unless
// the same holds in every tenant: the mistake is then the policy's.
func Build(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, chosen []*policy.Rule, asOf time.Time) ([]*plan.Rule, map[string]error, error) {
	planned, broken, err := BuildEach(ctx, pool, p, chosen, asOf)
	if err != nil {
		return nil, nil, err
	}
	fits := map[string]bool{}
	tenants := tenantsOf(chosen)
	for _, rule := range p.Rules {
		fits[rule.WrittenName()] = fits[rule.WrittenName()] || broken[rule.Name] == nil && tenants[rule.Tenant.Schema] != nil
	}
	for _, rule := range p.Rules {
		mistake, ok := errors.AsType[*policy.Error](broken[rule.Name])
		if ok && (rule.Template == "" || !fits[rule.Template]) {
			return nil, nil, mistake
		}
	}
	return planned, broken, nil
}

func tenantsOf(rules []*policy.Rule) map[string][]*policy.Rule {
	tenants := map[string][]*policy.Rule{}
	for _, rule := range rules {
		tenants[rule.Tenant.Schema] = append(tenants[rule.Tenant.Schema], rule)
	}
	return tenants
}

// BuildEach is plan.BuildEach for an expanded policy. The rules of a tenant that has just gone are neither planned nor broken.
func BuildEach(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, chosen []*policy.Rule, asOf time.Time) ([]*plan.Rule, map[string]error, error) {
	if p.Templates() == nil {
		return plan.BuildEach(ctx, pool, p, chosen, asOf)
	}
	b := builder{pool: pool, policy: p, asOf: asOf, planned: map[string]*plan.Rule{}, broken: map[string]error{}}
	tenants := tenantsOf(chosen)
	if err := b.planShared(ctx, tenants[""]); err != nil {
		return nil, nil, err
	}
	delete(tenants, "")
	b.findLost(ctx)
	for _, schema := range slices.Sorted(maps.Keys(tenants)) {
		if err := b.planTenant(ctx, tenants[schema]); err != nil {
			return nil, nil, err
		}
	}
	var planned []*plan.Rule
	for _, rule := range chosen {
		if b.planned[rule.Name] != nil {
			planned = append(planned, b.planned[rule.Name])
		}
	}
	return plan.InRunOrder(planned), b.broken, nil
}

type builder struct {
	pool   *pgxpool.Pool
	policy *policy.Policy
	asOf   time.Time
	// shared names a shared rule for each table that one has.
	shared map[uint32]string
	// lost is a rule for one tenant whose schema is missing, or nil.
	lost    *policy.Rule
	planned map[string]*plan.Rule
	broken  map[string]error
}

func (b *builder) planShared(ctx context.Context, chosen []*policy.Rule) error {
	ctx, part := b.policy.Apart(ctx, "")
	planned, broken, err := plan.BuildEach(ctx, b.pool, part, chosen, b.asOf)
	if err != nil {
		return err
	}
	if err := b.findSharedTables(ctx, part); err != nil {
		return err
	}
	b.keep(planned, broken)
	return nil
}

func (b *builder) planTenant(ctx context.Context, chosen []*policy.Rule) error {
	schema := chosen[0].Tenant.Schema
	ctx, part := b.policy.Apart(ctx, schema)
	planned, broken, err := plan.BuildEach(ctx, b.pool, part, chosen, b.asOf)
	if err == nil {
		err = b.pinTablesRead(ctx, part, planned)
	}
	if err == nil && len(planned) > 0 {
		err = b.checkNotLost(ctx, planned)
	}
	switch {
	case ctx.Err() != nil || postgres.IsTransient(err):
		return errors.Join(err, ctx.Err())
	case (err != nil || len(broken) > 0) && IsGone(ctx, b.pool, schema):
		b.findLost(ctx)
	case err != nil:
		for _, rule := range chosen {
			b.broken[rule.Name] = err
		}
	default:
		b.keep(planned, broken)
	}
	return nil
}

func (b *builder) keep(planned []*plan.Rule, broken map[string]error) {
	maps.Copy(b.broken, broken)
	for _, rule := range planned {
		if err := b.checkApart(rule); err != nil {
			b.broken[rule.Name] = err
		} else {
			b.planned[rule.Name] = rule
		}
	}
}

// Meanings gathers what the names of all the planned rules stand for.
func Meanings(planned []*plan.Rule) ledger.Meanings {
	all := ledger.Meanings{}
	for _, rule := range onePerPlan(planned) {
		maps.Copy(all, rule.Meanings())
	}
	return all
}

// Moves gathers the moves that the planned rules know of.
func Moves(planned []*plan.Rule) (all []ledger.MovedTable) {
	for _, rule := range onePerPlan(planned) {
		all = append(all, rule.Moves()...)
	}
	return all
}

// HoldRules gathers what the holds are to remember of the planned rules' policy.
func HoldRules(planned []*plan.Rule) (all []ledger.HoldRules) {
	for _, rule := range onePerPlan(planned) {
		all = append(all, rule.HoldRules()...)
	}
	return all
}

// onePerPlan picks one shared rule, and one of each tenant's.
func onePerPlan(planned []*plan.Rule) (picked []*plan.Rule) {
	seen := map[string]bool{}
	for _, rule := range planned {
		if !seen[rule.Tenant.Schema] {
			picked = append(picked, rule)
		}
		seen[rule.Tenant.Schema] = true
	}
	return picked
}
