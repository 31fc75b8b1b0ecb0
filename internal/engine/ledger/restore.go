package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/job"
)

// maxExamples is how many conflicts a restore records one by one.
const maxExamples = 100

// Restore is one restore, as one attempt at it sees it.
type Restore struct {
	ID    int64
	Token string
	// Request is JSON that only package restore reads.
	Request   []byte
	StartedBy string
	Outcome   RestoreOutcome

	// The lanes are the attempt's, and nil in a restore that was only read.
	lane, apart *Lane
}

// RestoreOutcome is a restore's report, with the row data that workflow history must not have.
type RestoreOutcome struct {
	job.RestoreReport
	Examples []Conflict `json:"conflict_examples,omitempty"`
}

// Conflict is a unit that was not restored.
type Conflict struct {
	Unit   string `json:"unit"`
	Reason string `json:"reason"`
}

// Add adds more's counts, notes and examples.
func (o *RestoreOutcome) Add(more RestoreOutcome) {
	o.Chosen = max(o.Chosen, more.Chosen)
	o.Restored, o.Present, o.Conflicts = o.Restored+more.Restored, o.Present+more.Present, o.Conflicts+more.Conflicts
	for _, table := range more.Tables {
		if i := slices.IndexFunc(o.Tables, func(t job.RestoredTable) bool { return t.Table == table.Table }); i >= 0 {
			o.Tables[i].Restored += table.Restored
		} else {
			o.Tables = append(o.Tables, table)
		}
	}
	o.Notes, o.LeftOut = appendNew(o.Notes, more.Notes), appendNew(o.LeftOut, more.LeftOut)
	o.Examples = append(o.Examples, more.Examples[:min(len(more.Examples), maxExamples-len(o.Examples))]...)
}

func appendNew(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// HoldName is the name of the restore's hold.
func (r Restore) HoldName() string { return fmt.Sprintf("restore-%d", r.ID) }

func (r Restore) holdReason() string {
	if r.Outcome.Undoes != 0 {
		return fmt.Sprintf("put back by the undo of rule %s in run %d", r.Outcome.Rule, r.Outcome.Undoes)
	}
	return "restored from the archive of rule " + r.Outcome.Rule
}

const restoreColumns = `id, token::text, request, started_by, outcome, status, reason, request->>'rule', coalesce((request->>'run')::bigint, 0),
	EXISTS (SELECT FROM ebb.hold WHERE hold.restore = restore.id AND released_at IS NULL)`

func scanRestore(row pgx.Row) (r Restore, err error) {
	var held bool
	o := &r.Outcome
	err = row.Scan(&r.ID, &r.Token, &r.Request, &r.StartedBy, o, &o.Status, &o.Reason, &o.Rule, &o.Undoes, &held)
	o.Hold, o.Tables = "", append([]job.RestoredTable{}, o.Tables...)
	if held {
		o.Hold = r.HoldName()
	}
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRun
	}
	return r, err
}

// BeginRestore records a restore. If an equal one has not ended, it returns that instead.
func (l RestoreBook) BeginRestore(ctx context.Context, request []byte, by string) (r Restore, resumed bool, err error) {
	err = l.write(ctx, func(tx pgx.Tx) (err error) {
		r, err = scanRestore(tx.QueryRow(ctx, `SELECT `+restoreColumns+` FROM ebb.restore WHERE status = 'running' AND request = $1 ORDER BY id LIMIT 1`, request))
		resumed = err == nil
		if errors.Is(err, ErrNoRun) {
			r, err = scanRestore(tx.QueryRow(ctx, `INSERT INTO ebb.restore (request, started_by) VALUES ($1, $2) RETURNING `+restoreColumns, request, by))
		}
		return err
	})
	return r, resumed, err
}

// Restore reads a restore, or returns ErrNoRun.
func (l RestoreBook) Restore(ctx context.Context, token string) (Restore, error) {
	return scanRestore(l.pool.QueryRow(ctx, `SELECT `+restoreColumns+` FROM ebb.restore WHERE token::text = $1`, token))
}

// EndRestore ends a restore and its run, unless they have ended already, and drops its holds that protect nothing.
func (l RestoreBook) EndRestore(ctx context.Context, token string, status job.Status, reason string) (Restore, error) {
	if err := l.write(ctx, func(tx pgx.Tx) error { return endRestore(ctx, tx, token, status, reason) }); err != nil {
		return Restore{}, err
	}
	return l.Restore(ctx, token)
}

