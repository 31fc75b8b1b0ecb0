package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
)

const (
	batchBytes     = 1 << 20
	firstBackOff   = time.Second
	longestBackOff = time.Minute
)

// publicationRange starts at the lowest of the marks in $2, and ends with the latest composition.
// A resend starts from 0, and reads only failures.
const publicationRange = `
	position = (SELECT coalesce(min(mark), 0) FROM unnest($2::bigint[]) AS mark WHERE a.kind = 'publish'),
	(until, as_of) = (
		SELECT coalesce(max(version), 0), coalesce(max(composed_in), 0)
		FROM (SELECT version, composed_in FROM ebb_stage.item WHERE pool = a.pool ORDER BY version DESC LIMIT 1) latest)`

// The items to send were current as of the action's composition, so a batch is the same at each
// attempt, and a key that changes all the time is still sent.
const (
	batchColumns = `SELECT i.version, i.type, i.key, i.attributes, i.deleted, i.composed_at FROM `
	batchFilter  = ` AND i.type = ANY ($4) AND (i.superseded_in <= $5) IS NOT TRUE`
	unsentBatch  = batchColumns + `ebb_stage.item i
		WHERE i.pool = $1 AND i.version > $2 AND i.version <= $3` + batchFilter + `
			AND i.version > ($7::bigint[])[array_position($4, i.type)] ORDER BY i.version LIMIT $6`
	failedBatch = batchColumns + failedItems + `
		WHERE f.pool = $1 AND f.target = $7 AND f.version > $2 AND f.version <= $3` + batchFilter + ` ORDER BY f.version LIMIT $6`
)

// failedItems looks each failure's item up. With stale statistics, a plain join reads the whole pool.
const failedItems = `ebb_stage.failure f, LATERAL (SELECT * FROM ebb_stage.item WHERE pool = f.pool AND version = f.version OFFSET 0) i`

// markOfType is the version up to which a publication has dealt with a type. Each type has its own, so a
// target that gains one gets that type's earlier items, and no others again.
const markOfType = `coalesce(CASE WHEN marks IS NULL THEN published ELSE (marks ->> type)::bigint END, 0)`

// marks returns the target's mark for each of the types.
func (l Lane) marks(ctx context.Context, db postgres.Querier, types []string) ([]int64, error) {
	rows, _ := db.Query(ctx, `
		SELECT `+markOfType+` FROM unnest($3::text[]) WITH ORDINALITY AS taken (type, place)
		LEFT JOIN ebb_stage.publication ON pool = $1 AND target = $2 ORDER BY place`, l.Pool, l.Target, types)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

func (t *task) publish(ctx context.Context) error {
	if _, err := t.model.Choose(t.settings, []string{t.Target}); err != nil {
		return err
	}
	settings := t.model.Target(t.Target)
	target, err := t.openTarget(settings)
	if err != nil {
		return err
	}
	defer target.close()
	marks, err := t.marks(ctx, t.db, settings.Types)
	if err != nil {
		return err
	}
	if err := t.start(ctx, publicationRange, marks); err != nil {
		return err
	}
	for {
		if err := pace.Sleep(ctx, t.wait); err != nil {
			return err
		}
		items, err := t.nextBatch(ctx, settings, marks)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			return t.advance(ctx, t.until, func(tx pgx.Tx) error { return t.finishPublication(ctx, tx) })
		}
		// No transaction is open while the target works.
		refused := Refusals{}
		err = send(ctx, target, items, refused)
		if away, ok := errors.AsType[*Unavailable](err); ok && ctx.Err() == nil {
			err = t.postpone(ctx, away, settings.Attempts)
		} else if err == nil {
			err = t.advance(ctx, items[len(items)-1].Version, func(tx pgx.Tx) error { return t.record(ctx, tx, items, refused) })
		}
		if err != nil {
			return err
		}
	}
}

func (t *task) nextBatch(ctx context.Context, target stage.Target, marks []int64) (items []Item, err error) {
	query, args := unsentBatch, []any{t.Pool, t.position, t.until, target.Types, t.asOf, target.BatchSize}
	if t.kind == Resend {
		query, args = failedBatch, append(args, t.Target)
	} else {
		args = append(args, marks)
	}
	err = t.write(ctx, postgres.NoTimeout, func(tx pgx.Tx) error {
		// With stale statistics, each batch would sort all that is left to send.
		if _, err := tx.Exec(ctx, `SET LOCAL enable_sort = off`); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, query, args...)
		defer rows.Close()
		items = nil
		for size := 0; rows.Next(); {
			var item Item
			var composedAt time.Time
			if err := rows.Scan(&item.Version, &item.Type, (*[]byte)(&item.Key), (*[]byte)(&item.Attributes), &item.Deleted, &composedAt); err != nil {
				return err
			}
			size += len(item.Key) + len(item.Attributes)
			if size > batchBytes && len(items) > 0 {
				break
			}
			// The time keeps two databases' keys apart.
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", t.Pool, item.Version, composedAt.UnixMicro()))
			item.IdempotencyKey = hex.EncodeToString(sum[:16])
			items = append(items, item)
		}
		return rows.Err()
	})
	return items, err
}

