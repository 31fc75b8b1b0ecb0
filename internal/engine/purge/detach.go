package purge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// detachPatience is how long a concurrent detach waits for the transactions that use the table.
const detachPatience = 20 * time.Second

// detachment is all that it takes to put a partition back as it was.
type detachment struct {
	Parent, Partition catalog.Relation
	Bound             string
	// Condition is the bound as a check, which spares the attach a scan under its locks.
	Condition string
	// Checks are the partition's own check constraints. A concurrent detach adds one.
	Checks []string
}

type detachUndo = ledger.Undo[detachment]

// The states of a partition.
const (
	attached = "attached"
	// pending is a concurrent detach that was cut off.
	pending  = "pending"
	detached = "detached"
	gone     = "gone"
)

func (d detachment) state(ctx context.Context, db postgres.Querier) (state string, err error) {
	err = db.QueryRow(ctx, `
		SELECT CASE WHEN to_regclass($1) IS NULL THEN 'gone' ELSE coalesce((
			SELECT CASE WHEN inhdetachpending THEN 'pending' ELSE 'attached' END FROM pg_inherits WHERE inhrelid = to_regclass($1)), 'detached') END`,
		d.Partition.SQL()).Scan(&state)
	return state, err
}

func (d detachment) detachSQL(how string) string {
	return fmt.Sprintf("ALTER TABLE %s DETACH PARTITION %s %s", d.Parent.SQL(), d.Partition.SQL(), how)
}

// detach takes the partition out of its table, or finishes doing so.
func (d detachment) detach(ctx context.Context, pool *pgxpool.Pool) error {
	state, err := d.state(ctx, pool)
	if err != nil || state == detached || state == gone {
		return err
	}
	err = d.detachFrom(ctx, pool, state)
	if code := postgres.Code(err); code == pgerrcode.UndefinedTable || code == pgerrcode.ObjectNotInPrerequisiteState {
		// A dead worker's statement may have got there first.
		if now, stateErr := d.state(ctx, pool); stateErr == nil && now != state {
			return d.detach(ctx, pool)
		}
	}
	return err
}

func (d detachment) detachFrom(ctx context.Context, pool *pgxpool.Pool, state string) error {
	if state == pending {
		return postgres.Standalone(ctx, pool, detachPatience, d.detachSQL("FINALIZE"))
	}
	concurrent, err := d.canBeConcurrent(ctx, pool)
	if err != nil {
		return err
	}
	if concurrent {
		err := postgres.Standalone(ctx, pool, detachPatience, d.detachSQL("CONCURRENTLY"))
		if postgres.Code(err) != pgerrcode.ObjectNotInPrerequisiteState {
			return err
		}
		// Another tool may have begun a detach since the look above.
		if still, lookErr := d.canBeConcurrent(ctx, pool); still || lookErr != nil {
			return err
		}
	}
	return postgres.Write(ctx, pool, BatchTimeout, func(tx pgx.Tx) error {
		if err := postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", d.Parent.SQL(), d.Partition.SQL()); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, d.detachSQL(""))
		return err
	})
}

