package resolve

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// bareNames are the names whose meaning depends on the search path.
type bareNames struct {
	tables, functions []string
}

func (n *bareNames) addTable(table policy.TableName) {
	if table.Schema == "" {
		n.tables = append(n.tables, table.Name)
	}
}

func (n *bareNames) addSQL(sql string) {
	for _, table := range tablesIn(sql) {
		n.addTable(table)
	}
	for _, name := range policy.NamesIn(sql) {
		if name.Use == policy.UseCall && name.Qualifier() == "" {
			n.functions = append(n.functions, name.Last())
		}
	}
}

func (n *bareNames) addRule(rule *policy.Rule) {
	for _, table := range slices.Concat(rule.NamedTables(), rule.Unlink) {
		n.addTable(table)
	}
	for _, tombstone := range rule.Tombstones() {
		n.addTable(tombstone.Table)
	}
	for _, fragment := range rule.AllSQL() {
		n.addSQL(fragment.SQL)
	}
}

const differenceSQL = `
WITH found AS (
	SELECT 'table' AS kind, relname AS name, relnamespace AS schema FROM pg_class WHERE relname = ANY($1::name[])
	UNION SELECT 'function', proname, pronamespace FROM pg_proc WHERE proname = ANY($2::name[])
), meanings AS (
	SELECT name,
		(current_schemas(false))[min(array_position(current_schemas(false), nspname))] AS here,
		($3::name[])[min(array_position($3, nspname))] AS there
	FROM found JOIN pg_namespace n ON n.oid = schema
	GROUP BY kind, name HAVING NOT bool_or(nspname = 'pg_catalog')
)
SELECT quote_ident(name), coalesce(quote_ident(here) || '.' || quote_ident(name), 'nothing'), format('%I.%I', there, name)
FROM meanings WHERE there IS NOT NULL AND here IS DISTINCT FROM there ORDER BY 1 LIMIT 1`

// SearchPath lists the schemas in which this role looks for a name that has none.
func SearchPath(ctx context.Context, pool *pgxpool.Pool) (path []string, err error) {
	err = postgres.Read(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT current_schemas(false)::text[]`).Scan(&path)
	})
	return path, err
}

// CheckNames returns a *policy.Error if a name in the policy means something else under another role's search path.
func CheckNames(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, otherPath []string) error {
	var names bareNames
	for i := range p.Rules {
		names.addRule(&p.Rules[i])
	}
	for _, subject := range p.Subjects {
		for _, at := range subject.ForSchemas(nil).Appearances {
			for _, rule := range at.AsRules() {
				names.addRule(&rule)
			}
		}
	}
	var name, here, there string
	err := postgres.Read(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, differenceSQL, names.tables, names.functions, otherPath).Scan(&name, &here, &there)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return policy.Position{File: p.File}.Errorf("the name %s means %s to this role, and %s to the one that started or scheduled the run: "+
		"write its schema in the policy, or give both roles the same search_path and run ebb schedule apply", name, here, there)
}
