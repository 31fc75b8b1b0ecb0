package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Rules that are planned apart cannot own or protect each other's rows. This file makes sure that they have none in common.

// findSharedTables also reads the tables of the shared rules that are broken, or that keep their rows forever.
func (b *builder) findSharedTables(ctx context.Context, shared *policy.Policy) error {
	b.shared = map[uint32]string{}
	return postgres.ReadWithRetries(ctx, b.pool, func(tx pgx.Tx) error {
		tables := catalog.New(tx)
		for _, rule := range shared.Rules {
			for _, name := range rule.NamedTables() {
				table, err := tables.Find(ctx, name.Schema, name.Name)
				if errors.Is(err, catalog.ErrNotFound) {
					continue
				}
				if err != nil {
					return err
				}
				for _, member := range table.Members {
					b.shared[member.OID] = rule.Name
				}
			}
		}
		return nil
	})
}

func (b *builder) checkApart(rule *plan.Rule) error {
	own := rule.Tenant.Schema
	for _, table := range rule.Tables {
		if own != "" && table.Schema != own {
			return rule.At.Errorf("rule %q would remove rows of %s, which is outside its schema: list its children instead", rule.Name, table)
		}
		for _, member := range table.Members {
			if member.Schema != own && b.policy.IsTenant(member.Schema) {
				return rule.At.Errorf("rule %q would remove rows of %s, which belongs to a tenant: leave that table to a rule with schemas, or one that names it with its schema",
					rule.Name, member)
			}
			if other := b.shared[member.OID]; own != "" && other != "" {
				return rule.At.Errorf("rule %q and the shared rule %q both have rows of %s: give that one schemas too, or keep it off tenants' tables", rule.Name, other, member)
			}
		}
	}
	return b.policy.CheckTarget(rule.Rule)
}

// pinTablesRead checks the tables that the tenant's subqueries read, and makes each batch check them again.
// If one were dropped in mid-run, its name could otherwise come to mean a table further along the search path.
func (b *builder) pinTablesRead(ctx context.Context, own *policy.Policy, planned []*plan.Rule) error {
	var subqueries []policy.Fragment
	for i := range own.Rules {
		for _, fragment := range own.Rules[i].AllSQL() {
			if reads.MayReadOtherRows(fragment.SQL) {
				subqueries = append(subqueries, *fragment)
			}
		}
	}
	if len(subqueries) == 0 || len(planned) == 0 {
		return nil
	}
	return postgres.ReadWithRetries(ctx, b.pool, func(tx pgx.Tx) error {
		var read []uint32
		for _, fragment := range subqueries {
			named, err := resolve.TablesInTenant(ctx, tx, fragment)
			if err != nil {
				return err
			}
			read = append(read, named...)
		}
		pins, err := catalog.New(tx).Pins(ctx, slices.Compact(slices.Sorted(slices.Values(read))))
		for _, rule := range planned {
			rule.Fingerprint = rule.Fingerprint.With(pins)
		}
		return err
	})
}

// findLost breaks the rules that were written for one tenant whose schema is missing.
func (b *builder) findLost(ctx context.Context) {
	for i := range b.policy.Rules {
		if rule := &b.policy.Rules[i]; rule.Template == "" && IsGone(ctx, b.pool, rule.Tenant.Schema) {
			b.lost = rule
			b.broken[rule.Name] = rule.Table.At.Errorf("there is no schema %q: remove the rule, or correct its table", rule.Tenant.Schema)
		}
	}
}

// checkNotLost stops a tenant that is new since another's schema went missing. It may be that one
// under a new name, and the templates would then take rows that its own rules keep.
func (b *builder) checkNotLost(ctx context.Context, planned []*plan.Rule) error {
	if b.lost == nil {
		return nil
	}
	for _, rule := range planned {
		if had, err := ledger.HadTable(ctx, b.pool, rule.Name, rule.Table().Schema, rule.Table().Name); had || err != nil {
			return err
		}
	}
	return fmt.Errorf("its schema is new, and might be that of rule %q, which is broken: %s", b.lost.Name, b.broken[b.lost.Name].Error())
}
