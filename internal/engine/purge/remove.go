package purge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
)

// Proof has a batch show each row that it removed, so that the caller can roll it back.
type Proof struct {
	Digest plan.Digest
	// See is called for each removed row. The digest is only valid during the call.
	See func(slot int, row plan.RowID, digest []byte)
	// Leave lists the root rows that must stay.
	Leave []plan.RowID
}

// Remove removes the scope's due units and counts them in the batch. It returns how many more
// are due on their own, but tied to a unit that stays.
func (b *Batch) Remove(ctx context.Context, scope plan.Scope, proof Proof) (tied int64, err error) {
	q := b.Query
	b.leaf = scope.Leaf()
	var going []plan.RowID
	if q.LocksFirst() || b.skipBusy {
		locked, err := b.lock(ctx, scope, proof.Leave)
		if err != nil {
			return 0, err
		}
		untied, err := q.FollowTies(ctx, b.Tx, locked, func(rows []plan.RowID) ([]plan.RowID, error) {
			return b.lock(ctx, q.AtRows(rows), proof.Leave)
		})
		going, tied = untied.Going, untied.Tied
		if err != nil || len(going) == 0 {
			return tied, err
		}
		// The DELETE is a new statement, so it sees each reference that committed before the locks.
		scope = q.ToDelete(going)
		b.proveUnlinks(scope)
	}
	if q.Redacts() {
		err = b.redact(ctx, scope, len(going))
	} else {
		err = b.delete(ctx, scope, proof)
	}
	if err != nil {
		return 0, err
	}
	if q.HasTies() {
		// Tied units go together or not at all. The counts cannot show that, since a root may have gone as another's child.
		if left, err := q.Present(scope).Rows(ctx, b.Tx); err != nil || len(left) > 0 {
			return 0, cmp.Or(err, errAgain)
		}
	}
	if b.Units > 1 && b.rows() > int64(q.Pace.BatchRows) {
		return 0, overflow{b.rows()}
	}
	return tied, nil
}

// lock locks the scope's due units from the top down, and returns the roots of those that it has whole.
func (b *Batch) lock(ctx context.Context, scope plan.Scope, leave []plan.RowID) ([]plan.RowID, error) {
	q := b.Query
	roots, err := q.Lock(scope).Rows(ctx, b.Tx)
	roots = plan.Without(roots, leave)
	for _, node := range q.Touched()[1:] {
		if err != nil || len(roots) == 0 {
			break
		}
		if b.skipBusy {
			var busy []plan.RowID
			busy, err = q.TryLockChildren(node, q.AtRows(roots)).Rows(ctx, b.Tx)
			roots = plan.Without(roots, busy)
		} else if q.MustLock(node) {
			lock := q.LockChildren(node, q.AtRows(roots))
			b.Tx.Later(lock.SQL, lock.Args...)
		}
	}
	if err != nil || len(roots) == 0 || !q.HasTies() {
		return roots, err
	}
	// Tied units rely on these going, so check once more that they are due, now that they are locked.
	return q.Find(q.AtRows(roots)).Rows(ctx, b.Tx)
}

func (b *Batch) delete(ctx context.Context, scope plan.Scope, proof Proof) error {
	q := b.Query
	statement := q.Delete(scope, proof.Digest, b.order)
	deleted, meant, moved := make([]int64, len(q.Tables)), make([]int64, len(q.Tables)), make([]int64, len(q.Tables))
	var (
		kind, slot int
		count      int64
		leaf       pgtype.Uint32
		place      point.Point
		digest     pgtype.DriverBytes
	)
	rows, _ := b.Tx.Query(ctx, statement.SQL, statement.Args...)
	tag, err := pgx.ForEachRow(rows, []any{&kind, &slot, &count, &leaf, &place, &digest}, func() error {
		switch kind {
		case plan.KindMeant:
			meant[slot] = count
		case plan.KindTombstones:
			b.Counts.Tombstones = count
		case plan.KindUnlinked:
			b.Counts.Unlinked = count
		case plan.KindMoved:
			moved[slot] = count
		case plan.KindMarks:
			b.moved = append(b.moved, q.Moved(slot, digest))
		case plan.KindProof:
			proof.See(slot, plan.RowID{Leaf: leaf.Uint32, Place: place}, digest)
			fallthrough
		default:
			deleted[slot] += count
		}
		return nil
	})
	if err != nil {
		return err
	}
	if tag.Delete() {
		deleted[0] = tag.RowsAffected()
	}
	for slot, table := range q.Tables {
		if deleted[slot] < meant[slot] {
			return fmt.Errorf("a BEFORE DELETE trigger on %s (%s) cancelled the removal of %d due rows: change the trigger, or spare those rows with unless",
				table, strings.Join(plan.BeforeDeleteTriggers(table), ", "), meant[slot]-deleted[slot])
		}
		if q.Targets != nil && moved[slot] != deleted[slot] {
			return fmt.Errorf("%s took %d of %d rows, so none has moved: remove the trigger that turns its inserts away", q.Targets[slot].Table, moved[slot], deleted[slot])
		}
	}
	b.Counts.Deleted = deleted
	// An unlinked row has a new place, perhaps behind the cursor.
	b.Counts.Missed = b.Counts.Unlinked > 0 && q.UnlinksOwnRows()
	return nil
}

// redact changes the scope's due rows, of which this many are known to be locked.
func (b *Batch) redact(ctx context.Context, scope plan.Scope, locked int) error {
	q := b.Query
	var changed, pending int64
	statement := q.Redact(scope)
	if err := b.Tx.QueryRow(ctx, statement.SQL, statement.Args...).Scan(&changed, &pending); err != nil {
		return err
	}
	if changed < int64(locked) {
		passedOver, err := q.Find(scope).Rows(ctx, b.Tx)
		if err != nil {
			return err
		}
		pending += int64(len(passedOver))
	}
	if pending > 0 {
		return q.Redaction.Thwarted()
	}
	b.Counts.Deleted = []int64{changed}
	return nil
}
