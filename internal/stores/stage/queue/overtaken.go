package queue

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// A deleted row keeps no version, so the table cannot turn away another pool's older item. The store has to.

// overtakenSQL finds the items whose key another pool has deleted later, and has sent or is sending to one of the targets in $5.
const overtakenSQL = `
	SELECT given.version FROM unnest($1::bigint[], $2::text[]) AS given (version, key), ebb_stage.publication p,
		LATERAL (SELECT * FROM ebb_stage.item WHERE pool || ' ' || type || ' ' || key = p.pool || ' ' || $3 || ' ' || given.key AND superseded_at IS NULL OFFSET 0) later
	WHERE p.pool <> $4 AND p.target = ANY ($5) AND later.deleted AND later.version > given.version AND (later.version <= ` + markOfType + `
		OR EXISTS (SELECT FROM ebb_stage.action a WHERE (a.pool, a.target) = (p.pool, p.target) AND a.finished_at IS NULL AND a.until >= later.version))`

// withoutOvertaken leaves out the items that would bring a deleted row back. Until tx ends, no other pool deletes from the table.
func (t *table) withoutOvertaken(ctx context.Context, tx pgx.Tx, store postgres.Querier, name string, items []Item) ([]Item, error) {
	lock := "pg_advisory_xact_lock_shared"
	if slices.ContainsFunc(items, func(item Item) bool { return item.Deleted }) {
		lock = "pg_advisory_xact_lock"
	}
	if _, err := tx.Exec(ctx, `SELECT `+lock+`(hashtextextended('ebb stage ' || $1::text::regclass::oid, 0))`, name); err != nil {
		return nil, err
	}
	var versions []int64
	var keys, targets []string
	for _, item := range items {
		versions, keys = append(versions, item.Version), append(keys, string(item.Key))
	}
	own := t.settings.Table
	for _, target := range t.task.model.Targets {
		if other := target.Table; other != nil && other.Name.String() == own.Name.String() && other.DatabaseEnv == own.DatabaseEnv {
			targets = append(targets, target.Name)
		}
	}
	rows, _ := store.Query(ctx, overtakenSQL, versions, keys, items[0].Type, t.task.Pool, targets)
	overtaken, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return slices.Contains(overtaken, item.Version) }), err
}
