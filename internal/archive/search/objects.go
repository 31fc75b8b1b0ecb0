package search

import (
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/postgres"
)

// LiveDigests returns the digests of those of some large objects that exist.
func LiveDigests(ctx context.Context, tx pgx.Tx, oids []uint32) (format.ObjectDigests, error) {
	rows, _ := tx.Query(ctx, `SELECT wanted, `+format.ObjectDigestSQL("wanted")+` FROM unnest($1::oid[]) AS wanted`, oids)
	digests := format.ObjectDigests{}
	var oid uint32
	var digest []byte
	_, err := pgx.ForEachRow(rows, []any{&oid, &digest}, func() error {
		if digest != nil {
			digests[oid] = format.Digest(digest)
		}
		return nil
	})
	if postgres.Code(err) == pgerrcode.InsufficientPrivilege {
		return nil, fmt.Errorf("cannot compare a large object with the archive (%s): grant this role SELECT on it", err.Error())
	}
	return digests, err
}