// canBeConcurrent is false beside a default partition, and while the detach of another is pending.
func (d detachment) canBeConcurrent(ctx context.Context, db postgres.Querier) (can bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT partdefid = 0 AND NOT EXISTS (
			SELECT FROM pg_inherits WHERE inhparent = partrelid AND inhdetachpending AND inhrelid <> to_regclass($2))
		FROM pg_partitioned_table WHERE partrelid = $1`, d.Parent.OID, d.Partition.SQL()).Scan(&can)
	return can, err
}

// errDetaching means that a detach went on while the partition was being put back.
var errDetaching = errors.New("it is being detached")

// reattach leaves the partition attached, with the constraints that it had, and forgets the record.
func reattach(ctx context.Context, pool *pgxpool.Pool, undo detachUndo) error {
	d := &undo.Detail
	err := errors.Join(followRename(ctx, pool, &d.Parent), followRename(ctx, pool, &d.Partition))
	for again := err == nil; again; again = errors.Is(err, errDetaching) {
		err = putBack(ctx, pool, undo)
	}
	switch postgres.Code(err) {
	case pgerrcode.CheckViolation:
		return fmt.Errorf("partition %s is detached, and rows of its range have since arrived in the default partition of %s: move them into it, and run again",
			d.Partition, d.Parent)
	case pgerrcode.DatatypeMismatch, pgerrcode.CollationMismatch:
		return fmt.Errorf("partition %s is detached, and has missed a change to %s (%w): make the same change to the partition, and run again",
			d.Partition, d.Parent, err)
	}
	if err != nil {
		return fmt.Errorf("attach partition %s to %s again: %w", d.Partition, d.Parent, err)
	}
	return nil
}

// followRename finds a table by its OID if its name is gone. The name goes first, since a dump does not keep OIDs.
func followRename(ctx context.Context, db postgres.Querier, table *catalog.Relation) error {
	err := db.QueryRow(ctx, `
		SELECT nspname, relname, format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = $1 AND to_regclass($2) IS NULL`, table.OID, table.SQL()).Scan(&table.Schema, &table.Name, &table.Display)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

func putBack(ctx context.Context, pool *pgxpool.Pool, undo detachUndo) error {
	d := undo.Detail
	state, err := d.state(ctx, pool)
	if err == nil && state == pending {
		err = d.detach(ctx, pool) // there is no way back from half-way
	}
	// In two steps, the scan keeps no reader out.
	for _, change := range []string{
		fmt.Sprintf("DROP CONSTRAINT IF EXISTS ebb_bound, ADD CONSTRAINT ebb_bound CHECK (%s) NOT VALID", d.Condition), "VALIDATE CONSTRAINT ebb_bound",
	} {
		if err == nil && (state == pending || state == detached) && d.Condition != "" {
			err = postgres.Write(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
				if err := postgres.KeepVacuumOut(ctx, tx, d.Partition.SQL()); err != nil {
					return err
				}
				_, err := tx.Exec(ctx, "ALTER TABLE "+d.Partition.SQL()+" "+change)
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	return postgres.Write(ctx, pool, AloneTimeout, func(tx pgx.Tx) error { return attach(ctx, tx, undo, state) })
}

// attach ends the record of a partition that was found in some state, and has been readied if that was not attached.
func attach(ctx context.Context, tx pgx.Tx, undo detachUndo, found string) error {
	d := undo.Detail
	if _, err := undo.Forget(ctx, tx); err != nil || found == gone {
		return err
	}
	// The server goes on with the detach of a worker that died. This lock queues behind it.
	if err := postgres.KeepVacuumOut(ctx, tx, d.Parent.SQL(), d.Partition.SQL()); err != nil {
		return err
	}
	switch state, err := d.state(ctx, tx); {
	case err != nil || state == attached:
		return err
	case state == pending || found == attached:
		return errDetaching
	}
	if _, err := tx.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION %s %s", d.Parent.SQL(), d.Partition.SQL(), d.Bound)); err != nil {
		return err
	}
	rows, _ := tx.Query(ctx, `
		SELECT conname::text FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'c' AND coninhcount = 0 AND conname <> ALL($2::name[])`,
		d.Partition.SQL(), d.Checks)
	added, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; err == nil && i < len(added); i++ {
		_, err = tx.Exec(ctx, fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", d.Partition.SQL(), postgres.Ident(added[i])))
	}
	return err
}

// Tidy undoes the detaches and reindexes that stopped rules left half done: one rule's, or all if rule is "".
func Tidy(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, rule string) error {
	detaches, err := ledger.LeftUndos[detachment](ctx, book, ledger.UndoDetach, rule)
	for _, undo := range detaches {
		err = errors.Join(err, reattach(ctx, pool, undo))
	}
	reindexes, listErr := ledger.LeftUndos[reindexing](ctx, book, ledger.UndoReindex, rule)
	for _, undo := range reindexes {
		err = errors.Join(err, dropHalfBuilt(ctx, pool, undo))
	}
	return errors.Join(err, listErr)
}

// checkNoneHidden leaves a rule unfinished while ebb has a partition out of one of the tables that it reads. No
// detach begins beside a reader, so that is one which an earlier policy began, or which a new hold has overtaken.
func checkNoneHidden(ctx context.Context, db postgres.Querier, parents []uint32) error {
	if len(parents) == 0 {
		return nil
	}
	undos, err := ledger.Undos[detachment](ctx, db, ledger.UndoDetach)
	for _, undo := range undos {
		if slices.Contains(parents, undo.Detail.Parent.OID) {
			return ledger.Unfinished(fmt.Sprintf("rule %q has detached %s, whose rows this rule must see: run again", undo.Rule, undo.Detail.Partition))
		}
	}
	return err
}

// Unhide attaches the partitions that stopped rules, under any name, have left out of the tables which this one has or reads.
func (p Passes) Unhide(ctx context.Context) error {
	detaches, err := ledger.LeftUndos[detachment](ctx, p.Run.Ledger(), ledger.UndoDetach, "")
	if len(detaches) == 0 || err != nil {
		return err
	}
	var seen []uint32
	err = p.underHolds(ctx, func(_ pgx.Tx, q *plan.Query) error {
		seen = append(q.TablesSeen(), plan.PartitionedIn(q.Table())...)
		return nil
	})
	for _, undo := range detaches {
		if err == nil && slices.Contains(seen, undo.Detail.Parent.OID) {
			err = postgres.RetryOnLockTimeout(ctx, func() error { return reattach(ctx, p.Pool, undo) })
		}
	}
	return err
}
