package erase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// batchUnits is the most units that one transaction takes on.
	batchUnits = 500
	// maxPasses bounds the tries at rows that are busy, or that other rows must free first.
	maxPasses = 8
)

// eraseFromTables does all that can be done in the live tables, and counts what is left.
func (a *eraser) eraseFromTables(ctx context.Context) (err error) {
	if a.entry.ArchiveOnly {
		return nil
	}
	a.live = tally{matched: a.live.matched}
	if err := cmp.Or(a.obstacle(), a.checkAgainstRules(ctx)); err != nil {
		return err
	}
	if err := a.noteRowsElsewhere(ctx); err != nil {
		return err
	}
	left, err := a.passes(ctx)
	if err == nil {
		err = a.countLeft(ctx, left)
	}
	if postgres.IsLockTimeout(err) {
		a.live.wait("another session keeps a lock on a table of the subject")
	} else if err != nil {
		return err
	}
	if !a.dryRun {
		a.entry.CrossedAt, err = a.book.ErasureBook.CrossErasure(ctx, a.entry)
		return err
	}
	return nil
}

// noteRowsElsewhere waits for the rows that are outside their table for a while, and may come back.
func (a *eraser) noteRowsElsewhere(ctx context.Context) error {
	for _, each := range a.working() {
		for _, caution := range each.plan.Cautions() {
			a.live.wait("%s", caution)
		}
	}
	if err := a.noteMoved(ctx); err != nil || a.book == nil {
		return err
	}
	rules, err := a.book.RulesMovingTables(ctx)
	for _, rule := range rules {
		a.live.wait("rule %s is in the middle of a drop or a switch, which its next run ends", rule)
	}
	return err
}

// noteMoved waits for the subject to list each table to which a rule has moved rows of one of its own.
func (a *eraser) noteMoved(ctx context.Context) error {
	tables := catalog.New(a.pool)
	for _, rule := range a.policy.Rules {
		for i := 0; rule.To != "" && i < len(a.steps); i++ {
			from := a.steps[i].table
			target, err := tables.Find(ctx, rule.To, from.Name)
			switch {
			case errors.Is(err, catalog.ErrNotFound):
			case err != nil:
				return err
			case !a.lists(target):
				a.live.wait("%s may have rows that rule %s has moved from %s: list it under the subject", target, rule.Name, from)
			case !a.dryRun:
				// No run may have recorded the move yet, and the holds on its source must cover these rows.
				if err := a.book.HoldBook.RecordMoves(ctx, []ledger.MovedTable{{Source: from.Relation, Schema: rule.To}}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *subject) lists(table *catalog.Table) bool {
	return slices.ContainsFunc(s.places, func(at *place) bool { return at.table.OID == table.OID }) ||
		slices.ContainsFunc(s.links, func(l *link) bool { return l.table.OID == table.OID })
}

// passes works through the steps until that changes nothing more. It returns those that still have rows, each with their count.
func (a *eraser) passes(ctx context.Context) (left map[*step]int64, err error) {
	steps := a.steps
	// A move rule may take a row from a table that is still to come into one that is done.
	moves := slices.ContainsFunc(a.policy.Rules, func(rule policy.Rule) bool { return rule.Action == policy.ActionMove })
	for pass := 1; ; pass++ {
		left = map[*step]int64{}
		busy := false
		for _, each := range steps {
			var due []plan.RowID
			if left[each], due, err = a.look(ctx, each); err != nil {
				return nil, err
			}
			if a.dryRun || pass == maxPasses || len(due) == 0 {
				continue
			}
			if err := a.apply(ctx, each, due); err != nil {
				return nil, err
			}
			busy = true
		}
		if moves && pass == 1 {
			continue
		}
		if !busy {
			return left, nil
		}
		steps = slices.DeleteFunc(slices.Clone(steps), func(each *step) bool { return left[each] == 0 })
		if pass > 1 {
			if err := pace.Sleep(ctx, pollEvery); err != nil {
				return nil, err
			}
		}
	}
}

// begin gives a transaction the values of every step, since one step's SQL may hold another's. It returns the
// users' holds. The hold that a restore places is left out: it is there to stop rules, not erasures.
func (a *eraser) begin(ctx context.Context, tx pgx.Tx, lock bool) (holds []ledger.HoldCondition, err error) {
	if lock {
		holds, err = ledger.LockHolds(ctx, tx)
	} else {
		holds, err = ledger.HoldsIfAny(ctx, tx)
	}
	for i := 0; err == nil && i < len(a.steps); i++ {
		err = a.steps[i].supply(ctx, tx)
	}
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	restores, err := a.book.HoldBook.RestoreHolds(ctx, tx)
	return slices.DeleteFunc(holds, func(hold ledger.HoldCondition) bool { return slices.Contains(restores, hold.Name) }), err
}

func (a *eraser) read(ctx context.Context, work func(pgx.Tx, []ledger.HoldCondition) error) error {
	return postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) error {
		holds, err := a.begin(ctx, tx, false)
		if err != nil {
			return err
		}
		return work(tx, holds)
	})
}

// look counts a step's rows, notes whose they are, and finds those that are due.
func (a *eraser) look(ctx context.Context, st *step) (count int64, due []plan.RowID, err error) {
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) (err error) {
		var values []int
		err = tx.QueryRow(ctx, fmt.Sprintf(`
			WITH ebb_found AS MATERIALIZED (SELECT %s FROM %s AS %s WHERE %s)
			SELECT count(*), ARRAY(SELECT ebb_number - 1 FROM %s WHERE (%s) IN (TABLE ebb_found)) FROM ebb_found`,
			st.compared(), st.table.SQL(), postgres.Ident(st.table.Name), st.source.Where.SQL, st.from(), st.typed())).Scan(&count, &values)
		for i := 0; st.place != nil && i < len(values); i++ {
			for _, person := range st.people[values[i]] {
				a.live.matched.Add(person)
			}
		}
		if err != nil || count == 0 || st.retains() {
			return err
		}
		if err := st.plan.CheckHolds(ctx, tx, holds); err != nil {
			return err
		}
		due, err = st.plan.Under(holds).Due().Rows(ctx, tx)
		return err
	})
	return count, due, err
}

