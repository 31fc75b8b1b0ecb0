package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// erasureLock keeps an erasure from beginning beside a transaction that has seen none at work: "ebb_eras".
const erasureLock int64 = 0x6562625f65726173

// EnterErasure reads a request for the attempt that has this lane.
func (l ErasureBook) EnterErasure(ctx context.Context, token string, lane *Lane) (e Erasure, err error) {
	err = l.write(ctx, func(tx pgx.Tx) (err error) {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, erasureLock); err != nil {
			return err
		}
		e, err = oneErasure(tx.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE token::text = $1 FOR NO KEY UPDATE`, token))
		if err != nil {
			return err
		}
		// A restore under another policy cannot know which tables this erasure reaches.
		return restartRestores(ctx, tx, `policy_hash <> (SELECT policy_hash FROM ebb.run WHERE id = $1)`, lane.Run)
	})
	e.lane = lane
	return e, err
}

// ErasureProgress is what one transaction adds to a request.
type ErasureProgress struct {
	Tables   []job.ErasedTable
	Segments int
	// Matched is a bitmap of IDs. ParentKeys are added, and Notes replace the request's. Each may be nil.
	Matched, ParentKeys, Notes []byte
	// Rejudges means that the notes change which archived rows are the people's, as new keys do.
	Rejudges bool
	// Fence, if set, passes the fence with the batch's counts.
	Fence func(pgx.Tx) error
}

// change passes the fence, and stores the report as edit leaves it.
func (e Erasure) change(ctx context.Context, tx pgx.Tx, more ErasureProgress, edit func(*job.ErasureReport)) error {
	var report job.ErasureReport
	var matched []byte
	err := tx.QueryRow(ctx, `SELECT report, matched FROM ebb.erasure WHERE id = $1 FOR NO KEY UPDATE`, e.ID).Scan(&report, &matched)
	switch {
	case err != nil:
	case more.Fence != nil:
		err = more.Fence(tx)
	default:
		err = e.lane.Pass(ctx, tx)
	}
	if err == nil && (more.ParentKeys != nil || more.Rejudges) {
		err = restartRestoresOfPeople(ctx, tx)
	}
	if err != nil {
		return err
	}
	edit(&report)
	report.Add(more.Tables)
	report.Segments += more.Segments
	matched = append(matched, make([]byte, max(0, len(more.Matched)-len(matched)))...)
	for i, octet := range more.Matched {
		matched[i] |= octet
	}
	_, err = tx.Exec(ctx, `
		UPDATE ebb.erasure SET report = $2, matched = coalesce($3::bytea, ''), notes = coalesce($5, notes),
			parent_keys = CASE WHEN $4::bytea IS NULL THEN parent_keys ELSE array_append(parent_keys, $4) END
		WHERE id = $1`, e.ID, report, matched, more.ParentKeys, more.Notes)
	return err
}

// Record passes the fence, and adds the progress in the transaction that made it.
func (e Erasure) Record(ctx context.Context, tx pgx.Tx, more ErasureProgress) error {
	return e.change(ctx, tx, more, func(*job.ErasureReport) {})
}

// RecordErasure is Record in a transaction of its own.
func (l ErasureBook) RecordErasure(ctx context.Context, e Erasure, more ErasureProgress) error {
	return l.write(ctx, func(tx pgx.Tx) error { return e.Record(ctx, tx, more) })
}

// CrossErasure records that the work on the live tables has ended. No segment that was read before is stored from now on.
func (l ErasureBook) CrossErasure(ctx context.Context, e Erasure) (at time.Time, err error) {
	err = l.write(ctx, func(tx pgx.Tx) error {
		if err := e.Record(ctx, tx, ErasureProgress{}); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `UPDATE ebb.erasure SET crossed_at = now() WHERE id = $1 RETURNING crossed_at`, e.ID).Scan(&at)
	})
	return at, err
}

// EndErasure ends an attempt. The outcome has its status and words, and counts the rows that are still there.
func (l ErasureBook) EndErasure(ctx context.Context, e Erasure, outcome job.ErasureReport, matched []byte) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		var before job.Status
		err := e.change(ctx, tx, ErasureProgress{Tables: outcome.Tables, Matched: matched}, func(report *job.ErasureReport) {
			before = report.Status
			report.Status, report.Waits, report.Notes, report.Unmatched = outcome.Status, outcome.Waits, outcome.Notes, outcome.Unmatched
			report.Undecided = outcome.Undecided
			for i := range report.Tables {
				t := &report.Tables[i]
				t.Live.Deferred, t.Archived.Deferred, t.Archived.Retained = 0, 0, 0
				if !e.ArchiveOnly {
					t.Live.Retained = 0
				}
			}
		})
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE ebb.erasure SET finished_at = CASE WHEN $2::text = 'completed' THEN now() END, again_after = CASE WHEN $2::text <> 'completed' THEN again_after END,
				rests_until = CASE WHEN $2::text = 'unfinished' THEN now() + interval '1 hour' END
			WHERE id = $1`, e.ID, outcome.Status)
		if err == nil && outcome.Status == job.StatusCompleted && len(e.Requests) > 0 {
			err = noteUnmatched(ctx, tx, e, outcome.Unmatched)
		}
		// One that waits is tried again and again, and gets no receipt for each try.
		if err != nil || outcome.Status != job.StatusCompleted && (outcome.Status != job.StatusUnfinished || before == job.StatusUnfinished) {
			return err
		}
		return e.addEvent(ctx, tx, outcome.Status)
	})
}

