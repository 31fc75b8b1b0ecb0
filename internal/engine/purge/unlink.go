package purge

import (
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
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
