package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
)

// findObjects notes the large objects that the rows to erase name.
func (a *eraser) findObjects(ctx context.Context, tx pgx.Tx, keys parentKeys) error {
	for _, st := range a.working() {
		for _, node := range st.plan.Nodes {
			for _, column := range node.Table.Columns {
				if st.settled || column.BaseType != pgtype.OIDOID || st.redacts() && !slices.Contains(st.place.setColumns(), column.Name) {
					continue
				}
				scope := st.plan.Whole()
				scope.Where = st.plan.Candidates(scope)
				statement := st.plan.Select(node, scope, func(alias string) string { return alias + "." + postgres.Ident(column.Name) })
				rows, _ := tx.Query(ctx, "SELECT DISTINCT ARRAY[object::text] FROM ("+statement.SQL+") AS ebb_rows(leaf, place, object) WHERE object IS NOT NULL")
				found, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
				if err != nil {
					return err
				}
				keys[largeObjects] = append(keys[largeObjects], found...)
			}
		}
	}
	return nil
}

// objectsIn is findObjects for a segment. The numbers in another database's mean nothing here.
func (v *verdict) objectsIn(ctx context.Context, edit archive.Edit, keys parentKeys) error {
	for slot, change := range edit.Tables {
		for place, column := range v.segment.Tables[slot].Columns {
			if !column.NamesObjects() || v.segment.Database != v.database {
				continue
			}
			rows := slices.Clone(change.Gone)
			for row, values := range change.Values {
				if _, changes := values[place]; changes {
					rows.Add(row)
				}
			}
			if err := v.scanKeys(ctx, slot, []int{place}, rows, largeObjects, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// objectColumnsSQL writes, for each column of the users' that can name a large object, the condition that it does not name ebb_object.
const objectColumnsSQL = `
WITH RECURSIVE types(oid) AS (SELECT 'oid'::regtype::oid UNION SELECT t.oid FROM pg_type t JOIN types ON t.typbasetype = types.oid)
SELECT coalesce(string_agg(format(' AND NOT EXISTS (SELECT FROM %I.%I WHERE %I = ebb_object.oid)', nspname, relname, attname), ''), ''),
	coalesce(min(format('%I.%I', nspname, relname)) FILTER (
		WHERE NOT has_schema_privilege(n.oid, 'USAGE') OR NOT has_column_privilege(c.oid, attnum, 'SELECT') OR row_security_active(c.oid)), '')
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE atttypid IN (TABLE types) AND attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
	AND nspname NOT IN ('pg_catalog', 'information_schema', 'ebb')`

// unlinkObjects removes the large objects that erased rows named, and that no other row does.
func (a *eraser) unlinkObjects(ctx context.Context) error {
	for objects := range slices.Chunk(slices.Concat(a.ring.of(largeObjects)...), batchUnits) {
		fence, err := a.attempt.Batch(ctx)
		if err != nil {
			return err
		}
		err = postgres.RetryOnLockTimeout(ctx, func() error {
			return postgres.Write(ctx, a.pool, purge.AloneTimeout, func(tx pgx.Tx) error {
				const present = "FROM pg_largeobject_metadata AS ebb_object WHERE ebb_object.oid = ANY($1::text[]::oid[])"
				var unnamed, unreadable string
				var count int64
				if err := tx.QueryRow(ctx, "SELECT count(*) "+present, objects).Scan(&count); err != nil || count == 0 {
					return err
				}
				if err := tx.QueryRow(ctx, objectColumnsSQL).Scan(&unnamed, &unreadable); err != nil {
					return err
				}
				if unreadable != "" {
					a.live.wait("erased rows named large objects, and this role cannot see whether %s names them too: let it read that table, or remove them with vacuumlo", unreadable)
					return nil
				}
				if err := tx.QueryRow(ctx, "SELECT count(lo_unlink(oid)) FROM (SELECT ebb_object.oid "+present+unnamed+" OFFSET 0) AS ebb_free", objects).Scan(&count); err != nil {
					return err
				}
				return fence(tx, count, 0)
			})
		})
		if postgres.Code(err) == pgerrcode.InsufficientPrivilege {
			a.live.wait("erased rows named large objects that belong to another role: remove them with vacuumlo, or make ebb's role a member of that one")
		} else if err != nil {
			return err
		}
	}
	return nil
}
