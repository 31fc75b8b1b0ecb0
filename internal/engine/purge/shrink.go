package purge

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// quicklyRead is the size of a partition that the application does not notice being read under a lock.
const quicklyRead = 1 << 20

const errNotShrunk = NotWhole("its rows are gone, but a transaction may still see them, and until vacuum can free their space a detach would hold up the tables that refer to it")

// shrink vacuums an emptied partition to which a foreign key points. A detach joins it with each table that
// refers to it, and keeps that table's writers waiting meanwhile.
func (w *Worker) shrink(ctx context.Context, partition catalog.Member) error {
	if len(w.Rule.Table().Inbound) == 0 || partition.Kind != catalog.KindTable || !partition.Owned {
		return nil
	}
	check := func() error {
		return w.Read(ctx, func(tx pgx.Tx) error {
			var large, used bool
			err := tx.QueryRow(ctx, fmt.Sprintf(`SELECT pg_relation_size($1::oid) > $2, EXISTS (SELECT FROM %s)`, partition.SQL()), partition.OID, quicklyRead).Scan(&large, &used)
			if err == nil && large && !used {
				return errNotShrunk
			}
			return err
		})
	}
	if err := check(); !errors.Is(err, errNotShrunk) {
		return err
	}
	w.Lane.SetWaitReason(ctx, "vacuuming partition "+partition.Display)
	err := w.RetryOnLockTimeout(ctx, func() error {
		return postgres.Standalone(ctx, w.Pool, detachPatience, "VACUUM (TRUNCATE) "+partition.SQL())
	})
	if err != nil {
		return err
	}
	return check()
}
