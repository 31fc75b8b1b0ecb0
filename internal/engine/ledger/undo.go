package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// UndoKind is a kind of change to a table's definition that takes more than one transaction.
type UndoKind string

// The kinds.
const (
	UndoConvert UndoKind = "convert"
	UndoDetach  UndoKind = "detach"
	UndoReindex UndoKind = "reindex"
	UndoSwitch  UndoKind = "switch"
)

// Undo is recorded before such a change begins, so that anyone can put things right if its rule stops.
type Undo[Detail any] struct {
	Kind     UndoKind
	Relation uint32
	Run      int64
	Rule     string
	Detail   Detail
}

// Save stores the record. It returns false if another rule's is in the way.
func (u Undo[Detail]) Save(ctx context.Context, tx pgx.Tx) (bool, error) {
	tag, err := tx.Exec(ctx, `
		INSERT INTO ebb.undo (kind, relation, run, rule, detail) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, relation) DO UPDATE SET detail = excluded.detail WHERE (undo.run, undo.rule) = ($3, $4)`,
		u.Kind, u.Relation, u.Run, u.Rule, u.Detail)
	return tag.RowsAffected() > 0, err
}

// Keep stores the record unless there is one.
func (u Undo[Detail]) Keep(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `INSERT INTO ebb.undo (kind, relation, run, rule, detail) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, u.Kind, u.Relation, u.Run, u.Rule, u.Detail)
	return err
}

// Lock keeps others who would act on the record waiting until the transaction ends, and reports whether it is still there.
func (u Undo[Detail]) Lock(ctx context.Context, tx pgx.Tx) (bool, error) {
	tag, err := tx.Exec(ctx, `SELECT FROM ebb.undo WHERE kind = $1 AND relation = $2 AND run = $3 AND rule = $4 FOR UPDATE`, u.Kind, u.Relation, u.Run, u.Rule)
	return tag.RowsAffected() > 0, err
}

// Forget removes the record, and reports whether it was there. That also keeps others who would
// act on it waiting until the transaction ends.
func (u Undo[Detail]) Forget(ctx context.Context, tx pgx.Tx) (bool, error) {
	tag, err := tx.Exec(ctx, `DELETE FROM ebb.undo WHERE kind = $1 AND relation = $2 AND run = $3 AND rule = $4`, u.Kind, u.Relation, u.Run, u.Rule)
	return tag.RowsAffected() > 0, err
}

// Undos lists all the records of one kind.
func Undos[Detail any](ctx context.Context, db postgres.Querier, kind UndoKind) ([]Undo[Detail], error) {
	rows, _ := db.Query(ctx, `SELECT kind, relation, run, rule, detail FROM ebb.undo WHERE kind = $1`, kind)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Undo[Detail]])
}

// OwnUndos lists the rule's records in this run.
func OwnUndos[Detail any](ctx context.Context, r RuleRun, kind UndoKind) ([]Undo[Detail], error) {
	rows, _ := r.pool.Query(ctx, `SELECT kind, relation, run, rule, detail FROM ebb.undo WHERE kind = $1 AND run = $2 AND rule = $3`, kind, r.Run, r.Rule)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Undo[Detail]])
}

// LeftUndos lists the records that no running rule is working on: those of one rule, or of all if rule is "".
func LeftUndos[Detail any](ctx context.Context, l *Ledger, kind UndoKind, rule string) ([]Undo[Detail], error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT kind, relation, run, rule, detail FROM ebb.undo u WHERE kind = $1 AND $2 IN ('', rule)
			AND NOT EXISTS (SELECT FROM ebb.rule_run r WHERE r.run = u.run AND r.rule = u.rule AND r.status = 'running')`, kind, rule)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Undo[Detail]])
}
