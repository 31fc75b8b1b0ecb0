package tableswitch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/replace"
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
	each := func(step func(context.Context, pgx.Tx, remains) error) {
		for _, table := range undo.Detail.Tables {
			steps = append(steps, func(tx pgx.Tx) error {
				left, err := findRemains(ctx, tx, replace.Scaffold{Table: table, Prefix: prefixOf(undo.Run)})
				if err != nil || len(left.tables) == 0 {
					return err
				}
				return step(ctx, tx, left)
			})
		}
	}
	each(silenceMirrors)
	each(dropMirrors)
	// A parent's mirror writes to its children's logs, so the tables go only after all the mirrors.
	each(dropTables)
	for _, key := range undo.Detail.Validate {
		steps = append(steps, func(tx pgx.Tx) error { return replace.Validate(ctx, tx, book.RuleRun(undo.Run, undo.Rule), key.SQL) })
	}
	if err := replace.Clear(ctx, pool, undo, steps); err != nil {
		return fmt.Errorf("clear away the switch of %s: %w", undo.Detail.Tables[0], err)
	}
	return nil
}

// remains are the parts of a scaffold that exist.
type remains struct {
	replace.Scaffold
	tables, mirrors []string
}

// findRemains also finds them after their schema was renamed. A namesake of a role that this one is no member of does not count.
func findRemains(ctx context.Context, tx pgx.Tx, s replace.Scaffold) (left remains, err error) {
	left.Scaffold = s
	err = tx.QueryRow(ctx, `
		SELECT home.nspname::text,
			ARRAY(SELECT oid::regclass::text FROM pg_class WHERE relnamespace = home.oid AND relkind = 'r' AND relname BETWEEN $3::name AND ($3 || 'z')::name),
			ARRAY(SELECT oid::regproc::text FROM pg_proc WHERE pronamespace = home.oid AND proname BETWEEN $3::name AND ($3 || 'z')::name)
		FROM pg_class tally JOIN pg_namespace home ON home.oid = tally.relnamespace
		WHERE tally.relname = $1::name AND (home.nspname = $2::name OR pg_has_role(tally.relowner, 'USAGE'))
		ORDER BY home.nspname <> $2, 1 LIMIT 1`, s.Name("tally"), s.Table.Schema, s.Name("")).Scan(&left.Table.Schema, &left.tables, &left.mirrors)
	if errors.Is(err, pgx.ErrNoRows) {
		return left, nil
	}
	return left, err
}

// silenceMirrors needs no lock on the table, so the application is rid of the mirror's work even
// while a long reader keeps its trigger from being dropped.
func silenceMirrors(ctx context.Context, tx pgx.Tx, left remains) error {
	statements := []string{fmt.Sprintf("INSERT INTO %s VALUES (0, 'the mirror was stopped')", left.SQL("tally"))}
	for _, mirror := range left.mirrors {
		statements = append(statements, fmt.Sprintf("CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'", mirror))
	}
	return replace.Run(ctx, tx, statements...)
}

func dropMirrors(ctx context.Context, tx pgx.Tx, left remains) error {
	if len(left.mirrors) == 0 {
		return nil
	}
	// The table may have been renamed, or be gone.
	rows, _ := tx.Query(ctx, `SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = ANY($1::text[]::regproc[]::oid[])`, left.mirrors)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(tables) > 0 {
		// Writers may take the tables in any order.
		rand.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
		err = postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", tables...)
	}
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("DROP FUNCTION %s CASCADE", strings.Join(left.mirrors, ", ")))
	}
	return err
}

func dropTables(ctx context.Context, tx pgx.Tx, left remains) error {
	if err := postgres.WaitForVacuum(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "DROP TABLE "+strings.Join(left.tables, ", "))
	return err
}
