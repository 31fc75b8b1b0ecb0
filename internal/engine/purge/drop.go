package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
)

// NotWhole is the reason why a partition cannot be dropped. Its due rows go in batches instead.
type NotWhole string

func (n NotWhole) Error() string { return string(n) }

const (
	errHasRows   = NotWhole("it has rows that are kept")
	errDependent = NotWhole("something has come to depend on it")
)

// DropProof proves the rows of a partition that is detached and locked. It returns how many it
// proved, and what to store behind the fence if the drop goes ahead.
type DropProof func(tx pgx.Tx, partition catalog.Relation) (proved int64, save func() error, err error)

// DropStretch drops the cursor's partition whole, or else notes why not, and ends the stretch.
// An archive rule must give a proof.
func (w *Worker) DropStretch(ctx context.Context, cursor *Cursor, proof DropProof) error {
	cursor.Done = true
	finish := func(tx pgx.Tx) error { return w.Lane.SaveStretch(ctx, tx, cursor.Stretch) }
	partition := *w.Rule.Table().Member(cursor.Leaf)
	err := w.drop(ctx, dropping{partition: partition, proof: proof, finish: finish})
	if why, ok := errors.AsType[NotWhole](err); ok {
		return w.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error {
			return errors.Join(finish(tx), w.Lane.NoteIn(ctx, tx, fmt.Sprintf("partition %s went in batches: %s", partition, why)))
		})
	}
	return err
}

