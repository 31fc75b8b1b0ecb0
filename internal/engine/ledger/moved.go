package ledger

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// MovedDays is how long the ledger remembers which rows a run moved. Each costs it eight bytes.
const MovedDays = 30

// MovedShape is a moved table as its rule had it.
type MovedShape struct {
	Schema       string `json:"schema"`
	Name         string `json:"name"`
	TargetSchema string `json:"target_schema"`
	// Columns were written, and a row's mark is the hash of the Marked ones. Keyed means that those are unique in the target.
	Columns []string `json:"columns"`
	Marked  []string `json:"marked"`
	Keyed   bool     `json:"keyed,omitempty"`
	// Joins are the ways in which its rows hang on their parents.
	Joins []MovedJoin `json:"joins,omitempty"`
}

// MovedJoin joins a table to the one with the slot Parent.
type MovedJoin struct {
	Parent        int      `json:"parent"`
	Columns       []string `json:"columns"`
	ParentColumns []string `json:"parent_columns"`
}

// Moved is the rows of one table that one batch moved.
type Moved struct {
	Batch          int64
	Slot           int
	Source, Target uint32
	Shape          MovedShape
	// Marks are those of the rows that are still to go back, and Back those of the rows that have.
	Marks, Back []int64
}

// RecordMovedLater records moved rows in the transaction that moves them, whose ID names the batch.
func (l *Lane) RecordMovedLater(tx *postgres.Pipeline, m Moved) {
	shape, _ := json.Marshal(m.Shape) // names and numbers
	tx.Later(`
		INSERT INTO ebb.moved (run, rule, batch, slot, source, target, shape, marks)
		VALUES ($1, $2, pg_current_xact_id()::text::bigint, $3, $4::oid, $5::oid, $6::text::jsonb, coalesce($7::bigint[], '{}'))`,
		l.Run, l.Rule, m.Slot, m.Source, m.Target, string(shape), m.Marks)
}

// MovedBefore lists whole batches that came before one, the latest first, until they have about this many rows.
func (r RuleRun) MovedBefore(ctx context.Context, batch int64, rows int) ([]Moved, error) {
	found, _ := r.pool.Query(ctx, `
		WITH sizes AS (SELECT batch, sum(cardinality(marks) + cardinality(back)) AS size FROM ebb.moved WHERE run = $1 AND rule = $2 AND batch < $3 GROUP BY batch),
			sums AS (SELECT batch, sum(size) OVER (ORDER BY batch DESC) - size AS ahead FROM sizes)
		SELECT batch, slot, source::oid, target::oid, shape, marks, back FROM ebb.moved
		WHERE run = $1 AND rule = $2 AND batch IN (SELECT batch FROM sums WHERE ahead < $4::bigint) ORDER BY batch DESC, slot`, r.Run, r.Rule, batch, rows)
	return pgx.CollectRows(found, pgx.RowToStructByPos[Moved])
}

// MovedLater returns those of some marks that a later run has moved to the same table.
func (r RuleRun) MovedLater(ctx context.Context, tx pgx.Tx, m Moved, marks []int64) ([]int64, error) {
	found, _ := tx.Query(ctx, `
		SELECT unnest($5::bigint[]) INTERSECT SELECT unnest(marks) FROM ebb.moved
		WHERE run > $1 AND (target::oid = $2 OR shape->>'target_schema' = $3 AND shape->>'name' = $4)`, r.Run, m.Target, m.Shape.TargetSchema, m.Shape.Name, marks)
	return pgx.CollectRows(found, pgx.RowTo[int64])
}

// MoveBack takes marks off a batch's record, in the transaction that moves their rows back. It returns
// ErrFenced if another undo was faster, since an equal row of another run could then go in their place.
func (r RuleRun) MoveBack(ctx context.Context, tx pgx.Tx, m Moved, marks []int64) error {
	tag, err := tx.Exec(ctx, `
		UPDATE ebb.moved SET marks = ARRAY(SELECT unnest(marks) EXCEPT ALL SELECT unnest($5::bigint[])),
			back = ARRAY(SELECT unnest(back) UNION ALL SELECT unnest($5::bigint[]))
		WHERE run = $1 AND rule = $2 AND batch = $3 AND slot = $4 AND NOT EXISTS (SELECT unnest($5::bigint[]) EXCEPT ALL SELECT unnest(marks))`,
		r.Run, r.Rule, m.Batch, m.Slot, marks)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrFenced
	}
	return err
}

// MovedBackFrom reports whether an undo of a run has taken rows out of a table.
func (l RestoreBook) MovedBackFrom(ctx context.Context, run int64, table uint32) (moved bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.moved WHERE run = $1 AND target::oid = $2 AND back <> '{}')`, run, table).Scan(&moved)
	return moved, err
}

// ForgetOldMoves bounds the record of moved rows.
func (l *Ledger) ForgetOldMoves(ctx context.Context) error {
	return l.tryOnce(ctx, `DELETE FROM ebb.moved WHERE at < now() - make_interval(days => $1)`, MovedDays)
}

// ErrErasureInTheWay means that rows may not change tables just now.
var ErrErasureInTheWay = errors.New("waiting for an erasure that is at work")

// KeepErasuresOut keeps an erasure from beginning until the transaction ends. It fails if one of some subjects is at work, or any under another policy.
// That one could look at a row's new table before the row arrives, and at its old one after it has left.
func KeepErasuresOut(ctx context.Context, tx pgx.Tx, subjects []string, policyHash string) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock_shared($1)`, erasureLock); err != nil {
		return err
	}
	var busy bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (`+erasureAtWork+` AND (run.policy_hash <> $2 OR run.token IN (
		SELECT token::text FROM ebb.erasure WHERE split_part(subject, '.', 1) = ANY($1))))`, subjects, policyHash).Scan(&busy)
	if err != nil || !busy {
		return err
	}
	return ErrErasureInTheWay
}
