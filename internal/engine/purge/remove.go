package purge

import (
	"cmp"
	"context"

	"github.com/ebb/ebb/internal/engine/plan"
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
	if proof.Digest == nil && !b.skipBusy && q.CascadesByKeys() {
		if b.Counts.Done, err = q.RemoveByKeys(ctx, b.Tx, scope); err != nil || b.Counts.Done != nil {
			return 0, cmp.Or(err, b.checkSize())
		}
	}
	if !b.followTies {
		q.AssumeUnshared()
	}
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
	done, err := q.Apply(ctx, b.Tx, scope, plan.Manner{Order: b.order, Locked: len(going), Digest: proof.Digest, See: proof.See})
	if err != nil {
		return 0, err
	}
	b.Counts.Done, b.Counts.Tombstones, b.Counts.Unlinked, b.moved = done.Rows, done.Tombstones, done.Unlinked, append(b.moved, done.Moved...)
	// An unlinked row has a new place, perhaps behind the cursor.
	b.Counts.Missed = done.Unlinked > 0 && q.UnlinksOwnRows()
	if q.FollowsTies() {
		// Tied units go together or not at all. The counts cannot show that, since a root may have gone as another's child.
		if left, err := q.Present(scope).Rows(ctx, b.Tx); err != nil || len(left) > 0 {
			return 0, cmp.Or(err, errAgain)
		}
	}
	return tied, b.checkSize()
}

func (b *Batch) checkSize() error {
	if b.Units > 1 && b.rows() > int64(b.Query.Pace.BatchRows) {
		return overflow{b.rows()}
	}
	return nil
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
	if err != nil || len(roots) == 0 || !q.FollowsTies() {
		return roots, err
	}
	// Tied units rely on these going, so check once more that they are due, now that they are locked.
	return q.Find(q.AtRows(roots)).Rows(ctx, b.Tx)
}
