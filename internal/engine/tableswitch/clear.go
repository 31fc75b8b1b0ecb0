package tableswitch

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// Tidy clears away the switches that stopped rules left: one rule's, or all if rule is "".
func Tidy(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, rule string) error {
	undos, err := ledger.LeftUndos[state](ctx, book, ledger.UndoSwitch, rule)
	for _, undo := range undos {
		err = errors.Join(err, dismantle(ctx, pool, book, undo))
	}
	return err
}

// dismantle undoes a switch that has not swapped, and finishes one that has. Either way the tables
// are whole, and it only removes what was built beside them.
func dismantle(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, undo ledger.Undo[state]) error {
	var steps []func(pgx.Tx) error
	each := func(step func(context.Context, pgx.Tx, scaffold) error) {
		for _, table := range undo.Detail.Tables {
			steps = append(steps, func(tx pgx.Tx) error {
				s := scaffold{table, undo.Run}
				if err := s.followSchema(ctx, tx); err != nil {
					return err
				}
				return step(ctx, tx, s)
			})
		}
	}
	each(silenceMirror)
	each(dropMirror)
	// A parent's mirror writes to its children's logs, so the tables go only after all the mirrors.
	each(dropTables)
	for _, validate := range undo.Detail.Validate {
		steps = append(steps, func(tx pgx.Tx) error {
			if err := postgres.WaitForVacuum(ctx, tx); err != nil {
				return err
			}
			err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return runLines(ctx, tx, []line{validate}, afterSwap) })
			if !givesUp(ctx, err) || postgres.IsLockTimeout(err) {
				return err
			}
			// The table may have had an orphan all along, which must not stop the rule for good.
			return book.RuleRun(undo.Run, undo.Rule).NoteIn(ctx, tx, fmt.Sprintf("a foreign key stays NOT VALID (%v): mend its rows, and run %s", err, validate.SQL))
		})
	}
	steps = append(steps, func(tx pgx.Tx) error {
		_, err := undo.Forget(ctx, tx)
		return err
	})
	for _, step := range steps {
		if err := postgres.Write(ctx, pool, postgres.NoTimeout, step); err != nil {
			return fmt.Errorf("clear away the switch of %s: %w", undo.Detail.Tables[0], err)
		}
	}
	return nil
}

// followSchema finds the scaffold after its schema was renamed. A namesake that another role owns does not count.
func (s *scaffold) followSchema(ctx context.Context, tx pgx.Tx) error {
	return tx.QueryRow(ctx, `
		SELECT coalesce((SELECT min(nspname::text) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE relname = $1 AND pg_get_userbyid(relowner) = current_user AND to_regclass($2) IS NULL), $3)`,
		s.name("tally"), s.sql("tally"), s.table.Schema).Scan(&s.table.Schema)
}

// silenceMirror needs no lock on the table, so the application is rid of the mirror's work even
// while a long reader keeps its trigger from being dropped.
func silenceMirror(ctx context.Context, tx pgx.Tx, s scaffold) error {
	var exists bool
	if err := tx.QueryRow(ctx, `SELECT to_regproc($1) IS NOT NULL`, s.sql("mirror")).Scan(&exists); err != nil || !exists {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		INSERT INTO %s VALUES (0, 'the mirror was stopped');
		CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`, s.sql("tally"), s.sql("mirror")))
	return err
}

func dropMirror(ctx context.Context, tx pgx.Tx, s scaffold) error {
	// The table may have been renamed, or be gone.
	rows, _ := tx.Query(ctx, `SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = to_regproc($1)`, s.sql("mirror"))
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(tables) > 0 {
		err = postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", tables...)
	}
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("DROP FUNCTION IF EXISTS %s() CASCADE", s.sql("mirror")))
	}
	return err
}

func dropTables(ctx context.Context, tx pgx.Tx, s scaffold) error {
	if err := postgres.WaitForVacuum(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("DROP TABLE IF EXISTS %s, %s, %s", s.sql("twin"), s.sql("tally"), s.sql("log")))
	return err
}
