package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// leaveOutOtherTenants keeps a new tenant from getting the rows of one that had its name. The picks come latest first.
func (r *restorer) leaveOutOtherTenants(ctx context.Context, picks []*search.Pick, outcome *ledger.RestoreOutcome) ([]*search.Pick, error) {
	schema := r.policy.TenantOf(r.Rule).Schema
	if r.Into != "" || schema == "" {
		return picks, nil
	}
	mapped, err := parseMapping(r.Map, picks)
	if err != nil {
		return nil, err
	}
	if err := r.refuseMovedTables(ctx, picks, mapped); err != nil {
		return nil, err
	}
	database, err := ledger.LastingIdentity(ctx, r.pool)
	if err != nil {
		return nil, err
	}
	var own []*search.Pick
	var units int64
	var options []string
	// OIDs mean nothing after a dump. In such a database, the tenant is the one that archived last.
	latest := map[string]uint32{}
	for _, pick := range picks {
		root := pick.Tables[0]
		latest[pick.Database] = cmp.Or(latest[pick.Database], root.SchemaOID)
		former := root.SchemaOID != 0 && root.SchemaOID != latest[pick.Database]
		if pick.Database == database {
			if former, err = schemaMadeAgain(ctx, r.pool, root); err != nil {
				return nil, err
			}
		}
		if _, chosen := mapped.tables[nameOf(root)]; chosen || !former {
			own = append(own, pick)
			continue
		}
		units += pick.Roots.Count()
		if option := fmt.Sprintf("--map %[1]s=%[1]s", nameOf(root)); !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	if units > 0 {
		outcome.Chosen -= units
		outcome.Add(leftOutNote("units that stay out because they are of an earlier schema named %s: %d. Restore them --into another schema, or with %s if the tenant is the same",
			schema, units, strings.Join(options, " ")))
	}
	return own, nil
}

// schemaMadeAgain reports whether a table is gone, and another schema has the name of its own. Where that
// one's OID was not recorded, a schema that is younger than the table is taken for another.
func schemaMadeAgain(ctx context.Context, db postgres.Querier, table format.Table) (again bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid = $1) AND EXISTS (
			SELECT FROM pg_namespace WHERE nspname = $2::name AND CASE $3::oid WHEN 0 THEN $1 <> 0 AND oid > $1 ELSE oid <> $3 END)`,
		table.OID, table.Schema, table.SchemaOID).Scan(&again)
	return again, err
}

// refuseMovedTables stops where a tenant's tables are in another schema now, and others have taken their names.
func (r *restorer) refuseMovedTables(ctx context.Context, picks []*search.Pick, mapped mapping) error {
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
				original, err := movedAway(ctx, tables, archived)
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

// movedAway returns the table that was archived, if it has left its schema and another has its name there.
func movedAway(ctx context.Context, tables *catalog.Catalog, archived format.Table) (*catalog.Table, error) {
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
