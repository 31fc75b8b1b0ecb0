package purge

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/internal/engine/plan"
)

// explainUnlink adds the remedy where a SET DEFAULT key would point at a row that is gone, or going.
func (w *Worker) explainUnlink(err error) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || server.Code != pgerrcode.ForeignKeyViolation || len(w.Rule.Unlink) == 0 {
		return err
	}
	for _, table := range w.Rule.Tables {
		for _, key := range table.Inbound {
			if key.Name == server.ConstraintName && key.Unlinks() {
				return fmt.Errorf("%w: the key's default must name a row of %s that stays: protect that row with unless, and insert it if it is missing", err, table)
			}
		}
	}
	return err
}

// proveUnlinks notes the keys of the scope's locked units, before they go.
func (b *Batch) proveUnlinks(scope plan.Scope) {
	b.unlinks = b.Query.UnlinkProofs(scope)
	for _, proof := range b.unlinks {
		b.Tx.Later(proof.Note.SQL, proof.Note.Args...)
	}
}

// checkUnlinks fails if a row still refers to one that the batch has removed.
func (b *Batch) checkUnlinks(ctx context.Context) error {
	for _, proof := range b.unlinks {
		var dangles bool
		if err := b.Tx.QueryRow(ctx, proof.Dangles).Scan(&dangles); err != nil {
			return err
		}
		if dangles {
			return fmt.Errorf("rows of %s would still refer to removed rows, because its foreign key did not act, so the batch was rolled back: "+
				"enforce the key, enable its triggers, set session_replication_role to origin for ebb's role, and let no trigger undo the change", proof.Table)
		}
	}
	return nil
}
