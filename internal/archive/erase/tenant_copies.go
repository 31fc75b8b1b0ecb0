package erase

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// A copy of a tenant's table lies outside the tenant, and is listed by its own name. Its IDs are that tenant's all the same.

// leaveOtherTenantsCopies takes the entries for other tenants' copies out of a request about one.
func (s *subject) leaveOtherTenantsCopies(ctx context.Context, tx pgx.Tx) error {
	if s.Tenant == "" || s.Tenant == policy.AllTenants {
		return nil
	}
	s.copiedTenants = s.tenantsOfCopies()
	var kept []policy.Appearance
	for _, entry := range s.Appearances {
		if entry.Schemas == nil {
			table, err := resolve.Table(ctx, catalog.New(tx), entry.Table)
			if err != nil {
				return err
			}
			if s.isAnotherTenants(table.OID) {
				continue
			}
			if tenants := s.copiedTenants[table.OID]; len(tenants) > 1 {
				return entry.At.Errorf("%s has rows of the tenants %s, which cannot be told apart there: drop it, or retain it whole with no by", table, strings.Join(tenants, ", "))
			}
		}
		kept = append(kept, entry)
	}
	s.Appearances = kept
	return nil
}

func (s *subject) isAnotherTenants(table uint32) bool {
	tenants := s.copiedTenants[table]
	return len(tenants) > 0 && !slices.Contains(tenants, s.Tenant)
}

// tenantsOfCopies lists the tenants whose rows each copy has, also by way of another copy.
func (s *subject) tenantsOfCopies() map[uint32][]string {
	tenants := map[uint32][]string{}
	for grown := true; grown; {
		grown = false
		for _, c := range s.copies {
			all := slices.Clone(tenants[c.OID])
			for _, text := range c.SourceNames {
				if name, err := policy.ParseTableName(text, policy.Position{}); err == nil && s.isTenantsTable(name) {
					if all = append(all, name.Schema); slices.Contains(c.Remade, name.Schema) {
						all = append(all, "an earlier "+name.Schema)
					}
				}
			}
			for _, source := range c.Sources {
				all = append(all, tenants[source]...)
			}
			if all = slices.Compact(slices.Sorted(slices.Values(all))); len(all) > len(tenants[c.OID]) {
				tenants[c.OID], grown = all, true
			}
		}
	}
	return tenants
}

// isTenantsTable reports whether an entry with schemas stands for a table.
func (s *subject) isTenantsTable(table policy.TableName) bool {
	templates := policy.Subject{Appearances: slices.DeleteFunc(slices.Clone(s.written.Appearances), func(entry policy.Appearance) bool { return entry.Schemas == nil })}
	return slices.ContainsFunc(templates.ForSchemas([]string{table.Schema}).Tables(), func(name policy.TableName) bool { return name.MayMean(table.Schema, table.Name) })
}
