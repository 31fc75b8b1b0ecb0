package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// batchUnits is the most units that one transaction takes on.
	batchUnits = 500
	// maxPasses bounds the work while rows keep coming or freeing others, and maxIdlePasses the tries at rows that are busy.
	maxPasses, maxIdlePasses = 128, 7
)

// eraseFromTables does all that can be done in the live tables, and counts what is left.
func (a *eraser) eraseFromTables(ctx context.Context) error {
	if a.entry.ArchiveOnly {
		return nil
	}
	a.live = tally{matched: a.live.matched}
	if err := cmp.Or(a.obstacle(), a.checkAgainstRules(ctx)); err != nil {
		return err
	}
	waiting, err := a.eraseRows(ctx)
	whole := err == nil
	if postgres.IsLockTimeout(err) {
		a.live.wait("another session keeps a lock on a table of the subject")
	} else if err != nil {
		return err
	}
	a.rowsWait = !whole || len(waiting) > 0
	away, err := a.noteRowsAway(ctx)
	if err != nil || a.dryRun {
		return err
	}
	if a.entry.CrossedAt, err = a.book.ErasureBook.CrossErasure(ctx, a.entry); err != nil || !whole || away {
		return err
	}
	return a.spendIDs(ctx, waiting)
}

func (a *eraser) eraseRows(ctx context.Context) (waiting []*step, err error) {
	if a.notes.again {
		if err := a.recognise(ctx); err != nil {
			return nil, err
		}
	}
	a.followWaitingRows()
	if err := a.findReissued(ctx); err != nil {
		return nil, err
	}
	a.narrow()
	for _, prepare := range []func(context.Context) error{a.adoptGoneParents, a.loadUndisputedKeys, a.findHidden, a.noteCopies, a.choose, a.findNeeded} {
		if err := prepare(ctx); err != nil {
			return nil, err
		}
	}
	if !a.dryRun {
		if err := a.passes(ctx); err != nil {
			return nil, err
		}
		if err := a.markWaitingParents(ctx); err != nil {
			return nil, err
		}
	}
	return a.countLeft(ctx)
}

// noteRowsAway waits for the rows that are outside their table for a while, and may come back.
func (a *eraser) noteRowsAway(ctx context.Context) (away bool, err error) {
	var reasons, rules []string
	for _, each := range a.working() {
		reasons = append(reasons, each.plan.Detaching()...)
	}
	if a.book != nil {
		rules, err = a.book.RulesMovingTables(ctx)
	}
	for _, rule := range rules {
		reasons = append(reasons, whyAway(rule))
	}
	for _, reason := range reasons {
		a.live.wait("%s", reason)
	}
	return reasons != nil, err
}

// passes works through the steps until that changes nothing more. It deletes what it can before it redacts, so that few rows get both.
func (a *eraser) passes(ctx context.Context) error {
	// A move rule may take a row from a table that is still to come into one that is done.
	lookAgain := slices.ContainsFunc(a.policy.Rules, func(rule policy.Rule) bool { return rule.Action == policy.ActionMove })
	for pass, idle := 0, 0; pass < maxPasses && idle < maxIdlePasses; pass++ {
		changed, busy, err := a.pass(ctx, a.deleting())
		if err == nil && !changed {
			var alsoBusy bool
			changed, alsoBusy, err = a.pass(ctx, a.redacting())
			busy = busy || alsoBusy
		}
		if a.stalled = !changed && !busy; err == nil && a.stalled {
			changed, err = a.openRings(ctx)
		}
		switch {
		case err != nil:
			return err
		case changed:
		case busy:
			idle, err = idle+1, pace.Sleep(ctx, pollEvery)
		case lookAgain:
			lookAgain = false
			a.unsettle()
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *eraser) unsettle() {
	for _, st := range a.steps {
		st.settled = false
	}
}

// pass gives each of some steps one go. It is busy if a step had due rows and changed none.
func (a *eraser) pass(ctx context.Context, steps []*step) (changed, busy bool, err error) {
	for _, st := range steps {
		if st.settled || a.untouched(st) {
			continue
		}
		due, err := a.look(ctx, st)
		if err != nil {
			return false, false, err
		}
		if len(due) == 0 {
			continue
		}
		progressed, err := a.apply(ctx, st, due)
		if err == nil {
			err = a.findHidden(ctx)
		}
		if changed, busy = changed || progressed, busy || !progressed; err != nil || !slices.Contains(a.steps, st) {
			return true, busy, err // the steps have been planned anew
		}
	}
	return changed, busy, nil
}

// begin gives a transaction the values of every step, since one step's SQL may hold another's. It returns the
// users' holds. The hold that a restore places is left out: it is there to stop rules, not erasures.
func (s *subject) begin(ctx context.Context, tx pgx.Tx, lock bool) (holds []ledger.HoldCondition, err error) {
	if lock {
		holds, err = ledger.LockHolds(ctx, tx)
	} else if !s.exporting {
		holds, err = ledger.HoldsIfAny(ctx, tx)
	}
	if err == nil {
		err = supply(ctx, tx, s.lookups()...)
	}
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	restores, err := ledger.New(s.pool).HoldBook.RestoreHolds(ctx, tx)
	return slices.DeleteFunc(holds, func(hold ledger.HoldCondition) bool { return slices.Contains(restores, hold.Name) }), err
}

func (s *subject) read(ctx context.Context, work func(pgx.Tx, []ledger.HoldCondition) error) error {
	return postgres.ReadWithRetries(ctx, s.pool, func(tx pgx.Tx) error {
		holds, err := s.begin(ctx, tx, false)
		if err != nil {
			return err
		}
		return work(tx, holds)
	})
}

// look finds a step's rows that can go now, and settles a step that has none left at all.
func (a *eraser) look(ctx context.Context, st *step) (due []plan.RowID, err error) {
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) (err error) {
		if err := st.plan.CheckHolds(ctx, tx, holds); err != nil {
			return err
		}
		q := st.plan.Under(holds)
		if due, err = q.Due().Rows(ctx, tx); err != nil {
			return err
		}
		if len(due) > 0 {
			tied, err := q.AllBlocked(ctx, tx, q.Whole())
			due = plan.Without(due, tied)
			return err
		}
		left := len(q.Guards()) > 0
		if left {
			left, err = exists(ctx, tx, st.table, q.Candidates(plan.Scope{}))
		}
		st.settled = !left
		return err
	})
	return plan.Without(due, a.refused[st.source.Name]), err
}

func whyAway(rule string) string {
	// Only the entry of another kind of job has brackets.
	if strings.HasPrefix(rule, "(") {
		return fmt.Sprintf("a compaction %s has a copy of its table: let it end, repeat its command if that was killed, or end it with ebb cancel", rule)
	}
	return fmt.Sprintf("rule %s is in the middle of a drop or a switch, which its next run ends", rule)
}
