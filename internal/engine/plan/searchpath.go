package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// bareNames are the names whose meaning depends on the search path.
type bareNames struct {
	tables, functions []string
}

func namesIn(sql string) (names bareNames) {
	names.addSQL(sql)
	return names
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
	for _, match := range functionCall.FindAllStringSubmatch(sql, -1) {
		if match[1] == "" {
			n.functions = append(n.functions, unquote(match[2]))
		}
	}
}

func (n *bareNames) addChildren(children []policy.Child) {
	for _, child := range children {
		n.addTable(child.Table)
		n.addChildren(child.Children)
	}
}

func (n *bareNames) addRule(rule *policy.Rule) {
	n.addTable(rule.Table)
	n.addChildren(rule.Children)
	if rule.Tombstone != nil {
		n.addTable(rule.Tombstone.Table)
	}
	for _, fragment := range []*policy.Fragment{rule.Where, rule.Unless, rule.Age.Expression, rule.Keep.PerRow} {
		if fragment != nil {
			n.addSQL(fragment.SQL)
		}
	}
	for _, field := range rule.Search {
		n.addSQL(field.Value.SQL)
	}
}

// difference is a name with two meanings: the schemas in which this role and another find it, or "".
type difference struct {
	Name, Here, There string
}

func (d difference) describe(other string) string {
	meaning := func(schema string) string {
		if schema == "" {
			return "nothing"
		}
		return policy.TableName{Schema: schema, Name: d.Name}.String()
	}
	return fmt.Sprintf("the name %s means %s to this role, and %s to %s",
		policy.TableName{Name: d.Name}, meaning(d.Here), meaning(d.There), other)
}

const differenceSQL = `
WITH found AS (
	SELECT 'table' AS kind, relname AS name, relnamespace AS schema FROM pg_class WHERE relname = ANY($1::name[])
	UNION SELECT 'function', proname, pronamespace FROM pg_proc WHERE proname = ANY($2::name[])
), meanings AS (
	SELECT name,
		coalesce((current_schemas(false))[min(array_position(current_schemas(false), nspname))], '') AS here,
		coalesce(($3::name[])[min(array_position($3, nspname))], '') AS there
	FROM found JOIN pg_namespace n ON n.oid = schema
	GROUP BY kind, name HAVING NOT bool_or(nspname = 'pg_catalog')
)
SELECT name::text, here::text, there::text FROM meanings WHERE here <> there ORDER BY 1 LIMIT 1`

// findDifference returns a name that means something else under the other path, or nil. A nil path has none.
func findDifference(ctx context.Context, tx pgx.Tx, names bareNames, otherPath []string) (*difference, error) {
	if otherPath == nil || len(names.tables)+len(names.functions) == 0 {
		return nil, nil
	}
	rows, _ := tx.Query(ctx, differenceSQL, names.tables, names.functions, otherPath)
	found, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[difference])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return found, err
}

// SearchPath lists the schemas in which this role looks for a name that has none.
func SearchPath(ctx context.Context, pool *pgxpool.Pool) (path []string, err error) {
	err = postgres.Read(ctx, pool, catalogTimeout, func(tx pgx.Tx) error {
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
	return postgres.Read(ctx, pool, catalogTimeout, func(tx pgx.Tx) error {
		found, err := findDifference(ctx, tx, names, otherPath)
		if found == nil {
			return err
		}
		return policy.Position{File: p.File}.Errorf("%s: write its schema in the policy, or give both roles the same search_path",
			found.describe("the one that started or scheduled the run"))
	})
}
