// Package restore puts archived units back into the database. It only ever inserts, a whole unit or nothing of it.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// statementTimeout allows for one table's part of a segment, with slow triggers.
	statementTimeout = 10 * time.Minute
	// defaultLanes serves a rule that has left the policy.
	defaultLanes = 2
)

// Request says what to restore, and where to.
type Request struct {
	search.Query
	// Archive is the caller's archive.url, which the worker's must equal.
	Archive string `json:"archive"`
	// Into is a schema, or "" for the tables that the rows came from.
	Into string `json:"into,omitempty"`
	// Map has entries old=new, for tables and columns whose new names cannot be known.
	Map []string `json:"map,omitempty"`
	// AcceptChanges restores a unit also if a type or a trigger changes its values.
	AcceptChanges bool `json:"accept_changes,omitempty"`
	// WithoutTriggers switches the tables' insert triggers off while the rows go in.
	WithoutTriggers bool `json:"without_triggers,omitempty"`
}

// restorer is one attempt at a restore, or a dry run.
type restorer struct {
	Request
	pool   *pgxpool.Pool
	policy *policy.Policy
	book   *ledger.Ledger
	reader *search.Reader
	pace   policy.Pace
	lag    pace.Lag
	// entry and lane are nil in a dry run, which counts in dryOutcome.
	entry      *ledger.Restore
	lane       *ledger.Lane
	mu         sync.Mutex
	dryOutcome ledger.RestoreOutcome
	rehearsal  *Rehearsal

	// undone is what the rule did in the run that is being undone.
	undone ledger.RuleState

	targets map[tableName]*target
	// sources has the archived tables whose rows go to each target.
	sources map[tableName][]catalog.Relation
	// inserting is shared by the lanes, and taken alone to make partitions.
	inserting sync.RWMutex
	// equals is set where the roots have no key.
	equals *equals
	// lastPass means that a unit which refers to a missing one can no longer wait for it.
	lastPass            bool
	restored, postponed atomic.Int64
}

// DryRun rehearses a restore in transactions that it rolls back. It counts on what its earlier ones would have put back.
func (h *Rehearsal) DryRun(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, request Request) (ledger.RestoreOutcome, error) {
	r := &restorer{Request: request, pool: pool, policy: p, book: ledger.New(pool), rehearsal: h}
	r.dryOutcome.RestoreReport = job.RestoreReport{Status: job.StatusCompleted, Rule: request.Rule, Undoes: request.Run, Tables: []job.RestoredTable{}}
	err := r.run(ctx)
	h.noteGains(r.targets, r.dryOutcome.Tables)
	return r.dryOutcome, err
}

func (r *restorer) run(ctx context.Context) (err error) {
	if r.policy, err = tenant.Expand(ctx, r.pool, r.policy); err != nil {
		return err
	}
	if r.Into == "" && len(r.Map) == 0 { // the tenant's triggers expect to find its tables
		ctx = postgres.InTenant(ctx, r.policy.TenantOf(r.Rule))
	}
	r.pace.Workers = defaultLanes
	if rule := r.policy.Rule(r.Rule); rule != nil {
		r.pace = rule.Pace
	}
	if r.Run != 0 {
		if r.undone, err = r.book.RuleRun(r.Run, r.Rule).State(ctx); err != nil {
			return err
		}
		if policy.Action(r.undone.Action) == policy.ActionMove {
			return r.moveBack(ctx)
		}
	}
	return r.restoreSegments(ctx)
}