// DropEmpty drops the expired and the closed partitions that batches have emptied, the lowest level first.
func (w *Worker) DropEmpty(ctx context.Context) error {
	if err := w.recoverDrops(ctx); err != nil {
		return err
	}
	var expired, closed map[uint32]bool
	err := w.Read(ctx, func(tx pgx.Tx) (err error) {
		if expired, err = w.Rule.Partitions().Expired(ctx, tx); err == nil {
			closed, err = w.Rule.Partitions().Closed(ctx, tx)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, partition := range slices.Backward(w.Rule.Table().Members[1:]) {
		if !expired[partition.OID] && !closed[partition.OID] {
			continue
		}
		err := w.shrink(ctx, partition)
		if err == nil {
			err = w.drop(ctx, dropping{partition: partition, empty: true, finish: func(pgx.Tx) error { return nil }})
		}
		if errors.Is(err, errHasRows) && !expired[partition.OID] {
			continue // its rows may well be young
		}
		if why, ok := errors.AsType[NotWhole](err); ok {
			err = w.Lane.Note(ctx, ledger.StayingNote(partition.Display, why.Error()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recoverDrops attaches what an earlier attempt left detached, so that it is judged afresh: a plan
// made without the partition knows nothing of the holds and rules on it.
func (w *Worker) recoverDrops(ctx context.Context) error {
	if !w.Rule.DropPartitions {
		return nil
	}
	undos, err := ledger.OwnUndos[detachment](ctx, w.Lane.RuleRun, ledger.UndoDetach)
	if err != nil || len(undos) == 0 {
		return err
	}
	for _, undo := range undos {
		if err := w.RetryOnLockTimeout(ctx, func() error { return reattach(ctx, w.Pool, undo) }); err != nil {
			return err
		}
	}
	return w.Rule.Fingerprint.Check(ctx, w.Pool)
}

type dropping struct {
	partition catalog.Member
	// empty means that the partition may only go if it has no rows.
	empty  bool
	proof  DropProof
	finish func(pgx.Tx) error
}

func (w *Worker) dropLabel(d dropping) postgres.Label {
	label := w.Rule.Replication.Label(w.Rule.Name, "drop", w.Lane.Run)
	label.Message.Partition = d.partition.Display
	return label
}

func (w *Worker) drop(ctx context.Context, d dropping) error {
	if err := w.AwaitTurn(ctx); err != nil {
		return err
	}
	w.Lane.SetWaitReason(ctx, "trying to drop partition "+d.partition.Display)
	undo, err := w.prepareDrop(ctx, d)
	if errors.Is(err, errMustNotHide) {
		return w.dropInPlace(ctx, d, undo.Detail)
	}
	if err != nil {
		return err
	}
	err = w.RetryOnLockTimeout(ctx, func() error { return undo.Detail.detach(ctx, w.Pool) })
	w.saveUndoAgain(ctx, undo)
	if _, waitedInVain := errors.AsType[Locked](err); waitedInVain {
		return err // attaching would wait for the same transaction
	}
	if err == nil {
		err = w.RetryOnLockTimeout(ctx, func() error { return w.dropDetached(ctx, d, undo) })
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if code := postgres.Code(err); code == pgerrcode.DependentObjectsStillExist || code == pgerrcode.ForeignKeyViolation {
		err = errDependent
	}
	if back := w.RetryOnLockTimeout(ctx, func() error { return reattach(ctx, w.Pool, undo) }); back != nil {
		return back
	}
	return err
}

// saveUndoAgain saves a detach's record again. If this worker was frozen just before the detach, another
// may have found the partition still attached, and deleted the record.
func (w *Worker) saveUndoAgain(ctx context.Context, undo detachUndo) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), BatchTimeout)
	defer cancel()
	// If this fails, the first record nearly always stands.
	_ = postgres.Write(ctx, w.Pool, BatchTimeout, func(tx pgx.Tx) error {
		_, err := undo.Save(ctx, tx)
		return err
	})
}

// prepareDrop records how to undo the detach. It first makes the checks that the drop will repeat,
// so that a partition is rarely taken out only to be put back.
func (w *Worker) prepareDrop(ctx context.Context, d dropping) (detachUndo, error) {
	undo := detachUndo{Kind: ledger.UndoDetach, Relation: d.partition.OID, Run: w.Lane.Run, Rule: w.Lane.Rule, Detail: detachment{
		Parent: w.Rule.Table().Member(d.partition.Parent).Relation, Partition: d.partition.Relation, Bound: d.partition.Bound,
	}}
	err := w.Read(ctx, func(tx pgx.Tx) error {
		if why, err := w.Rule.Partitions().WhyNoDrop(ctx, tx, d.partition); err != nil || why != "" {
			return errors.Join(err, notWhole(why))
		}
		q, err := w.Rule.UnderPresentHolds(ctx, tx)
		if err != nil {
			return err
		}
		if _, err := d.count(ctx, tx, q); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `
			SELECT coalesce(pg_get_partition_constraintdef($1), ''), ARRAY(SELECT conname::text FROM pg_constraint WHERE conrelid = $1 AND contype = 'c')`,
			d.partition.OID).Scan(&undo.Detail.Condition, &undo.Detail.Checks)
	})
	if err != nil {
		return undo, err
	}
	return undo, w.commitUnderHolds(ctx, postgres.Label{}, func(tx pgx.Tx, q *plan.Query) error {
		// A hold that is placed after this finds the record.
		if why := q.WhyNotHidden(); why != "" && d.empty {
			return errMustNotHide
		} else if why != "" {
			return NotWhole(why)
		}
		if !d.empty {
			if err := w.Rule.FingerprintOf(d.partition.OID).Check(ctx, tx); err != nil {
				return err
			}
		}
		saved, err := undo.Save(ctx, tx)
		if err == nil && !saved {
			return NotWhole("another rule is dropping it")
		}
		return err
	})
}

// commitUnderHolds runs work in a transaction that no new hold overtakes, and passes the fence.
func (w *Worker) commitUnderHolds(ctx context.Context, label postgres.Label, work func(pgx.Tx, *plan.Query) error) error {
	return w.RetryOnLockTimeout(ctx, func() error {
		return label.Write(ctx, w.Pool, BatchTimeout, func(tx pgx.Tx) error {
			q, err := w.Rule.UnderLockedHolds(ctx, tx)
			if err == nil {
				err = work(tx, q)
			}
			if err == nil {
				_, err = w.Lane.Record(ctx, tx, ledger.Counts{})
			}
			return err
		})
	})
}

// errMustNotHide means that an empty partition can only go in one transaction.
var errMustNotHide = errors.New("the partition's table is read")

// dropInPlace drops an empty partition under its table's lock, so that no reader misses a row which has just arrived in it.
func (w *Worker) dropInPlace(ctx context.Context, d dropping, from detachment) error {
	err := w.commitUnderHolds(ctx, w.dropLabel(d), func(tx pgx.Tx, q *plan.Query) error {
		if err := postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", from.Parent.SQL(), from.Partition.SQL()); err != nil {
			return err
		}
		if _, err := d.count(ctx, tx, q); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, from.detachSQL("")+"; DROP TABLE "+from.Partition.SQL()); err != nil {
			return err
		}
		return w.Lane.NoteIn(ctx, tx, ledger.DroppedNote(d.partition.Display, 0))
	})
	if postgres.Code(err) == pgerrcode.DependentObjectsStillExist {
		return errDependent
	}
	return err
}

func notWhole(why string) error {
	if why == "" {
		return nil
	}
	return NotWhole(why)
}

// count counts the partition's rows, all of which must be free to go.
func (d dropping) count(ctx context.Context, tx pgx.Tx, q *plan.Query) (int64, error) {
	if why, err := q.WhyNamed(d.partition); err != nil || why != "" {
		return 0, errors.Join(err, notWhole(why))
	}
	if d.empty {
		var used bool
		err := tx.QueryRow(ctx, fmt.Sprintf(`SELECT EXISTS (SELECT FROM %s) OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = $1)`,
			d.partition.SQL()), d.partition.OID).Scan(&used)
		if err == nil && used {
			err = errHasRows
		}
		return 0, err
	}
	if why := cmp.Or(q.WhyNotLocal(), q.WhyNotHidden()); why != "" {
		return 0, NotWhole(why)
	}
	rows, due, err := q.CountLeaf(ctx, tx, d.partition.Relation)
	if err == nil && due < rows {
		err = NotWhole(fmt.Sprintf("%d of its rows are not due", rows-due))
	}
	return rows, err
}

// dropDetached checks everything again, since a concurrent detach cannot keep holds or writers out.
func (w *Worker) dropDetached(ctx context.Context, d dropping, undo detachUndo) error {
	deleted := make([]int64, len(w.Rule.Tables))
	err := w.dropLabel(d).Write(ctx, w.Pool, postgres.NoTimeout, func(tx pgx.Tx) error {
		// Foreign key checks may still read the partition, so this lock lets readers in until the DROP.
		if err := postgres.LockTables(ctx, tx, "SHARE ROW EXCLUSIVE", d.partition.SQL()); err != nil {
			return err
		}
		proved, save := int64(0), func() error { return nil }
		if d.proof != nil {
			var err error
			if proved, save, err = d.proof(tx, d.partition.Relation); err != nil {
				return err
			}
		}
		q, err := w.Rule.UnderLockedHolds(ctx, tx)
		if err != nil {
			return err
		}
		if deleted[0], err = d.count(ctx, tx, q); err != nil {
			return err
		}
		if w.Rule.Copies() && proved != deleted[0] {
			return NotWhole("some of its rows changed after they were archived")
		}
		if state, err := undo.Detail.state(ctx, tx); err != nil || state != detached {
			return errors.Join(err, ledger.ErrFenced)
		}
		if _, err := tx.Exec(ctx, "DROP TABLE "+d.partition.SQL()); err != nil {
			return err
		}
		if _, err := w.Lane.Record(ctx, tx, ledger.Counts{Done: deleted}); err != nil {
			return err
		}
		if _, err := undo.Forget(ctx, tx); err != nil {
			return err
		}
		note := ledger.DroppedNote(d.partition.Display, deleted[0])
		if d.partition.Subscribed && deleted[0] > 0 {
			note += ledger.KeptBySubscribers
		}
		return errors.Join(save(), d.finish(tx), w.Lane.NoteIn(ctx, tx, note))
	})
	if err == nil {
		metrics.Removed(ctx, w.Rule.Name, w.Rule.Archives(), w.Rule.TableNames(), deleted)
	}
	return err
}