// Unsettled is a segment that is neither sealed nor surely gone.
type Unsettled struct {
	Segment
	// InUpload means that a worker which is alive may still be storing its files.
	InUpload bool
}

// UnsettledBefore lists such segments of those that may have been read before a moment. One that was
// discarded in mid-upload is listed even if it was cleared, since its files may have landed later.
func (l Inventory) UnsettledBefore(ctx context.Context, moment time.Time) ([]Unsettled, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT name, archive, rule, state, files, state = 'writing' AND lane >= 0 AND EXISTS (
			SELECT FROM ebb.rule_run r WHERE r.run = s.run AND r.rule = s.rule AND r.status = 'running' AND lease_until > now()) AS in_upload
		FROM ebb.segment s WHERE state <> 'sealed' AND (cleared_at IS NULL OR checksum = '') AND coalesce(read_at <= $1, true) ORDER BY name`, moment)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[Unsettled])
}

// Excision swaps a sealed segment for a copy that lacks some rows, or has other values in them.
type Excision struct {
	Original Segment
	// Copy has no name if no row is left.
	Copy Segment
	// Renumber turns a bitmap of the original's root rows into one of the copy's.
	Renumber func([]byte) []byte
	// CheckedHolds are the users' holds that the rows were checked against.
	CheckedHolds []int64
	// Record is the original, for the receipt.
	Record SegmentRecord
}

// Excise makes the swap and records the progress, or returns ErrSegmentMoved if a hold is new.
func (l ErasureBook) Excise(ctx context.Context, e Erasure, x Excision, more ErasureProgress) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		hold, err := lockAndFindNewHold(ctx, tx, x.CheckedHolds)
		if err != nil {
			return err
		}
		if hold != "" {
			return ErrSegmentMoved
		}
		if err := e.Record(ctx, tx, more); err != nil {
			return err
		}
		if err := restartRestoresOfRule(ctx, tx, x.Original.Rule); err != nil {
			return err
		}
		x.Original.State, x.Copy.State = SegmentDiscarded, SegmentSealed
		if err := SaveSegment(ctx, tx, x.Original, SegmentSealed); err != nil {
			return err
		}
		if err := e.addRemoval(ctx, tx, x); err != nil {
			return err
		}
		if x.Copy.Name == "" {
			_, err := tx.Exec(ctx, `DELETE FROM ebb.restore_segment WHERE segment = $1`, x.Original.Name)
			return err
		}
		return x.sealCopy(ctx, tx)
	})
}

// moveRestores has what restores have recorded of the original's rows count for the copy.
func (x Excision) moveRestores(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, `SELECT restore, done, restored FROM ebb.restore_segment WHERE segment = $1`, x.Original.Name)
	records, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Restore        int64
		Done, Restored []byte
	}])
	for i := 0; err == nil && i < len(records); i++ {
		_, err = tx.Exec(ctx, `UPDATE ebb.restore_segment SET segment = $3, done = coalesce($4::bytea, ''), restored = $5 WHERE segment = $1 AND restore = $2`,
			x.Original.Name, records[i].Restore, x.Copy.Name, x.Renumber(records[i].Done), x.Renumber(records[i].Restored))
	}
	return err
}

// ForgetRestoreFilters takes the filters and the conflicts out of the records of the ended restores that name one of the values.
func (l RestoreBook) ForgetRestoreFilters(ctx context.Context, values []string) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.restore SET request = request - 'match', outcome = outcome - 'conflict_examples'
		WHERE status <> 'running' AND (jsonb_path_query_array(request, '$.match.*[*]') ?| $1 OR EXISTS (
			SELECT FROM jsonb_array_elements(outcome->'conflict_examples') AS conflict, string_to_table(conflict->>'unit', ', ') AS part
			WHERE substr(part, strpos(part, '=') + 1) = ANY($1)))`, values)
	return err
}

// RestoreHolds names the holds that restores have placed.
func (l HoldBook) RestoreHolds(ctx context.Context, tx pgx.Tx) (names []string, err error) {
	err = tx.QueryRow(ctx, `SELECT ARRAY(SELECT DISTINCT name FROM ebb.hold WHERE restore IS NOT NULL AND released_at IS NULL)`).Scan(&names)
	return names, err
}

// RulesMovingTables names the rules that have detached a partition or begun a switch. Their rows may lie in a table that no policy names.
func (l *Ledger) RulesMovingTables(ctx context.Context) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `SELECT DISTINCT rule FROM ebb.undo WHERE kind IN ($1, $2) ORDER BY 1`, UndoDetach, UndoSwitch)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
