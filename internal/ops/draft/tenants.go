package draft

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// leastTenants is how many schemas must have the same tables. Two are often a schema and its backup.
const leastTenants = 3

// tenancy is a set of schemas with the same tables. The draft reads only the largest.
type tenancy struct {
	schemas []string
	// written is the value of the key schemas.
	written string
}

// findTenants returns each tenant's tenancy. It leaves out public, which is at most the copy that tenants are made from.
func findTenants(ctx context.Context, tx pgx.Tx, tables []UserTable) (map[string]*tenancy, error) {
	oids := make([]uint32, len(tables))
	for i, table := range tables {
		oids[i] = table.OID
	}
	rows, _ := tx.Query(ctx, `
		WITH own AS (
			SELECT nspname, array_agg(relname ORDER BY relname) AS tables, sum(greatest(reltuples, pg_stat_get_live_tuples(c.oid))) AS size
			FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY($1::oid[]) AND nspname !~ '^public$|^ebb_|[*%?[",]' GROUP BY nspname)
		SELECT array_agg(nspname::text ORDER BY size DESC, nspname), ARRAY(SELECT nspname::text FROM pg_namespace) FROM own GROUP BY tables HAVING count(*) >= $2`,
		oids, leastTenants)
	var alike, all []string
	tenants := map[string]*tenancy{}
	_, err := pgx.ForEachRow(rows, []any{&alike, &all}, func() error {
		found := &tenancy{schemas: slices.Clone(alike), written: patternFor(alike, all)}
		for _, schema := range alike {
			tenants[schema] = found
		}
		return nil
	})
	return tenants, err
}

// patternFor uses the schemas' common start if no other schema has it, and else lists them.
func patternFor(schemas, all []string) string {
	sorted := slices.Sorted(slices.Values(schemas))
	start := []rune(sorted[0])
	for !strings.HasPrefix(sorted[len(sorted)-1], string(start)) {
		start = start[:len(start)-1]
	}
	prefix := strings.TrimRight(string(start), "0123456789")
	if len(slices.DeleteFunc(slices.Clone(all), func(schema string) bool { return !strings.HasPrefix(schema, prefix) })) == len(schemas) {
		return scalar(prefix + "*")
	}
	for i := range sorted {
		sorted[i] = scalar(sorted[i])
	}
	return "[" + strings.Join(sorted, ", ") + "]"
}

// written is the table's name as a rule has it. A tenant's has no schema.
func (t *sizedTable) written() string {
	if t.tenancy != nil {
		return columnName(t.Name)
	}
	return scalar(t.Display)
}
