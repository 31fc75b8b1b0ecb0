package resolve

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file finds the names in users' SQL by their look alone, and lets the catalog say which of them
// exist. So it may take a column for a table, and it cannot see into functions.

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	word          = regexp.MustCompile(`'(?:[^']|'')*'|(` + identifier + `)`)
	subquery      = regexp.MustCompile(`(?i)\b(select|table)\b`)
	qualifiedName = regexp.MustCompile(identifier + `(?:\s*\.\s*` + identifier + `)+`)
	// These two capture an optional schema, and a name.
	tableReference = regexp.MustCompile(`(?i)(?:\bfrom\b|\bjoin\b|\btable\b|,)[\s(]*(?:only\s+)?(?:(` + identifier + `)\s*\.\s*)?(` + identifier + `)`)
	functionCall   = regexp.MustCompile(`(?:(` + identifier + `)\s*\.\s*)?(` + identifier + `)\s*\(`)
	// subqueryStart is blanked out, or the reference after a comma would end at the word SELECT or FROM.
	subqueryStart = regexp.MustCompile(`(?i)\bselect\b`)
)

// unquote reads one identifier as PostgreSQL does.
func unquote(identifier string) string {
	name, err := policy.ParseTableName(identifier, policy.Position{})
	if err != nil {
		return ""
	}
	return name.Name
}

// WordsIn lists the identifiers and key words outside strings.
func WordsIn(sql string) (words []string) {
	for _, match := range word.FindAllStringSubmatch(sql, -1) {
		if match[1] != "" {
			words = append(words, unquote(match[1]))
		}
	}
	return words
}

func bareWordsIn(sql string) []string { return WordsIn(qualifiedName.ReplaceAllString(sql, "?")) }

// HasSubquery errs toward yes: a word in a string counts too.
func HasSubquery(sql string) bool { return subquery.MatchString(sql) }

func tablesIn(sql string) (tables []policy.TableName) {
	if !subquery.MatchString(sql) {
		return nil
	}
	for _, match := range tableReference.FindAllStringSubmatch(subqueryStart.ReplaceAllString(sql, "?"), -1) {
		tables = append(tables, policy.TableName{Schema: unquote(match[1]), Name: unquote(match[2])})
	}
	return tables
}

// FunctionsIn lists the functions that a fragment calls, without their schemas.
func FunctionsIn(sql string) (functions []string) {
	for _, match := range functionCall.FindAllStringSubmatch(sql, -1) {
		functions = append(functions, unquote(match[2]))
	}
	return functions
}

// TablesNamed finds the tables and views that a fragment names.
func TablesNamed(ctx context.Context, db postgres.Querier, sql string) ([]uint32, error) {
	return findTables(ctx, db, tablesIn(sql))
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

// TablesRead finds the tables and views that a fragment names, and those behind the views.
func TablesRead(ctx context.Context, db postgres.Querier, sql string) ([]uint32, error) {
	named, err := TablesNamed(ctx, db, sql)
	if len(named) == 0 || err != nil {
		return nil, err
	}
	rows, _ := db.Query(ctx, `
		WITH RECURSIVE read(oid) AS (
			SELECT unnest($1::oid[])
			UNION
			SELECT d.refobjid FROM read JOIN pg_rewrite view ON view.ev_class = read.oid AND view.ev_type = '1'
			JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = view.oid AND d.refclassid = 'pg_class'::regclass
		) SELECT oid FROM read ORDER BY oid`, named)
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}