func endRestore(ctx context.Context, tx pgx.Tx, token string, status job.Status, reason string) error {
	var id int64
	err := tx.QueryRow(ctx, `UPDATE ebb.restore SET status = $2, reason = $3, ended_at = now() WHERE token::text = $1 AND status = 'running' RETURNING id`,
		token, status, reason).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH idle AS (DELETE FROM ebb.hold WHERE restore = $1 AND NOT EXISTS (SELECT FROM ebb.held_range WHERE held_range.hold = hold.id)),
			told AS (UPDATE ebb.event SET detail = detail || jsonb_build_object('read', ARRAY(SELECT segment FROM ebb.restore_segment WHERE restore = $1))
				WHERE restore = $1)
		DELETE FROM ebb.restore_segment WHERE restore = $1 AND restored IS NULL`, id)
	if err != nil {
		return err
	}
	return endJobs(ctx, tx, status, reason, `token = $1`, token)
}

// RestoreProgress is what a restore has done with one segment, as bitmaps of its root rows.
type RestoreProgress struct {
	Segment        string
	Done, Restored []byte
}

// RestoreProgress reads how far a restore has come with one segment.
func (l RestoreBook) RestoreProgress(ctx context.Context, r Restore, segment string) (RestoreProgress, error) {
	p := RestoreProgress{Segment: segment}
	err := l.pool.QueryRow(ctx, `SELECT done, restored FROM ebb.restore_segment WHERE restore = $1 AND segment = $2`, r.ID, segment).Scan(&p.Done, &p.Restored)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return p, err
}

// Record passes the fence, and adds to the outcome in the transaction that did the work. Progress may be nil.
func (r Restore) Record(ctx context.Context, tx pgx.Tx, more RestoreOutcome, progress *RestoreProgress) error {
	// Once the deferred checks are done, the only wait left is for another lane's commit.
	if _, err := tx.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '10s'`); err != nil {
		return err
	}
	now, err := scanRestore(tx.QueryRow(ctx, `SELECT `+restoreColumns+` FROM ebb.restore WHERE id = $1 FOR NO KEY UPDATE`, r.ID))
	switch {
	case err != nil:
		return err
	case now.Outcome.Status != job.StatusRunning:
		return ErrStopped
	}
	if err := r.lane.Pass(ctx, tx); err != nil {
		return err
	}
	now.Outcome.Add(more)
	if _, err := tx.Exec(ctx, `UPDATE ebb.restore SET outcome = $2 WHERE id = $1`, r.ID, now.Outcome); err != nil || progress == nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO ebb.restore_segment (restore, segment, done, restored) VALUES ($1, $2, coalesce($3::bytea, ''), $4)
		ON CONFLICT (segment, restore) DO UPDATE SET done = excluded.done, restored = excluded.restored`,
		r.ID, progress.Segment, progress.Done, progress.Restored)
	return err
}

// HoldRestored places the restore's hold on a table, once, and returns its ID. It protects the rows
// for which value, a bigint in SQL, lies in one of the hold's ranges. There are none yet: they commit
// with the rows, and by then every batch that could see the rows has read the hold.
func (l HoldBook) HoldRestored(ctx context.Context, r Restore, table catalog.Relation, value string, waiting func()) (id int64, err error) {
	condition := func() string {
		return fmt.Sprintf("(SELECT ebb_held.last FROM ebb.held_range AS ebb_held WHERE ebb_held.hold = %[1]d AND ebb_held.first <= %[2]s "+
			"ORDER BY ebb_held.first DESC LIMIT 1) >= %[2]s", id, value)
	}
	err = l.betweenBatches(ctx, waiting, func(tx pgx.Tx) error {
		if err := r.Record(ctx, tx, RestoreOutcome{}, nil); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `SELECT id, condition FROM ebb.hold WHERE restore = $1 AND table_schema = $2 AND table_name = $3`, r.ID, table.Schema, table.Name)
		placed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			ID        int64
			Condition string
		}])
		for _, hold := range placed {
			id = hold.ID
			if hold.Condition == condition() {
				return nil
			}
		}
		if err == nil {
			id, err = insertHold(ctx, tx, table, Hold{Name: r.HoldName(), Reason: r.holdReason(), PlacedBy: r.StartedBy, Restore: r.ID})
		}
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE ebb.hold SET condition = $2 WHERE id = $1`, id, condition())
		}
		return err
	})
	return id, err
}

// AdoptStandIn places a lost ledger's stand-in as the hold of a restore that has ended, and returns its name.
// So it keeps rows from the rules, and not from an erasure.
func (l HoldBook) AdoptStandIn(ctx context.Context, table catalog.Relation, standIn HoldRecord) (string, error) {
	var r Restore
	err := l.betweenBatches(ctx, func() {}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `INSERT INTO ebb.restore (request, started_by, status, ended_at) VALUES ('{"rule": ""}', $1, 'completed', now()) RETURNING id`,
			standIn.PlacedBy).Scan(&r.ID)
		if err == nil {
			_, err = insertHold(ctx, tx, table, Hold{Name: r.HoldName(), Where: "true", Reason: standIn.Reason, PlacedBy: standIn.PlacedBy, Restore: r.ID})
		}
		return err
	})
	return r.HoldName(), err
}

// AddHeldRanges adds the ranges that a query selects, as first and last, to a restore's hold.
func AddHeldRanges(ctx context.Context, tx pgx.Tx, hold int64, query string, args ...any) error {
	_, err := tx.Exec(ctx, fmt.Sprintf(`INSERT INTO ebb.held_range SELECT %d, * FROM (%s) AS ebb_ranges ON CONFLICT DO NOTHING`, hold, query), args...)
	return err
}
