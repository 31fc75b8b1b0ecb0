package partition

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

// incomingKey is a foreign key that points at the table. PostgreSQL detaches no partition whose rows it refers to, so
// it is dropped and added again in the same transaction. It binds every writer throughout, and is validated afterwards.
type incomingKey struct {
	Table, Name, Definition string
	Comment                 *string
	Valid                   bool
	// Liftable is false where this role could not add it again without a scan.
	Liftable bool
}

// undoValidate records keys that are yet to be validated.
const undoValidate ledger.UndoKind = "validate"

type validation = ledger.Undo[[]incomingKey]

func readIncomingKeys(ctx context.Context, db postgres.Querier, table uint32) ([]incomingKey, error) {
	rows, _ := db.Query(ctx, `
		SELECT format('%s.%I', relnamespace::regnamespace, relname), quote_ident(conname), pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint'), convalidated,
			pg_has_role(relowner, 'USAGE') AND (relkind = 'r' OR current_setting('server_version_num')::int >= 180000)
				AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled <> 'O')
		FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid WHERE contype = 'f' AND confrelid = $1 AND conparentid = 0 ORDER BY k.oid`, table)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[incomingKey])
}

func (k incomingKey) drop() string {
	return fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", k.Table, k.Name)
}

func (k incomingKey) validate() string {
	return fmt.Sprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s", k.Table, k.Name)
}

func (k incomingKey) add() []string {
	statements := []string{fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", k.Table, k.Name, k.Definition)}
	if k.Valid {
		statements[0] += " NOT VALID"
	}
	if k.Comment != nil {
		statements = append(statements, fmt.Sprintf("COMMENT ON CONSTRAINT %s ON %s IS %s", k.Name, k.Table, postgres.Literal(*k.Comment)))
	}
	return statements
}

// validateKeys validates all the keys that were added again, also by a worker that died.
func validateKeys(ctx context.Context, pool *pgxpool.Pool) error {
	records, err := ledger.Undos[[]incomingKey](ctx, pool, undoValidate)
	for _, record := range records {
		run := ledger.New(pool).RuleRun(record.Run, record.Rule)
		var steps []func(pgx.Tx) error
		for _, key := range record.Detail {
			if key.Valid {
				steps = append(steps, func(tx pgx.Tx) error { return replace.Validate(ctx, tx, run, key.validate()) })
			}
		}
		err = errors.Join(err, postgres.RetryOnLockTimeout(ctx, func() error { return replace.Clear(ctx, pool, record, steps) }))
	}
	return err
}