// fenced runs work unless another process has moved the action since this one read it.
func (t *task) fenced(ctx context.Context, work func(pgx.Tx) error) error {
	return t.write(ctx, bookkeepingTimeout, func(tx pgx.Tx) error {
		present, err := t.lock(ctx, tx)
		if err != nil {
			return err
		}
		if present.position != t.position || present.attempts != t.attempts {
			return errMoved
		}
		return work(tx)
	})
}

// checkPosition returns errMoved if another process has dealt with the present batch.
func (t *task) checkPosition(ctx context.Context, db postgres.Querier) error {
	var same bool
	err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb_stage.action WHERE id = $1 AND position = $2 AND finished_at IS NULL)`, t.id, t.position).Scan(&same)
	if err == nil && !same {
		return errMoved
	}
	return err
}

// advance moves the action, and the target's marks, past the items whose results work records.
// A type that the target gained after the action began keeps its mark, for the next one.
func (t *task) advance(ctx context.Context, position int64, work func(pgx.Tx) error) error {
	err := t.fenced(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH marked AS (
				UPDATE ebb_stage.publication SET published = greatest(published, $2), marks = coalesce(marks, '{}') || (
					SELECT coalesce(jsonb_object_agg(type, greatest(mark, $2)), '{}')
					FROM unnest($6::text[]) AS type, LATERAL (SELECT `+markOfType+`) AS reached (mark) WHERE mark >= $7)
				WHERE pool = $3 AND target = $4 AND $5)
			UPDATE ebb_stage.action SET position = $2, attempts = 0, retry_at = NULL, error = '' WHERE id = $1`,
			t.id, position, t.Pool, t.Target, t.kind == Publish, t.model.Target(t.Target).Types, t.position)
		if err != nil {
			return err
		}
		return work(tx)
	})
	t.position, t.attempts, t.wait = position, 0, 0
	return err
}

// record replaces each key's earlier failure, if it has one, by the result of this version.
func (t *task) record(ctx context.Context, tx pgx.Tx, items []Item, refused Refusals) error {
	var types, keys, reasons []string
	var versions []int64
	for _, item := range items {
		types, keys = append(types, item.Type), append(keys, string(item.Key))
		versions, reasons = append(versions, item.Version), append(reasons, refused[item.Version])
	}
	_, err := tx.Exec(ctx, `
		WITH sent AS (SELECT * FROM unnest($3::text[], $4::text[], $5::bigint[], $6::text[]) AS sent (type, key, version, error)),
		accepted AS (
			DELETE FROM ebb_stage.failure f USING sent
			WHERE (f.pool, f.target, f.type, f.key) = ($1, $2, sent.type, sent.key) AND f.key = ANY ($4)
				AND f.version <= sent.version AND sent.error = ''),
		refused AS (
			INSERT INTO ebb_stage.failure AS f (pool, target, type, key, version, error) SELECT $1, $2, * FROM sent WHERE error <> ''
			ON CONFLICT (pool, target, type, key) DO UPDATE SET version = excluded.version, error = excluded.error, failed_at = now()
			WHERE f.version <= excluded.version)
		UPDATE ebb_stage.action SET count = count + $8, failed = failed + $9 WHERE id = $7`,
		t.Pool, t.Target, types, keys, versions, reasons, t.id, len(items), len(refused))
	return err
}

func (t *task) finishPublication(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		UPDATE ebb_stage.action SET state = CASE failed WHEN 0 THEN 'SUCCESS' ELSE 'COMPLETE_WITH_ERRORS' END, finished_at = now()
		WHERE id = $1`, t.id)
	return err
}

// postpone keeps the wait in the action, where status shows it and a restart does not cut it short.
func (t *task) postpone(ctx context.Context, away *Unavailable, allowed int) error {
	attempts := t.attempts + 1
	if attempts >= allowed {
		return fmt.Errorf("%s (attempt %d of %d): publish again once the target is back", away.Error(), attempts, allowed)
	}
	backOff := min(firstBackOff<<min(t.attempts, 10), longestBackOff)
	wait := max(away.RetryAfter, backOff/2+rand.N(backOff/2))
	err := t.fenced(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE ebb_stage.action SET attempts = $2, retry_at = clock_timestamp() + $3, error = $4 WHERE id = $1`,
			t.id, attempts, wait, fmt.Sprintf("%s (attempt %d of %d); waiting %s", away.Error(), attempts, allowed, wait.Round(100*time.Millisecond)))
		return err
	})
	t.attempts, t.wait = attempts, wait
	return err
}
