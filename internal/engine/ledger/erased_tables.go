package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// storageSQL stands for the files of the table that is called name. It is NULL if there is none.
const storageSQL = `(SELECT concat(c.oid, ':', relfilenode) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relname = (parse_ident(name))[2] AND nspname = (parse_ident(name))[1])`

// WatchErasedTables remembers where some of a subject's tables are stored, unless that is known already.
func (l ErasureBook) WatchErasedTables(ctx context.Context, subject string, tables []string) error {
	_, err := l.exec(ctx, `
		INSERT INTO ebb.erased_table SELECT $1, name, coalesce(`+storageSQL+`, '') FROM unnest($2::text[]) AS name ORDER BY name ON CONFLICT DO NOTHING`, subject, tables)
	return err
}

// RefilledTable is a table that has been made or filled anew since people were last looked for in it.
type RefilledTable struct{ Subject, Name, Before, Storage string }

// RefilledTables lists them all.
func (l ErasureBook) RefilledTables(ctx context.Context) ([]RefilledTable, error) {
	rows, _ := l.pool.Query(ctx, `SELECT subject, name, storage, present FROM ebb.erased_table, LATERAL `+storageSQL+` AS files(present) WHERE present <> storage ORDER BY 1, 2`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[RefilledTable])
}

// DoubtErasedTables counts every such table as refilled.
func (l ErasureBook) DoubtErasedTables(ctx context.Context) error {
	_, err := l.exec(ctx, `UPDATE ebb.erased_table SET storage = ''`)
	return err
}

// EraseAgain has some requests look for their people in the tables once more, and takes the refilled tables as seen.
// A request that was cut short before it had crossed the tables still has a claim to all that was archived until now.
func (l ErasureBook) EraseAgain(ctx context.Context, tokens []string, seen []RefilledTable) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		for _, table := range seen {
			if _, err := tx.Exec(ctx, `UPDATE ebb.erased_table SET storage = $3 WHERE (subject, name, storage) = ($1, $2, $4)`,
				table.Subject, table.Name, table.Storage, table.Before); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `
			UPDATE ebb.erasure SET again_after = coalesce(nullif(crossed_at, 'epoch'), now()), archive_only = false,
				clean_before = CASE WHEN finished_at IS NULL THEN clean_before ELSE crossed_at END, finished_at = NULL, rests_until = NULL
			WHERE token::text = ANY($1)`, tokens)
		if err != nil {
			return err
		}
		return fenceJobs(ctx, tx, `token = ANY($1)`, tokens)
	})
}

// DismissPeople records that some of a request's IDs, by their places from 1, are other people's now.
func (l ErasureBook) DismissPeople(ctx context.Context, token string, places []int) error {
	_, err := l.exec(ctx, `UPDATE ebb.erasure SET dismissed = dismissed || $2::int[], rests_until = NULL WHERE token::text = $1`, token, places)
	return err
}

// ArchivesWith lists the archives that may have rows of some tables. A segment is passed
// over only if its run named its tables, and those are still there and are others.
func (l Inventory) ArchivesWith(ctx context.Context, tables []uint32) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `
		WITH written AS (
			SELECT DISTINCT archive, r.tables FROM ebb.segment s LEFT JOIN ebb.rule_run r USING (run, rule)
			WHERE state <> 'discarded')
		SELECT DISTINCT archive FROM written WHERE tables IS NULL OR EXISTS (
			SELECT FROM unnest(tables) AS name WHERE NOT EXISTS (
				SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE relname = (parse_ident(name))[2] AND nspname = (parse_ident(name))[1] AND c.oid <> ALL($1)))
		ORDER BY 1`, tables)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ForgetEndedHolds empties the condition and the reason of each ended hold that has one of some texts as a whole word or value.
func (l HoldBook) ForgetEndedHolds(ctx context.Context, texts []string) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.hold SET condition = 'false', reason = 'it named someone who has since been erased'
		WHERE (released_at IS NOT NULL OR until < now()) AND restore IS NULL AND EXISTS (
			SELECT FROM unnest($1::text[]) AS id, lower(replace(condition, $2 || $2, $2) || ' ' || reason) AS said
			WHERE CASE WHEN strpos(said, lower(id)) > 0 THEN said ~ ('(^|\W)' || regexp_replace(lower(id), '([[:punct:]])', '\\\1', 'g') || '(\W|$)') END)`, texts, "'")
	return err
}

// DoubtErasures has the requests of some subjects look again for their people, since rows are coming back to their tables.
func DoubtErasures(ctx context.Context, tx pgx.Tx, subjects []string) error {
	// The tables count as refilled, for the finished ones. Each doubt differs, so that an earlier look does not settle it.
	if _, err := tx.Exec(ctx, `UPDATE ebb.erased_table SET storage = pg_current_xact_id()::text WHERE split_part(subject, '.', 1) = ANY($1)`, subjects); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		UPDATE ebb.erasure SET again_after = crossed_at, rests_until = NULL
		WHERE finished_at IS NULL AND NOT archive_only AND crossed_at > 'epoch' AND again_after IS DISTINCT FROM crossed_at AND split_part(subject, '.', 1) = ANY($1)`, subjects)
	return err
}
