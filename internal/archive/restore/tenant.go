package restore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// refuseOtherTenant stops where a tenant's tables are in another schema now, and others have taken their
// names. Those may be a new tenant's, who must not get the first one's rows.
func (r *restorer) refuseOtherTenant(ctx context.Context, picks []*search.Pick) error {
	if r.Into != "" || r.policy.TenantOf(r.Rule).Schema == "" {
		return nil
	}
	mapped, err := parseMapping(r.Map, picks)
	if err != nil {
		return err
	}
	return r.transact(ctx, func(tx pgx.Tx) error {
		database, err := ledger.LastingIdentity(ctx, tx)
		if err != nil {
			return err
		}
		tables, seen := catalog.New(tx), map[uint32]bool{}
		var options []string
		for _, pick := range picks {
			for _, archived := range pick.Tables {
				if _, chosen := mapped.tables[nameOf(archived)]; chosen || seen[archived.OID] || pick.Database != database {
					continue
				}
				seen[archived.OID] = true
				original, err := displaced(ctx, tables, archived)
				if err != nil {
					return err
				}
				if original != nil {
					options = append(options, fmt.Sprintf("--map %s=%s", nameOf(archived), tableName{original.Schema, original.Name}))
				}
			}
		}
		if options == nil {
			return nil
		}
		return fmt.Errorf("the archived tables are in another schema now, and those that have their names may be another tenant's: "+
			"follow them with %s, or map each name to itself if the tenant is the same", strings.Join(options, " "))
	})
}

// displaced returns the table that was archived, if it has left its schema and another has its name there.
func displaced(ctx context.Context, tables *catalog.Catalog, archived format.Table) (*catalog.Table, error) {
	original, err := tables.Table(ctx, archived.OID)
	if err == nil {
		_, err = tables.Find(ctx, archived.Schema, archived.Name)
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return nil, nil
	case err != nil || original.Schema == archived.Schema:
		return nil, err
	}
	return original, nil
}
