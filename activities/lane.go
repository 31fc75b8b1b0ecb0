package activities

import (
	"context"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/purge"
)

// purgeDuration is how long one Purge works. Each starts with a full allowance of retries, so a run
// of weeks is not ended by faults that were days apart.
const purgeDuration = 10 * time.Minute

// onLane is onRule behind a new fence, which shuts out any earlier attempt that is still alive.
func (a *Activities) onLane(ctx context.Context, lane Lane, work func(context.Context, task, *purge.Worker) error) error {
	return a.onRule(ctx, lane.Rule, func(ctx context.Context, t task) error {
		entered, err := t.run.Enter(ctx, lane.Number)
		if err != nil {
			return err
		}
		w := &purge.Worker{Pool: a.pool, Rule: t.plan, Lane: entered, Lag: &a.lag, MayGoOn: t.checkPolicy}
		a.mu.Lock()
		sizes := a.recent[lane.Name].sizes
		w.Size = sizes[lane.Number]
		a.mu.Unlock()
		defer func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			sizes[lane.Number] = w.Size
		}()
		return work(ctx, t, w)
	})
}

func (a *Activities) onArchive(ctx context.Context, lane Lane, work func(context.Context, *archive.Archiver, *purge.Worker) error) error {
	return a.onLane(ctx, lane, func(ctx context.Context, t task, w *purge.Worker) error {
		if err := t.requireCopies(true); err != nil {
			return err
		}
		files, err := a.archiverOf(ctx, t)
		if err != nil {
			return err
		}
		return work(ctx, files, w)
	})
}

// requireCopies keeps a workflow from removing rows in another way than the policy says.
func (t task) requireCopies(copies bool) error {
	if t.plan.Copies() == copies {
		return nil
	}
	asked := "delete rows with no copy"
	if copies {
		asked = "archive rows"
	}
	return fmt.Errorf("the workflow asked to %s, which this %s rule does not: run the same version of ebb on all workers", asked, t.plan.Action)
}

// Purge deletes, moves or redacts a rule's due rows in batches, and reports whether the lane has more.
func (a *Activities) Purge(ctx context.Context, lane Lane) (more bool, err error) {
	err = a.onLane(ctx, lane, func(ctx context.Context, t task, w *purge.Worker) (err error) {
		if err := t.requireCopies(false); err != nil {
			return err
		}
		more, err = w.Cross(ctx, time.Now().Add(purgeDuration))
		return err
	})
	return more, err
}

// Write archives the lane's next units, and returns their segment's name, or "" if none are left.
func (a *Activities) Write(ctx context.Context, lane Lane) (segment string, err error) {
	err = a.onArchive(ctx, lane, func(ctx context.Context, files *archive.Archiver, w *purge.Worker) (err error) {
		segment, err = files.Write(ctx, w)
		return err
	})
	return segment, err
}

// Verify reads a segment back from the archive in full, and returns its number of rows.
func (a *Activities) Verify(ctx context.Context, lane Lane, segment string) (rows int64, err error) {
	err = a.onRule(ctx, lane.Rule, func(ctx context.Context, t task) error {
		files, err := a.archiverOf(ctx, t)
		if err == nil {
			rows, err = files.Verify(ctx, segment)
		}
		return err
	})
	return rows, err
}

// Delete removes a segment's units from the database, and proves each row against the archive.
func (a *Activities) Delete(ctx context.Context, lane Lane, segment string) error {
	return a.onArchive(ctx, lane, func(ctx context.Context, files *archive.Archiver, w *purge.Worker) error {
		return files.Delete(ctx, w, segment)
	})
}

// DropEmpty drops the expired partitions that batches have emptied.
func (a *Activities) DropEmpty(ctx context.Context, lane Lane) error {
	return a.onLane(ctx, lane, func(ctx context.Context, _ task, w *purge.Worker) error { return w.DropEmpty(ctx) })
}

// Maintain vacuums and reindexes the tables that lost many rows.
func (a *Activities) Maintain(ctx context.Context, lane Lane) error {
	return a.onLane(ctx, lane, func(ctx context.Context, _ task, w *purge.Worker) error { return w.Maintain(ctx) })
}