// apply deletes or redacts some due rows. The keys of the removed parents commit with their removal.
func (a *eraser) apply(ctx context.Context, st *step, due []plan.RowID) (err error) {
	var keys parentKeys
	var fence attempt.Fence
	remover := purge.Remover{
		Pool: a.pool, Rule: st.plan,
		Begin: func(tx pgx.Tx) ([]ledger.HoldCondition, error) {
			keys = parentKeys{}
			return a.begin(ctx, tx, true)
		},
		Prepare: func(tx pgx.Tx) error {
			_, err := a.begin(ctx, tx, false)
			return err
		},
		Record: func(tx pgx.Tx, counts ledger.Counts) error {
			done := tally{matched: a.live.matched}
			for slot, count := range counts.Done {
				done.Table(st.plan.Tables[slot].Display).Live.Add(st.counted(count))
			}
			// Were the commit to fail, the attempt would end, and the next reads the keys from the ledger.
			a.ring.add(keys)
			return a.entry.Record(ctx, tx, a.progress(done, keys, fence))
		},
	}
	if len(st.plan.Nodes) > 1 {
		remover.Proof.Digest = func(slot int, alias string) string { return a.keysSQL(st.plan.Tables[slot], alias) }
		remover.Proof.See = func(_ int, _ plan.RowID, found []byte) { keys.addJSON(found) }
	}
	for roots := range slices.Chunk(due, min(batchUnits, pace.MaxRows(a.policy.Pace, 1))) {
		if fence, err = a.attempt.Batch(ctx); err != nil {
			return err
		}
		err := remover.Do(ctx, roots)
		if postgres.Code(err) != "" && errors.Is(st.plan.Fingerprint.Check(ctx, a.pool), catalog.ErrChanged) {
			return catalog.ErrChanged
		}
		if err != nil {
			return fmt.Errorf("erase from %s: %w", st.table, postgres.Discreet(err))
		}
	}
	return nil
}

func (st *step) counted(rows int64) job.ErasedRows {
	if st.source.Redacts() {
		return job.ErasedRows{Redacted: rows}
	}
	return job.ErasedRows{Deleted: rows}
}

// keysSQL gives, as JSON, each key by which children may hang on a table's row.
func (s *subject) keysSQL(table *catalog.Table, alias string) string {
	var pairs []string
	for _, l := range s.links {
		if l.parent.OID != table.OID {
			continue
		}
		texts := make([]string, len(l.parentColumns))
		for i, column := range l.parentColumns {
			texts[i] = fmt.Sprintf("concat(%s.%s)", alias, postgres.Ident(column))
		}
		pairs = append(pairs, fmt.Sprintf("%s, CASE WHEN num_nulls(%s) = 0 THEN ARRAY[%s] END",
			postgres.Literal(l.keyName()), postgres.Idents(alias, l.parentColumns), strings.Join(texts, ", ")))
	}
	return fmt.Sprintf("convert_to(json_build_object(%s)::text, 'UTF8')", strings.Join(pairs, ", "))
}

func (keys parentKeys) addJSON(text []byte) {
	var found map[string][]string
	_ = json.Unmarshal(text, &found) // the server wrote it
	for name, key := range found {
		if key != nil {
			keys[name] = append(keys[name], key)
		}
	}
}
