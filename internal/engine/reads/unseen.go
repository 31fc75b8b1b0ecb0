package reads

import (
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Some SQL runs statements that no text shows. This file finds it, and takes it to read every table.

// runsSQL matches the functions of PostgreSQL and of its own extensions that read whatever their arguments say.
var runsSQL = regexp.MustCompile(`_to_xml|^(ts_stat|ts_rewrite|dblink.*|crosstab\d?|connectby|xpath_table)$`)

// After EXECUTE, these show the whole statement: one string, or a format that only fills in values.
var (
	wholeString = regexp.MustCompile(`(?i)^\s*(e?'([^']|'')*'|\$\$([^$]|\$\d)*\$\$)\s*(;|into\b|using\b|loop\b)`)
	valuesOnly  = regexp.MustCompile(`(?i)^\s*format\s*\(\s*e?'([^'%]|''|%%|%(\d+\$)?L)*'\s*,([^|;']|'[^']*')*;`)
)

// escapedName begins a name that is spelt in code points.
var escapedName = regexp.MustCompile(`(?i)\bu&"`)

// hidesStatements reports whether a function's text builds a statement, disguises a name, or chooses where its names are sought.
func (p *passage) hidesStatements() bool {
	return escapedName.MatchString(p.sql) || slices.ContainsFunc(p.names, func(name policy.Name) bool {
		if name.Last() != "execute" {
			return name.Last() == "search_path"
		}
		return name.InString || !wholeString.MatchString(p.sql[name.End:]) && !valuesOnly.MatchString(p.sql[name.End:])
	})
}

// A partition is read with its table. Other tenants' tables are left out, since a tenant's rules write to none.
const allTablesSQL = `
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname NOT IN ('ebb', 'information_schema') AND NOT starts_with(nspname, 'pg_')
	AND ($1::text = '' OR nspname = $1 OR nspname::text !~ $2) ORDER BY 1`

// addUnseen adds all the columns of all the tables, if a function may read more than its text shows.
func (a *Analyzer) addUnseen(ctx context.Context, found Reads, t *text) (Reads, error) {
	if t.unseen == "" {
		return found, nil
	}
	tenant := postgres.TenantOf(ctx)
	rows, _ := a.tx.Query(ctx, allTablesSQL, tenant.Schema, tenant.Pattern)
	all, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	if err != nil {
		return found, err
	}
	found.Unseen = t.unseen
	for _, oid := range all {
		table, err := a.tables.Table(ctx, oid)
		if err != nil {
			return found, err
		}
		found.add(Source{Table: table, Columns: table.ColumnNames()})
	}
	return found, nil
}
