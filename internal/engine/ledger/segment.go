package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// SegmentState is how far a segment has come. Each step is a compare-and-set, and files are
// removed only in SegmentDiscarded, so any process may settle a segment at any time.
//
//	writing -> written -> closed -> sealed
//	   |                    |         |
//	   +--------------------+---------+--> discarded
type SegmentState string

// The states.
const (
	// SegmentWriting has files that may be incomplete. No row has left the database.
	SegmentWriting SegmentState = "writing"
	// SegmentWritten has durable files, and its rows may be leaving.
	SegmentWritten SegmentState = "written"
	// SegmentClosed takes no more removals. It may hold copies of rows that stayed.
	SegmentClosed SegmentState = "closed"
	// SegmentSealed holds exactly rows that were removed.
	SegmentSealed SegmentState = "sealed"
	// SegmentDiscarded holds nothing that is needed.
	SegmentDiscarded SegmentState = "discarded"
)

// ErrSegmentMoved means that someone else changed the segment's state first.
var ErrSegmentMoved = errors.New("another attempt has moved the segment on")

// ErrNoSegment means that a segment has expired, or that its record was lost.
var ErrNoSegment = errors.New("the ledger has no record of segment")

// Segment is a set of units that are archived together.
type Segment struct {
	Name    string
	Archive string
	Rule    string
	Run     int64
	Lane    int
	State   SegmentState
	// Files are the keys of all the files that may exist, the manifest first.
	Files    []string
	Checksum string
	// Originals says which rows were read. Whoever writes the segment sets it, and only Verification reads it back.
	Originals []byte `db:"-"`
	// Tried is how many of its units are dealt with.
	Tried int
	// Removed has a bitmap for each data file, of the rows that have left the database.
	Removed [][]byte
	// Newest is the manifest's, so that expiry need not read every manifest.
	Newest time.Time
	// Bytes is the size of the files. Whoever seals the segment sets it, and it is not read back.
	Bytes int64 `db:"-"`
}

// HasRemovals reports whether the segment's files are the only copy of some rows.
func (s Segment) HasRemovals() bool {
	if s.State == SegmentWritten || s.State == SegmentClosed {
		return slices.ContainsFunc(s.Removed, func(bitmap []byte) bool { return len(bytes.Trim(bitmap, "\x00")) > 0 })
	}
	return s.State == SegmentSealed
}

const segmentColumns = `name, archive, rule, run, lane, state, files, checksum, tried, removed, newest`

// Segment reads one segment.
func (l Inventory) Segment(ctx context.Context, name string) (Segment, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+segmentColumns+` FROM ebb.segment WHERE name = $1`, name)
	segment, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Segment])
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("%w %s: if the database has lost commits, as in a failover, run ebb archive reindex --take-over, and then run again", ErrNoSegment, name)
	}
	return segment, err
}

// SegmentChangedAt is when a segment's record last changed. No row has left under it since.
func (l Inventory) SegmentChangedAt(ctx context.Context, name string) (at time.Time, err error) {
	err = l.pool.QueryRow(ctx, `SELECT changed_at FROM ebb.segment WHERE name = $1`, name).Scan(&at)
	return at.UTC(), err
}

// AddSegment records the names of a segment's files, before any of them is written.
func (l Inventory) AddSegment(ctx context.Context, s Segment, readAt time.Time) error {
	_, err := l.exec(ctx, `INSERT INTO ebb.segment (name, archive, rule, run, lane, state, files, newest, read_at) VALUES ($1, $2, $3, $4, $5, 'writing', $6, $7, $8)`,
		s.Name, s.Archive, s.Rule, s.Run, s.Lane, s.Files, s.Newest, readAt)
	return err
}

// SaveSegment stores a segment that is still in the state from.
func SaveSegment(ctx context.Context, tx pgx.Tx, s Segment, from SegmentState) error {
	final := s.State == SegmentSealed || s.State == SegmentDiscarded
	tag, err := tx.Exec(ctx, `
		UPDATE ebb.segment SET state = $3, checksum = $4, tried = $6, changed_at = now(), bytes = coalesce(nullif($9::bigint, 0), bytes),
			originals = CASE WHEN NOT $8 THEN coalesce(originals, $5) END, removed = CASE WHEN NOT $8 THEN $7::bytea[] END
		WHERE name = $1 AND state = $2`, s.Name, from, s.State, s.Checksum, s.Originals, s.Tried, s.Removed, final, s.Bytes)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrSegmentMoved
	}
	return err
}

// Move is one change of a segment's state.
type Move struct {
	Segment Segment
	From    SegmentState
}

// MoveSegments makes all of the moves or none.
func (l Inventory) MoveSegments(ctx context.Context, moves ...Move) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		for _, move := range moves {
			if err := SaveSegment(ctx, tx, move.Segment, move.From); err != nil {
				return err
			}
		}
		return nil
	})
}

// StopSegment ends the work on a segment that is being written or deleted from. It leaves the
// bitmaps alone, so a batch that commits just before it still counts.
func (l Inventory) StopSegment(ctx context.Context, name string) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.segment SET state = CASE state WHEN 'writing' THEN 'discarded' ELSE 'closed' END, changed_at = now()
		WHERE name = $1 AND state IN ('writing', 'written')`, name)
	return err
}

// MarkCleared records that a discarded segment's files are gone.
func (l Inventory) MarkCleared(ctx context.Context, name string) error {
	_, err := l.exec(ctx, `UPDATE ebb.segment SET cleared_at = now() WHERE name = $1 AND state = 'discarded'`, name)
	return err
}

// OpenSegments lists what earlier attempts on this lane left unsettled.
func (l *Lane) OpenSegments(ctx context.Context) ([]Segment, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT `+segmentColumns+` FROM ebb.segment
		WHERE rule = $1 AND run = $2 AND lane = $3 AND state <> 'sealed' AND cleared_at IS NULL ORDER BY name`, l.Rule, l.Run, l.Number)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Segment])
}

// LeftSegments lists the unsettled segments that no running rule is working on: those of one
// rule, or of all if rule is "". A discarded segment is listed for a week, since a frozen worker
// may wake up and write its files after they were cleared.
func (l Inventory) LeftSegments(ctx context.Context, rule string) ([]Segment, error) {
	if _, err := l.exec(ctx, `DELETE FROM ebb.segment WHERE state = 'discarded' AND cleared_at > changed_at + interval '7 days'`); err != nil {
		return nil, err
	}
	rows, _ := l.pool.Query(ctx, `
		SELECT `+segmentColumns+` FROM ebb.segment s WHERE state <> 'sealed' AND $1 IN ('', rule)
			AND NOT EXISTS (SELECT FROM ebb.rule_run r WHERE r.run = s.run AND r.rule = s.rule AND r.status = 'running')
		ORDER BY state = 'closed', name`, rule)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Segment])
}

// UnsettledRules names the rules that still have a segment of this run to settle.
func (l Inventory) UnsettledRules(ctx context.Context, run int64) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `SELECT DISTINCT rule FROM ebb.segment WHERE run = $1 AND state <> 'sealed' AND cleared_at IS NULL ORDER BY 1`, run)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
