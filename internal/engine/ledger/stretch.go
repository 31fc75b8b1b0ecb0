package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// Stretch is a part of one leaf that one lane crosses, from Cursor up to Stop.
type Stretch struct {
	Number    int
	Leaf      uint32
	Technique string
	Cursor    int64
	Stop      int64
	// Ages is nil, or the two ages between which a sweep looks.
	Ages     []int64
	RowBytes int64
	Done     bool
}

// Pass is the layout of one crossing of a rule's table.
type Pass struct {
	Number    int
	Technique string
	// Expected estimates the units that the pass will meet.
	Expected  int64
	NoAge     int64
	Stretches []Stretch
	// Drops gives all the stretches to the first lane, and asks for another pass for the rest of the table.
	Drops bool
	// OneLane gives all stretches to the first lane.
	OneLane bool
}

// StartPass replaces the previous pass, unless an earlier attempt has done so. Each pass counts
// the kept units afresh, so the last one's counts stand.
func (r RuleRun) StartPass(ctx context.Context, pass Pass) error {
	return r.write(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE ebb.rule_run SET pass = $3, missed = $7, waiting = '', units_before_pass = deleted[1], expected = deleted[1] + $5,
				technique = CASE pass WHEN 0 THEN $4 ELSE technique END, kept_no_age = $6, progressed_at = now(),
				kept_held = 0, kept_referenced = 0, kept_unless = 0, kept_busy = 0, kept_too_large = 0, kept_newest = 0, kept_rejected = 0
			WHERE run = $1 AND rule = $2 AND status = 'running' AND pass = $3 - 1`,
			r.Run, r.Rule, pass.Number, pass.Technique, pass.Expected, pass.NoAge, pass.Drops)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM ebb.stretch WHERE run = $1 AND rule = $2`, r.Run, r.Rule)
		for i, s := range pass.Stretches {
			batch.Queue(`
				INSERT INTO ebb.stretch (run, rule, number, leaf, filenode, technique, cursor, stop, row_bytes, lane)
				VALUES ($1, $2, $3, $4, pg_relation_filenode($4::oid), $5, $6, $7, $8, CASE WHEN $9 THEN 1 END)`,
				r.Run, r.Rule, i+1, s.Leaf, s.Technique, s.Cursor, s.Stop, s.RowBytes, pass.Drops || pass.OneLane)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// Layout sums up the stretches of the present pass.
type Layout struct {
	// Lanes is the highest lane that has or could get a stretch.
	Lanes int
	// Open is true while a stretch has yet to be crossed.
	Open bool
	// Rewritten is true if a leaf has been rewritten or dropped since the pass began.
	Rewritten bool
}

// Layout reads the present pass's layout.
func (r RuleRun) Layout(ctx context.Context) (layout Layout, err error) {
	err = r.pool.QueryRow(ctx, `
		SELECT coalesce(max(lane), 0) + count(*) FILTER (WHERE lane IS NULL), count(*) FILTER (WHERE NOT done) > 0,
			count(*) FILTER (WHERE pg_relation_filenode(leaf) IS DISTINCT FROM filenode) > 0
		FROM ebb.stretch WHERE run = $1 AND rule = $2`, r.Run, r.Rule).Scan(&layout.Lanes, &layout.Open, &layout.Rewritten)
	return layout, err
}

// NextStretch returns the lane's unfinished stretch, else the first free one, else nil.
func (l *Lane) NextStretch(ctx context.Context) (*Stretch, error) {
	var stretch *Stretch
	l.reached = nil
	err := l.Commit(ctx, Counts{}, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			UPDATE ebb.stretch SET lane = $3 WHERE run = $1 AND rule = $2 AND number = (
				SELECT number FROM ebb.stretch WHERE run = $1 AND rule = $2 AND NOT done AND (lane = $3 OR lane IS NULL)
				ORDER BY lane NULLS LAST, number LIMIT 1)
			RETURNING number, leaf, technique, cursor, stop, ages, row_bytes, done`, l.Run, l.Rule, l.Number)
		stretch, err = pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[Stretch])
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	return stretch, err
}

const saveStretchSQL = `
	WITH moved AS (
		UPDATE ebb.stretch SET technique = $4, cursor = $5, stop = $6, ages = $7, done = $8
		WHERE run = $1 AND rule = $2 AND number = $3 AND (technique, cursor, done) <> ($4, $5, $8) RETURNING 1),
	progressed AS (UPDATE ebb.rule_run SET progressed_at = clock_timestamp(), idle_reports = 0 WHERE run = $1 AND rule = $2 AND EXISTS (TABLE moved))
	SELECT EXISTS (SELECT FROM ebb.stretch WHERE run = $1 AND rule = $2 AND number = $3 AND cursor < $9)`

// ErrTakenBack means that the ledger's cursor lies behind the lane's, which must take its stretch again.
var ErrTakenBack = errors.New("a crash of the server took back the last batches")

// Reached notes a cursor whose commit may not be on disk yet. The next save checks that the ledger still has it.
func (l *Lane) Reached(s Stretch) { l.reached = &s.Cursor }

func scanSaved(row pgx.Row) error {
	var behind bool
	err := row.Scan(&behind)
	if behind {
		return ErrTakenBack
	}
	return err
}

// SaveStretch stores a stretch's cursor, in a transaction that has passed the fence.
func (l *Lane) SaveStretch(ctx context.Context, tx pgx.Tx, s Stretch) error {
	return scanSaved(tx.QueryRow(ctx, saveStretchSQL, l.stretchArgs(s)...))
}

// SaveStretchLater is SaveStretch for a statement that waits in a pipeline.
func (l *Lane) SaveStretchLater(tx *postgres.Pipeline, s Stretch) {
	tx.LaterPrepared(saveStretchSQL, l.stretchArgs(s)...).QueryRow(scanSaved)
}

func (l *Lane) stretchArgs(s Stretch) []any {
	return []any{l.Run, l.Rule, s.Number, s.Technique, s.Cursor, s.Stop, s.Ages, s.Done, l.reached}
}
