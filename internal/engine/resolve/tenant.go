package resolve

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// TablesInTenant finds the tables that a tenant's SQL names, and refuses another tenant's. It also refuses a bare name
// that the tenant lacks and a shared schema has, since that is often the empty copy from which new tenants are made.
func TablesInTenant(ctx context.Context, tx pgx.Tx, fragment policy.Fragment) ([]uint32, error) {
	tenant := postgres.TenantOf(ctx)
	read, err := reads.New(tx, catalog.New(tx)).OfText(ctx, fragment.SQL, "")
	if err != nil {
		return nil, err
	}
	var table string
	var foreign bool
	err = tx.QueryRow(ctx, `
		SELECT format('%I.%I', nspname, relname), nspname::text ~ $2 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = ANY($3::oid[]) AND nspname NOT IN ($1, 'pg_catalog', 'information_schema')
			AND (nspname::text ~ $2 OR relname = ANY($4::name[]) AND `+catalog.OnSearchPath+`) ORDER BY 1 LIMIT 1`,
		tenant.Schema, tenant.Pattern, read.Relations, read.Bare).Scan(&table, &foreign)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return TablesNamed(ctx, tx, fragment.SQL, tenant.Schema)
	case err != nil:
		return nil, err
	case foreign:
		return nil, fragment.At.Errorf("this SQL reads %s, which is another tenant's: name the tenant's own table, without a schema", table)
	}
	return nil, fragment.At.Errorf("this SQL would read %s, since the tenant has no table of that name: create one, or write the schema if the table is shared", table)
}

// whyUnclearInTenant is for a hold whose names' meanings were never recorded. A tenant's table could take the place of one.
func whyUnclearInTenant(ctx context.Context, db postgres.Querier, sql string) (string, error) {
	schema := postgres.TenantOf(ctx).Schema
	if schema == "" {
		return "", nil
	}
	var own []policy.TableName
	for _, table := range tablesIn(sql) {
		if table.Schema == "" {
			own = append(own, policy.TableName{Schema: schema, Name: table.Name})
		}
	}
	if found, err := findTables(ctx, db, own); len(found) == 0 || err != nil {
		return "", err
	}
	return "its condition names a table without its schema, which could be a shared one or the tenant's", nil
}
