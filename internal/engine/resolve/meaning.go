package resolve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Meanings maps each name in some SQL to what it stands for. Set against those of an earlier day,
// they show a change after which the SQL still runs, but means something else.
type Meanings map[string]string

// The kinds of name. A key of Meanings is a kind, a space and a name.
const (
	kindTable    = "table"
	kindFunction = "function"
	// kindColumn is a column without its table. It stands for the subqueries' tables that have it.
	kindColumn = "column"
	// kindType stands for a column's kind of type, by which a constant beside it is read.
	kindType = "type"
)

const meaningsSQL = `
WITH columns AS (
	SELECT attname, attrelid = $1 AS own, relname, typcategory FROM pg_attribute
	JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
	WHERE attrelid = ANY($2::oid[] || $1::oid) AND attnum > 0 AND attname = ANY($3::name[])
)
SELECT format('table %I', relname), format('%s.%I', relnamespace::regnamespace, relname)
FROM pg_class WHERE relname = ANY($5::name[]) AND oid = ANY($2)
UNION ALL
SELECT format('function %I', proname), min(format('%s.%I', pronamespace::regnamespace, proname))
FROM pg_proc WHERE proname = ANY($6::name[]) AND pg_function_is_visible(oid) AND pronamespace <> 'pg_catalog'::regnamespace GROUP BY proname
UNION ALL
SELECT format('column %I', attname), coalesce(string_agg(quote_ident(relname), ' or ' ORDER BY relname) FILTER (WHERE NOT own), 'the outer table')
FROM columns WHERE attname = ANY($4::name[]) GROUP BY attname
UNION ALL
SELECT format('type %I', attname), CASE WHEN typcategory IN ('S', 'E') THEN 'text' WHEN typcategory = 'N' THEN 'a number'
	WHEN typcategory = 'D' THEN 'a time' WHEN typcategory = 'B' THEN 'a boolean' ELSE 'another type' END
FROM columns WHERE own AND $7`

// MeaningsOf finds what the names in a condition on a table stand for, and with types their kinds of type too.
func MeaningsOf(ctx context.Context, db postgres.Querier, table *catalog.Table, sql string, types bool) (Meanings, error) {
	read, err := TablesNamed(ctx, db, sql, "")
	if err != nil {
		return nil, err
	}
	var bare bareNames
	bare.addSQL(sql)
	words, bareWords := wordsIn(sql)
	meanings := Meanings{}
	var name, meaning string
	rows, _ := db.Query(ctx, meaningsSQL, table.OID, read, words, bareWords, bare.tables, bare.functions, types)
	_, err = pgx.ForEachRow(rows, []any{&name, &meaning}, func() error {
		meanings[name] = meaning
		return nil
	})
	return meanings, err
}

// MeaningOfTable is the meaning of a table's name that was written without its schema.
func MeaningOfTable(name policy.TableName, table *catalog.Table) Meanings {
	return Meanings{kindTable + " " + name.String(): table.Display}
}

// WhyChanged describes a name that means something else than it did before, or returns "".
// A table or a function that has moved to another schema is still the same.
func (m Meanings) WhyChanged(ctx context.Context, db postgres.Querier, before Meanings) (string, error) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		was, is := before[key], m[key]
		if was == "" || was == is {
			continue
		}
		kind, name, _ := strings.Cut(key, " ")
		switch kind {
		case kindColumn:
			return fmt.Sprintf("%s was a column of %s, and is now one of %s", name, was, is), nil
		case kindType:
			return fmt.Sprintf("column %s was %s, and is now %s", name, was, is), nil
		}
		var stillThere bool
		err := db.QueryRow(ctx, `
			SELECT CASE $2 WHEN '`+kindFunction+`'
				THEN EXISTS (SELECT FROM pg_proc WHERE proname = part[2] AND pronamespace = n.oid)
				ELSE EXISTS (SELECT FROM pg_class WHERE relname = part[2] AND relnamespace = n.oid) END
			FROM parse_ident($1) AS part LEFT JOIN pg_namespace n ON nspname = part[1]`, was, kind).Scan(&stillThere)
		if stillThere || err != nil {
			return fmt.Sprintf("the name %s meant %s, and now means %s to this role", name, was, is), err
		}
	}
	return "", nil
}