func (r *restorer) restoreSegments(ctx context.Context) (err error) {
	if r.reader, err = search.NewReader(ctx, r.pool, r.policy); err != nil {
		return err
	}
	selection, err := r.reader.Select(ctx, r.Query)
	if err != nil {
		return err
	}
	// A unit is archived no later than the units that it refers to, so restoring goes in the reverse order.
	picks := selection.Picks
	slices.Reverse(picks)
	opening := ledger.RestoreOutcome{RestoreReport: job.RestoreReport{Chosen: selection.Units()}}
	for _, fault := range selection.Skipped {
		opening.Add(leftOutNote("skipped a segment: %s", fault))
	}
	others, err := r.reader.OtherRules(ctx, r.Query)
	if err != nil {
		return err
	}
	opening.Notes = slices.Concat(opening.Notes, others, selection.Notes)
	r.noteLosses(selection, &opening)
	if r.entry != nil && !erase.MayReach(ctx, r.pool, r.policy, r.reader, selection) {
		r.entry.IgnoreErasures()
	}
	if picks, err = r.leaveOutErased(ctx, picks, &opening); err != nil {
		return err
	}
	if picks, err = r.leaveOutOtherTenants(ctx, picks, &opening); err != nil {
		return err
	}
	if picks, err = r.followNames(ctx, picks, &opening); err != nil {
		return err
	}
	if err := r.checkSubscribers(ctx, picks); err != nil {
		return err
	}
	if err := r.findTargets(ctx, picks, &opening); err != nil {
		return err
	}
	if err := r.recordCopies(ctx); err != nil {
		return err
	}
	if err := r.prepareRehearsal(ctx, picks, &opening); err != nil {
		return err
	}
	if err := r.report(ctx, opening); err != nil {
		return err
	}
	if err := r.placeHolds(ctx, picks); err != nil {
		return err
	}
	for {
		r.restored.Store(0)
		r.postponed.Store(0)
		noPartition, err := r.pass(ctx, picks)
		if err != nil || r.postponed.Load() == 0 {
			return cmp.Or(err, partitionFailure(noPartition))
		}
		r.lastPass = r.restored.Load() == 0
	}
}

// pass works through the picks, on several connections unless their order matters. A segment that lacks a partition does
// not stop the others, or timing would decide which of them go back. Its error is in noPartition, at the pick's index.
func (r *restorer) pass(ctx context.Context, picks []*search.Pick) (noPartition []error, _ error) {
	noPartition = make([]error, len(picks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, r.pace.Workers))
	// Of the rows that share a key the latest must come first. Only one transaction can have the
	// triggers off, or create a large object that two segments share. A rehearsal remembers what earlier segments took.
	if r.WithoutTriggers || r.entry == nil || slices.ContainsFunc(picks, func(p *search.Pick) bool { return p.KeyReused || p.Objects != nil }) {
		group.SetLimit(1)
	}
	if slices.ContainsFunc(picks, r.keyless) {
		r.equals = &equals{}
		group.SetLimit(1)
	}
	for i, pick := range picks {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if r.equals != nil {
				r.equals.forgetAllBut(picks[i:])
			}
			err := r.restorePick(ctx, pick)
			if lacksPartition(err) {
				noPartition[i] = err
				return nil
			}
			if fault, ok := errors.AsType[*format.Fault](err); ok && r.SkipDamaged {
				return r.report(ctx, leftOutNote("skipped a segment: %s", fault))
			}
			return err
		})
	}
	return noPartition, group.Wait()
}

// transact runs work in a transaction, and again while it has to give way to the application's locks.
func (r *restorer) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return r.transactUnder(ctx, postgres.Label{}, work)
}

func (r *restorer) transactUnder(ctx context.Context, label postgres.Label, work func(pgx.Tx) error) error {
	begin := label.Write
	if r.rehearsal.writes {
		begin = postgres.WriteAndRollBack
	} else if r.entry == nil {
		begin = postgres.Read
	}
	err := postgres.RetryOnLockTimeout(ctx, func() error {
		return begin(ctx, r.pool, statementTimeout, func(tx pgx.Tx) error {
			// Between statements, a segment's rows are decoded and sorted.
			if _, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '1min'`); err != nil {
				return err
			}
			if _, err := format.PassRawText(ctx, tx); err != nil {
				return err
			}
			return work(tx)
		})
	})
	if postgres.IsLockTimeout(err) {
		return ledger.Unfinished("another session keeps a lock that the restore needs: run again later")
	}
	return err
}

// record adds to the outcome, in the transaction that did the work.
func (r *restorer) record(ctx context.Context, tx pgx.Tx, more ledger.RestoreOutcome, progress *ledger.RestoreProgress) error {
	if r.entry != nil {
		return r.entry.Record(ctx, tx, more, progress)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dryOutcome.Add(more)
	return nil
}

// note is an outcome of one note, which must have no row data.
func note(text string, args ...any) ledger.RestoreOutcome {
	return ledger.RestoreOutcome{RestoreReport: job.RestoreReport{Notes: []string{fmt.Sprintf(text, args...)}}}
}

// leftOutNote is like note, for something that was asked for and stays out. It makes the command fail.
func leftOutNote(text string, args ...any) ledger.RestoreOutcome {
	return ledger.RestoreOutcome{RestoreReport: job.RestoreReport{LeftOut: []string{fmt.Sprintf(text, args...)}}}
}

func (r *restorer) report(ctx context.Context, more ledger.RestoreOutcome) error {
	return r.transact(ctx, func(tx pgx.Tx) error { return r.record(ctx, tx, more, nil) })
}
