package archive

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// newOIDs returns the OIDs that the draft's rows have named for the first time since the last call.
func (d *draft) newOIDs() (oids []uint32) {
	for _, file := range d.files {
		for _, oid := range file.TakeOIDs() {
			if !d.named[oid] {
				d.named[oid], oids = true, append(oids, oid)
			}
		}
	}
	return oids
}

func (d *draft) addPiece(piece format.Piece) (err error) {
	if d.objects == nil {
		if d.objects, err = format.NewObjectWriter(); err != nil {
			return err
		}
	}
	return d.objects.Add(piece)
}

// readObjects adds the large objects that the latest rows name, from the rows' own snapshot.
func (e *export) readObjects(ctx context.Context, tx pgx.Tx) error {
	oids := e.draft.newOIDs()
	if len(oids) == 0 {
		return nil
	}
	// An object of one piece comes with the list, and a longer one is read afterwards.
	var long []format.Piece
	var piece format.Piece
	var data pgtype.DriverBytes
	rows, _ := tx.Query(ctx, `
		SELECT oid, pg_get_userbyid(lomowner)::text, lo_get(oid, 0, $2) FROM pg_catalog.pg_largeobject_metadata WHERE oid = ANY($1)`, oids, format.PieceBytes)
	_, err := pgx.ForEachRow(rows, []any{&piece.OID, &piece.Owner, &data}, func() error {
		if len(data) == format.PieceBytes {
			long = append(long, piece)
			return nil
		}
		e.bytes += int64(len(data))
		return e.draft.addPiece(format.Piece{OID: piece.OID, Owner: piece.Owner, Data: data})
	})
	if postgres.Code(err) == pgerrcode.InsufficientPrivilege {
		return fmt.Errorf("%w: a row of rule %s names it, so GRANT SELECT ON LARGE OBJECT to ebb's role, or make that role a member of the object's owner",
			err, e.worker.Rule.Name)
	}
	for i := 0; err == nil && i < len(long); i++ {
		err = e.readLongObject(ctx, tx, long[i])
	}
	return err
}

func (e *export) readLongObject(ctx context.Context, tx pgx.Tx, piece format.Piece) error {
	for ; ; piece.Offset += format.PieceBytes {
		if err := tx.QueryRow(ctx, `SELECT lo_get($1, $2, $3)`, piece.OID, piece.Offset, format.PieceBytes).Scan(&piece.Data); err != nil {
			return err
		}
		e.bytes += int64(len(piece.Data))
		if err := e.draft.addPiece(piece); err != nil || len(piece.Data) < format.PieceBytes {
			return err
		}
	}
}

// proofSQL computes a row's digest, followed by the OID and the digest of each large object that it names.
// The live table says which columns those are, because a segment of format 1 may have been written without them.
func proofSQL(columns []format.Column, live *catalog.Table, alias string) string {
	sql := format.DigestSQL(columns, alias)
	for _, column := range live.Columns {
		if column.BaseType == pgtype.OIDOID && slices.ContainsFunc(columns, func(c format.Column) bool { return c.Name == column.Name }) {
			oid := alias + "." + postgres.Ident(column.Name) + "::oid"
			sql += fmt.Sprintf(" || coalesce(oidsend(%s) || %s, '')", oid, format.ObjectDigestSQL(oid))
		}
	}
	return sql
}

// objectProof has the digests of the large objects that were read back.
type objectProof map[uint32]digest

// covers reports whether a result of proofSQL is whole, and has only large objects that equal their copies.
func (p objectProof) covers(sum []byte) bool {
	const oidBytes, each = 4, 4 + len(digest{})
	if len(sum)%each != len(digest{}) {
		return false
	}
	for rest := sum[len(digest{}):]; len(rest) > 0; rest = rest[each:] {
		if p[binary.BigEndian.Uint32(rest)] != digest(rest[oidBytes:]) {
			return false
		}
	}
	return true
}
