package archive

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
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
		return e.addPiece(format.Piece{OID: piece.OID, Owner: piece.Owner, Data: data})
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
		if err := e.addPiece(piece); err != nil || len(piece.Data) < format.PieceBytes {
			return err
		}
	}
}

// objectProof has the digests of a segment's large objects.
type objectProof format.ObjectDigests

// covers reports whether each large object in a list of OIDs and digests equals its copy.
func (p objectProof) covers(list []byte) bool {
	const oidBytes, each = 4, 4 + len(format.Digest{})
	for ; len(list) >= each; list = list[each:] {
		if p[binary.BigEndian.Uint32(list)] != format.Digest(list[oidBytes:]) {
			return false
		}
	}
	return len(list) == 0
}

func (e *export) addPiece(piece format.Piece) error {
	e.bytes += int64(len(piece.Data))
	e.objects.Add(piece)
	return e.draft.addPiece(piece)
}
