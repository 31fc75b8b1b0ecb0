package partition

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// habit is a key, a check, an index or a trigger that a table's partitions have one by one, and not from the table.
// Its statement has the new partition's name between the two parts.
type habit struct {
	Before, After string
	// Late means that it follows the attach, since it locks another table or would fire as rows are moved in.
	Late bool
}

// habitsSQL takes what at least half of the partitions have. A check that only one has may be about its own range.
// The replica identity's index is the pattern's own affair.
const habitsSQL = `
WITH leaves AS (
	SELECT c.oid, relreplident, format('%s.%I', relnamespace::regnamespace, relname) AS name FROM pg_partition_tree($1::text::regclass) JOIN pg_class c ON c.oid = relid
	WHERE level > 0 AND relkind = 'r'
), identities AS (
	SELECT indexrelid FROM leaves JOIN pg_index ON indrelid = leaves.oid WHERE CASE relreplident WHEN 'i' THEN indisreplident WHEN 'd' THEN indisprimary END
), own(leaf, before, after, kind) AS (
	SELECT conrelid, 'ALTER TABLE ', ' ADD ' || replace(pg_get_constraintdef(k.oid), ' NOT VALID', ''), contype::text FROM leaves JOIN pg_constraint k ON conrelid = leaves.oid
		WHERE contype IN ('c', 'f', 'p', 'u', 'x') AND conparentid = 0 AND coninhcount = 0 AND conname !~ '^` + voucherPrefix + `' AND confrelid <> conrelid
			AND (contype = 'f' OR conindid NOT IN (TABLE identities))
	UNION SELECT indrelid, CASE WHEN indisunique THEN 'CREATE UNIQUE INDEX ON ' ELSE 'CREATE INDEX ON ' END, substring(pg_get_indexdef(indexrelid) FROM ` + indexTail + `), 'i'
		FROM leaves JOIN pg_index ON indrelid = leaves.oid JOIN pg_class c ON c.oid = indexrelid
		WHERE indisvalid AND NOT c.relispartition AND c.relname !~ '^` + voucherPrefix + `' AND indexrelid NOT IN (TABLE identities)
			AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f')
	UNION SELECT tgrelid, left(definition, place + 3), substr(definition, place + 4 + length(name)), 't' FROM leaves JOIN pg_trigger g ON tgrelid = leaves.oid,
			pg_get_triggerdef(g.oid) AS definition, strpos(definition, ' ON ' || name || ' ') AS place
		WHERE tgparentid = 0 AND NOT tgisinternal AND tgenabled = 'O' AND place > 0
)
SELECT before, after, kind IN ('f', 't') FROM own GROUP BY before, after, kind
HAVING 2 * count(*) >= (SELECT count(*) FROM leaves) AND (kind <> 'c' OR count(*) > 1) ORDER BY 1, 2`

func readHabits(ctx context.Context, db postgres.Querier, table string) ([]habit, error) {
	rows, _ := db.Query(ctx, habitsSQL, table)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[habit])
}
