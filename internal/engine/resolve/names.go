package resolve

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file lists the names that some SQL spells, whose meaning can change. Package reads says what the SQL reads.

// wordsIn lists the last part of each name that could be a column's, and apart from those the names that have no other part.
func wordsIn(sql string) (all, bare []string) {
	for _, name := range policy.NamesIn(sql) {
		if name.Use != policy.UseValue {
			continue
		}
		if all = append(all, name.Last()); name.Qualifier() == "" {
			bare = append(bare, name.Last())
		}
	}
	return all, bare
}

func tablesIn(sql string) (tables []policy.TableName) {
	for _, name := range policy.NamesIn(sql) {
		if name.Use == policy.UseTable {
			tables = append(tables, policy.TableName{Schema: name.Qualifier(), Name: name.Last()})
		}
	}
	return tables
}

// TablesNamed finds the tables and views that some SQL names. A bare name is sought in the schema, or on the search path if that is "".
func TablesNamed(ctx context.Context, db postgres.Querier, sql, schema string) ([]uint32, error) {
	tables := tablesIn(sql)
	for i := range tables {
		tables[i].Schema = cmp.Or(tables[i].Schema, schema)
	}
	return findTables(ctx, db, tables)
}

func findTables(ctx context.Context, db postgres.Querier, tables []policy.TableName) ([]uint32, error) {
	var schemas, names []string
	for _, table := range tables {
		schemas, names = append(schemas, table.Schema), append(names, table.Name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	rows, _ := db.Query(ctx, `
		SELECT DISTINCT c.oid FROM unnest($1::name[], $2::name[]) AS given(schema, name)
		JOIN pg_class c ON c.relname = given.name JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND CASE given.schema WHEN '' THEN `+catalog.OnSearchPath+` ELSE n.nspname = given.schema END`,
		schemas, names)
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}
