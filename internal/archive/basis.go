package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// errStale means that a segment's versions may no longer name the rows that it has.
var errStale = errors.New("the tables were rewritten or redefined, or the server restarted, after the segment was read")

// basis is all that must stay the same for a version to stand for the same values.
type basis struct {
	Leaves []uint32
	// Digest covers the server's start, the database, the leaves' files, and what turns a stored row into values.
	Digest string
	// Reissue is the first transaction that could write another row with the xmin of one of the segment's.
	Reissue int64
}

// A rewrite moves rows and keeps their xmin, but makes a new file. Another server, or this one after a
// restore, may hand the same transaction IDs out again. A row's values also depend on its columns' numbers,
// on the formulas of virtual columns, and on the labels and fields of the types inside it. A label's xmin
// shows a rename that was taken back. OIDs below 16384 are those of PostgreSQL's own types, which never change.
const basisSQL = `
WITH RECURSIVE used(type) AS (
	SELECT atttypid FROM pg_attribute WHERE attrelid = ANY($1::oid[]) AND atttypid >= 16384
	UNION
	SELECT part FROM used JOIN pg_type t ON t.oid = used.type, LATERAL (
		VALUES (typbasetype), (typelem)
		UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid
		UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) AS parts(part)
	WHERE part >= 16384
)
SELECT encode(sha256(convert_to(concat_ws('|', extract(epoch FROM pg_postmaster_start_time()),
		(SELECT oid FROM pg_database WHERE datname = current_database()),
		ARRAY(SELECT (oid, relfilenode) FROM pg_class WHERE oid = ANY($1) ORDER BY oid),
		ARRAY(SELECT (attrelid, attnum, attname, atttypid, atttypmod) FROM pg_attribute
			WHERE attrelid = ANY($1 || ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY(ARRAY(TABLE used)))) AND attnum > 0 ORDER BY attrelid, attnum),
		ARRAY(SELECT (d.oid, d.xmin) FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
			WHERE adrelid = ANY($1) AND attgenerated = 'v' ORDER BY d.oid),
		ARRAY(SELECT (oid, xmin) FROM pg_enum WHERE enumtypid = ANY(ARRAY(TABLE used)) ORDER BY oid)), getdatabaseencoding())), 'hex'),
	pg_snapshot_xmin(pg_current_snapshot())::text::bigint, pg_snapshot_xmax(pg_current_snapshot())::text::bigint`

// takeBasis must run in the snapshot from which the rows were read.
func takeBasis(ctx context.Context, tx pgx.Tx, tables []versions) (b basis, err error) {
	b.Leaves = leavesOf(tables)
	if err := requireHeaps(ctx, tx, b.Leaves); err != nil {
		return b, err
	}
	var oldest, next int64
	if err := tx.QueryRow(ctx, basisSQL, b.Leaves).Scan(&b.Digest, &oldest, &next); err != nil {
		return b, err
	}
	b.Reissue, err = firstReissue(ctx, tx, tables, oldest, next)
	return b, err
}

// check returns errStale unless the basis stands. The transaction must have locked the leaves whose rows it proves.
func (b basis) check(ctx context.Context, tx pgx.Tx) error {
	var digest string
	var next int64
	if err := tx.QueryRow(ctx, basisSQL, b.Leaves).Scan(&digest, nil, &next); err != nil {
		return err
	}
	if digest != b.Digest || next > b.Reissue {
		return errStale
	}
	return nil
}

func leavesOf(tables []versions) []uint32 {
	leaves := map[uint32]bool{}
	for _, rows := range tables {
		for i, row := range rows {
			if i == 0 || row.Leaf != rows[i-1].Leaf {
				leaves[row.Leaf] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(leaves))
}

// requireHeaps refuses the leaves that might change a row in place.
func requireHeaps(ctx context.Context, tx pgx.Tx, leaves []uint32) error {
	var table, method string
	err := tx.QueryRow(ctx, `
		SELECT c.oid::regclass::text, coalesce(amname, 'foreign') FROM pg_class c LEFT JOIN pg_am am ON am.oid = relam
		WHERE c.oid = ANY($1::oid[]) AND amhandler IS DISTINCT FROM 'pg_catalog.heap_tableam_handler'::regproc LIMIT 1`, leaves).Scan(&table, &method)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("table %s has the access method %q, and only in a heap can ebb prove that a row is still the one that it archived: "+
		"make it a heap table, as with ALTER TABLE %[1]s SET ACCESS METHOD heap", table, method)
}

// firstReissue finds when one of the rows' xmins next belongs to a transaction that can write. An xmin has only 32 bits,
// and a frozen row keeps its own, so that may be soon. The snapshot keeps the rows in their places, so a transaction
// that has ended by now took none of them. oldest and next are the snapshot's bounds.
func firstReissue(ctx context.Context, tx pgx.Tx, tables []versions, oldest, next int64) (int64, error) {
	first, recent := oldest+1<<32, map[int64]bool{}
	for _, rows := range tables {
		for _, row := range rows {
			if id := oldest + int64(row.Xmin-uint32(oldest)); id < next {
				recent[id] = true
			} else {
				first = min(first, id)
			}
		}
	}
	if len(recent) == 0 {
		return first, nil
	}
	err := tx.QueryRow(ctx, `SELECT least($1, min(id)) FROM unnest($2::bigint[]) AS id WHERE pg_xact_status(id::text::xid8) = 'in progress'`,
		first, slices.Collect(maps.Keys(recent))).Scan(&first)
	return first, err
}
