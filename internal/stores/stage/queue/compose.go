package queue

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// compositionRange takes the oldest pending raw items, $2 at most.
const compositionRange = `(position, until, count) = (
	SELECT composed, composed + taken, taken
	FROM ebb_stage.composition c,
		least($2, coalesce((SELECT loaded FROM ebb_stage.pool WHERE name = c.pool), 0) - composed) AS taken
	WHERE c.pool = a.pool)`

// mergeItems lays the raw items of each key over its current item, in the order of their loading. It
// reads one range of raw items and looks each key up once, so what else the pool holds costs it nothing.
// A raw item clears an attribute with a JSON null, and the last one of a key says whether it is deleted.
// The last condition makes the predecessors leave the unique index before their successors enter it.
const mergeItems = `
WITH merged AS MATERIALIZED (
	SELECT raw.type, raw.key, coalesce(predecessor.attributes || raw.attributes, raw.attributes) AS attributes,
		raw.clears, raw.deleted, predecessor.place
	FROM (
		SELECT type, key, ebb_stage.overlaid(attributes ORDER BY number) AS attributes, count(effect) > 0 AS clears,
			(max(number) FILTER (WHERE effect = 'delete') = max(number)) IS TRUE AS deleted
		FROM ebb_stage.raw_item WHERE pool = $1 AND number > $2 AND number <= $3
		GROUP BY type, key ORDER BY type, key) raw
	LEFT JOIN LATERAL (
		SELECT i.ctid AS place, i.attributes FROM ebb_stage.item i
		WHERE i.pool || ' ' || i.type || ' ' || i.key = $1 || ' ' || raw.type || ' ' || raw.key AND i.superseded_at IS NULL
		LIMIT 1) predecessor ON true),
superseded AS (
	UPDATE ebb_stage.item SET superseded_in = $4, superseded_at = now()
	WHERE ctid = ANY (ARRAY(SELECT place FROM merged WHERE place IS NOT NULL)) RETURNING 1)
INSERT INTO ebb_stage.item (pool, type, key, attributes, deleted, composed_in)
SELECT $1, type, key, CASE WHEN clears THEN jsonb_strip_nulls(attributes) ELSE attributes END, deleted, $4
FROM merged WHERE (SELECT count(*) FROM superseded) >= 0`

// compose is one transaction, so a publication never sees an item half merged.
func (t *task) compose(ctx context.Context) error {
	if err := t.start(ctx, compositionRange, t.model.MaxCompositionSize); err != nil {
		return err
	}
	return t.write(ctx, postgres.NoTimeout, func(tx pgx.Tx) error {
		if _, err := t.lock(ctx, tx); err != nil {
			return err
		}
		// Statistics lag behind a load, and call for scans of tables that are no longer small. Once the
		// merge is done, a lock is worth waiting for.
		if _, err := tx.Exec(ctx, `SET LOCAL enable_seqscan = off; SET LOCAL lock_timeout = '30s'`); err != nil {
			return err
		}
		var remaining bool
		err := tx.QueryRow(ctx, `
			UPDATE ebb_stage.composition SET composed = $3 WHERE pool = $1 AND composed = $2
			RETURNING EXISTS (SELECT FROM ebb_stage.pool WHERE name = $1 AND loaded > $3)`, t.Pool, t.position, t.until).Scan(&remaining)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, mergeItems, t.Pool, t.position, t.until, t.id); err != nil {
			return err
		}
		followers, err := t.queueFollowers(ctx, tx, remaining)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE ebb_stage.action SET state = 'SUCCESS', position = until, followers = $2, finished_at = clock_timestamp()
			WHERE id = $1`, t.id, followers)
		return err
	})
}

func (t *task) queueFollowers(ctx context.Context, tx pgx.Tx, remaining bool) ([]int64, error) {
	followers, taken := []int64{}, t.until-t.position
	if remaining && taken >= t.model.MaxCompositionSize {
		next, err := t.Add(ctx, tx, Compose, Rest)
		if err != nil {
			return nil, err
		}
		followers = append(followers, next)
	}
	if !t.settings.Publish.AtOnce || taken == 0 {
		return followers, nil
	}
	publications, err := AddForTargets(ctx, tx, t.Pool, t.settings.Targets, Publish, OnCompose)
	return append(followers, publications...), err
}
