package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Segments lists the segments of some rules, or of all if there are none, without their Roots.
func (l Inventory) Segments(ctx context.Context, rules []string) ([]Segment, error) {
	return l.segmentsWhere(ctx, `coalesce(cardinality($1::text[]), 0) = 0 OR rule = ANY($1)`, rules)
}

// Sealed is what expiry needs of a sealed segment before it reads the manifest.
type Sealed struct {
	Segment
	// Keep is the period in the manifest, or nil if that has not been read yet.
	Keep *string
}

// SealedSegments lists the sealed segments.
func (l Inventory) SealedSegments(ctx context.Context) ([]Sealed, error) {
	// A plan also reads a released ledger, which lacks the column keep. The outer one then stands in.
	rows, _ := l.pool.Query(ctx, `
		SELECT sealed.* FROM (SELECT NULL::text AS keep) AS absent, LATERAL (
			SELECT name, archive, rule, state, files, checksum, removed, newest, keep FROM ebb.segment WHERE state = 'sealed') AS sealed ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[Sealed])
}

// StillSealed reports whether none of some sealed segments has been replaced or has expired.
func (l Inventory) StillSealed(ctx context.Context, segments []Segment) (all bool, err error) {
	names := make([]string, len(segments))
	for i, segment := range segments {
		names[i] = segment.Name
	}
	err = l.pool.QueryRow(ctx, `SELECT count(*) = $2 FROM ebb.segment WHERE name = ANY($1) AND state = 'sealed'`, names, len(names)).Scan(&all)
	return all, err
}

// NoteKeep copies the period from a segment's manifest, so that later runs need not read that.
func (l Inventory) NoteKeep(ctx context.Context, name, keep string) error {
	_, err := l.exec(ctx, `UPDATE ebb.segment SET keep = $2 WHERE name = $1`, name, keep)
	return err
}

func (l Inventory) segmentsWhere(ctx context.Context, where string, args ...any) ([]Segment, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT name, archive, rule, run, lane, state, files, checksum, removed, newest FROM ebb.segment WHERE `+where+` ORDER BY name`, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[Segment])
}

// AdoptSegment records a segment that was found in an archive. It returns ErrSegmentMoved if the ledger
// has a record of it, since rows may have left under that one.
func (l Inventory) AdoptSegment(ctx context.Context, s Segment) error {
	return movedUnless(l.exec(ctx, `
		INSERT INTO ebb.segment (name, archive, rule, run, lane, state, files, checksum, removed, newest)
		VALUES ($1, $2, $3, 0, 0, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
		s.Name, s.Archive, s.Rule, s.State, s.Files, s.Checksum, s.Removed, s.Newest))
}

// DiscardAsSeen discards a segment whose files lie in this archive. It returns ErrSegmentMoved if a run has carried it on since it was read.
func (l Inventory) DiscardAsSeen(ctx context.Context, s Segment, archive string) error {
	return movedUnless(l.exec(ctx, `
		UPDATE ebb.segment SET state = 'discarded', archive = $4, changed_at = now()
		WHERE name = $1 AND state = $2 AND removed IS NOT DISTINCT FROM $3::bytea[]`,
		s.Name, s.State, s.Removed, archive))
}

// ForgetUnwritten drops the records of those of some segments that are still being written.
func (l Inventory) ForgetUnwritten(ctx context.Context, names []string) error {
	_, err := l.exec(ctx, `DELETE FROM ebb.segment WHERE name = ANY($1) AND state = 'writing'`, names)
	return err
}

func movedUnless(changed bool, err error) error {
	if err == nil && !changed {
		return ErrSegmentMoved
	}
	return err
}

// RelocateSegment records that a segment's files lie in this archive.
func (l Inventory) RelocateSegment(ctx context.Context, name, archive string) error {
	_, err := l.exec(ctx, `UPDATE ebb.segment SET archive = $2 WHERE name = $1`, name, archive)
	return err
}

// SetSegmentFiles replaces the list of files of a segment that is still sealed.
func (l Inventory) SetSegmentFiles(ctx context.Context, name string, files []string) error {
	return movedUnless(l.exec(ctx, `UPDATE ebb.segment SET files = $2 WHERE name = $1 AND state = 'sealed'`, name, files))
}

// ForgetSegments drops the records of segments, and touches no file.
func (l Inventory) ForgetSegments(ctx context.Context, names ...string) error {
	_, err := l.exec(ctx, `
		WITH restores AS (DELETE FROM ebb.restore_segment WHERE segment = ANY($1)) DELETE FROM ebb.segment WHERE name = ANY($1)`, names)
	return err
}

// MayBeReplaced reports whether a segment was stored whole and then discarded, as one is that has a copy.
func (s Segment) MayBeReplaced() bool { return s.State == SegmentDiscarded && s.Checksum != "" }

// ForgetLost is ForgetSegments for segments that the archive has lost. It also drops the records of those that they
// may have replaced, if these are cleared or among the present ones, so that their files are adopted and not removed.
// The erasures that a present one has escaped are opened again.
func (l Inventory) ForgetLost(ctx context.Context, lost, present []string) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		var oldest pgtype.Timestamptz
		err := tx.QueryRow(ctx, `
		WITH gone AS (
			DELETE FROM ebb.segment WHERE name = ANY($1) OR state = 'discarded' AND checksum <> '' AND (cleared_at IS NOT NULL OR name = ANY($2))
				AND rule IN (SELECT rule FROM ebb.segment WHERE name = ANY($1))
			RETURNING name, read_at),
		restores AS (DELETE FROM ebb.restore_segment WHERE segment IN (SELECT name FROM gone))
		SELECT min(coalesce(read_at, '-infinity')) FROM gone WHERE name = ANY($2)`, lost, present).Scan(&oldest)
		if err != nil {
			return err
		}
		return reopenErasures(ctx, tx, `greatest(crossed_at, clean_before) >= $1`, oldest)
	})
}

// Restored is the root rows that one restore put back from a segment.
type Restored struct {
	Roots []byte
	At    time.Time
}

// RestoredFrom lists what has been put back from a segment, the earliest first.
func (l RestoreBook) RestoredFrom(ctx context.Context, segment string) ([]Restored, error) {
	rows, _ := l.pool.Query(ctx, `SELECT restored, began_at FROM ebb.restore_segment WHERE segment = $1 AND restored IS NOT NULL ORDER BY began_at`, segment)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Restored])
}

// MayHaveRestored reports whether this ledger has seen a restore, or has adopted segments from one that may have.
func (l RestoreBook) MayHaveRestored(ctx context.Context) (may bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.restore) OR EXISTS (SELECT FROM ebb.segment WHERE run = 0)`).Scan(&may)
	return may, err
}
