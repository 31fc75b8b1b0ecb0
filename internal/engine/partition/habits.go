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

// habitsSQL takes what half of the partitions have, or the newest, or with $2 any. Some things may be about one partition's own range, or
// rule each other out, and those need half and at least two. The replica identity's index is the pattern's own affair.
const habitsSQL = `
WITH leaves AS (
	SELECT c.oid, relreplident, pg_get_expr(relpartbound, 0) AS bound, format('%s.%I', relnamespace::regnamespace, relname) AS name FROM pg_partition_tree($1::text::regclass) JOIN pg_class c ON c.oid = relid
	WHERE level > 0 AND relkind = 'r'
), identities AS (
	SELECT indexrelid FROM leaves JOIN pg_index ON indrelid = leaves.oid WHERE CASE relreplident WHEN 'i' THEN indisreplident WHEN 'd' THEN indisprimary END
), own(leaf, before, after, kind, particular) AS (
	SELECT conrelid, 'ALTER TABLE ', ' ADD ' || replace(pg_get_constraintdef(k.oid), ' NOT VALID', ''), contype::text,
			contype = 'c' OR contype = 'f' AND (SELECT relispartition FROM pg_class WHERE oid = confrelid) OR contype IN ('f', 'p') AND EXISTS (
				SELECT FROM leaves AS sibling JOIN pg_constraint rival ON rival.conrelid = sibling.oid
				WHERE rival.contype = k.contype AND rival.conparentid = 0 AND sibling.oid <> leaves.oid
					AND (k.contype = 'p' OR split_part(pg_get_constraintdef(rival.oid), ' REFERENCES ', 1) = split_part(pg_get_constraintdef(k.oid), ' REFERENCES ', 1))
					AND CASE k.contype WHEN 'f' THEN rival.confrelid <> k.confrelid ELSE pg_get_constraintdef(rival.oid) <> pg_get_constraintdef(k.oid) END)
		FROM leaves JOIN pg_constraint k ON conrelid = leaves.oid
		WHERE contype IN ('c', 'f', 'p', 'u', 'x') AND conparentid = 0 AND coninhcount = 0 AND conname !~ '^` + voucherPrefix + `' AND confrelid <> conrelid
			AND (contype = 'f' OR conindid NOT IN (TABLE identities))
	UNION SELECT indrelid, CASE WHEN indisunique THEN 'CREATE UNIQUE INDEX ON ' ELSE 'CREATE INDEX ON ' END, substring(pg_get_indexdef(indexrelid) FROM ` + indexTail + `), 'i', false
		FROM leaves JOIN pg_index ON indrelid = leaves.oid JOIN pg_class c ON c.oid = indexrelid
		WHERE indisvalid AND NOT c.relispartition AND c.relname !~ '^` + voucherPrefix + `' AND indexrelid NOT IN (TABLE identities)
			AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f')
	UNION SELECT tgrelid, left(definition, place + 3), substr(definition, place + 4 + length(name)), 't', false FROM leaves JOIN pg_trigger g ON tgrelid = leaves.oid,
			pg_get_triggerdef(g.oid) AS definition, strpos(definition, ' ON ' || name || ' ') AS place
		WHERE tgparentid = 0 AND NOT tgisinternal AND tgenabled = 'O' AND place > 0
)
SELECT before, after, kind IN ('f', 't') FROM own GROUP BY before, after, kind
HAVING 2 * count(*) >= (SELECT count(*) FROM leaves) AND (NOT bool_or(particular) OR count(*) > 1)
	OR NOT bool_or(particular) AND kind NOT IN ('p', 't') AND ($2 OR bool_or(leaf = (SELECT oid FROM leaves ORDER BY bound = 'DEFAULT', bound LIKE '%(MAXVALUE)', oid DESC LIMIT 1)))
ORDER BY 1, 2`

func readHabits(ctx context.Context, db postgres.Querier, table string, ofAny bool) ([]habit, error) {
	rows, _ := db.Query(ctx, habitsSQL, table, ofAny)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[habit])
}
