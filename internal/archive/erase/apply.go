package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// maxRefused is how many of a step's rows may fail, each by itself, before the step is given up.
const maxRefused = 2000

// apply deletes or redacts some due rows, and reports whether it got anywhere. The keys of the removed parents commit with their removal.
func (a *eraser) apply(ctx context.Context, st *step, due []plan.RowID) (progressed bool, err error) {
	ctx = postgres.InTenant(ctx, st.place.Tenant)
	var keys parentKeys
	var fence attempt.Fence
	var inserted map[uint32]int64
	remover := purge.Remover{
		Pool: a.pool, Rule: st.plan,
		Label: postgres.Label{Prefix: a.policy.Replication.Message, Message: postgres.Message{Rule: a.Name, Action: "erase", Run: a.attempt.Run}},
		Begin: func(tx pgx.Tx) (holds []ledger.HoldCondition, err error) {
			if keys = (parentKeys{}); st.plan.FiresTriggers() {
				if inserted, err = countInserts(ctx, tx); err != nil {
					return nil, err
				}
			}
			return a.begin(ctx, tx, true)
		},
		Prepare: func(tx pgx.Tx) error {
			_, err := a.begin(ctx, tx, false)
			return err
		},
		Record: func(tx pgx.Tx, counts ledger.Counts) error {
			done := tally{matched: a.live.matched}
			for slot, count := range counts.Done {
				if progressed = progressed || count > 0; !st.opensRing {
					done.Table(st.plan.Tables[slot].Display).Live.Add(st.counted(count))
				}
			}
			if st.plan.FiresTriggers() {
				if err := a.noteInserts(ctx, tx, st, inserted, keys); err != nil {
					return err
				}
			}
			if err := a.entry.Record(ctx, tx, a.progress(done, keys, fence)); err != nil {
				return err
			}
			// Were the commit to fail, the attempt would end, and the next reads the keys from the ledger.
			a.ring.add(keys)
			return nil
		},
	}
	if !st.redacts() && len(st.plan.Touched()) > 1 {
		remover.Proof.Digest = func(slot int, alias string) string { return keysSQL(a.links, st.plan.Tables[slot], alias) }
		remover.Proof.See = func(_ int, _ plan.RowID, found []byte) { keys.addJSON(found) }
	}
	// A batch that fails is halved, so that one row's trouble holds up no other.
	batches := slices.Collect(slices.Chunk(due, min(batchUnits, pace.MaxRows(a.policy.Pace, 1))))
	for name := st.source.Name; len(batches) > 0; {
		roots := batches[0]
		if batches = batches[1:]; len(a.refused[name]) >= maxRefused {
			a.refused[name] = append(a.refused[name], roots...)
			continue
		}
		if fence, err = a.attempt.Batch(ctx); err != nil {
			return progressed, err
		}
		switch err := remover.Do(ctx, roots); {
		case err == nil:
		case attempt.Interrupted(err):
			return progressed, err
		case postgres.Code(err) != "" && errors.Is(st.plan.Fingerprint.Check(ctx, a.pool), catalog.ErrChanged):
			return progressed, catalog.ErrChanged
		case !isOfTheRows(ctx, err):
			return progressed, fmt.Errorf("erase from %s: %w", st.table, postgres.Discreet(err))
		case len(roots) > 1:
			batches = slices.Insert(batches, 0, roots[:len(roots)/2], roots[len(roots)/2:])
		default:
			a.trouble = cmp.Or(a.trouble, fmt.Errorf("erase from %s: %w", st.table, postgres.Discreet(err)))
			a.refused[name], progressed = append(a.refused[name], roots...), true
		}
	}
	a.changedRows = a.changedRows || progressed
	return progressed, nil
}

// isOfTheRows reports whether other rows might go where a batch has failed.
func isOfTheRows(ctx context.Context, err error) bool {
	_, unfinished := errors.AsType[ledger.Unfinished](err)
	return ctx.Err() == nil && !unfinished && !postgres.IsTransient(err) && !postgres.IsLockTimeout(err) && !errors.Is(err, catalog.ErrChanged)
}

func (st *step) counted(rows int64) job.ErasedRows {
	if st.redacts() {
		return job.ErasedRows{Redacted: rows}
	}
	return job.ErasedRows{Deleted: rows}
}

// countInserts reads the session's counters of the users' tables. They can also carry earlier transactions' rows, so only a rise counts.
func countInserts(ctx context.Context, tx pgx.Tx) (map[uint32]int64, error) {
	counts := map[uint32]int64{}
	var table uint32
	var count int64
	rows, _ := tx.Query(ctx, `
		SELECT coalesce(pg_partition_root(oid)::oid, oid), pg_stat_get_xact_tuples_inserted(oid) FROM pg_class
		WHERE relkind = 'r' AND relpersistence <> 't' AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'ebb'::regnamespace) AND pg_stat_get_xact_tuples_inserted(oid) > 0`)
	_, err := pgx.ForEachRow(rows, []any{&table, &count}, func() error {
		counts[table] += count
		return nil
	})
	return counts, err
}

// noteInserts remembers each table to which the batch's triggers have added rows, which may be copies of the erased ones.
func (a *eraser) noteInserts(ctx context.Context, tx pgx.Tx, st *step, before map[uint32]int64, keys parentKeys) error {
	after, err := countInserts(ctx, tx)
	for table, count := range after {
		if count == before[table] || slices.ContainsFunc(st.plan.Tombstones, func(t plan.Tombstone) bool { return t.Into.Overlaps(table) }) {
			continue
		}
		if a.unsettle(); !a.ring.has(writtenTables, fmt.Sprint(table)) {
			keys[writtenTables] = append(keys[writtenTables], []string{fmt.Sprint(table)})
		}
	}
	return err
}
