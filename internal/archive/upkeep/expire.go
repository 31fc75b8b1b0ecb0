package upkeep

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

var expiryKind = ledger.Kind{Name: "expiry", Job: "Expiry", Counts: "expired rows"}

// Terms says which segments expire.
type Terms struct {
	// AsOf is the moment from which periods count back.
	AsOf time.Time
	// Rules are those of the run. The policy's other archive rules keep their segments.
	Rules []string
	// Keep, if it is set, takes the place of every other period, and only the segments of Rules expire.
	Keep *policy.Period
	// Confirm says that Keep is the policy's period, and that later runs may go by it too.
	Confirm bool
	DryRun  bool
	Caller  attempt.Caller
	// Needed may be nil.
	Needed Needed
}

// Needed picks those of the due segments that must stay for now, and says why.
type Needed func(ctx context.Context, reader *search.Reader, due []*search.Segment) (needed []*search.Segment, why string, err error)

// dueSegment is a segment that is past its period and its grace.
type dueSegment struct {
	*search.Segment
	keep policy.Period
}

// expiring is one application of some terms.
type expiring struct {
	*Keeper
	Terms
	result Expiry
	// now is the database's clock, or the later moment of a plan.
	now time.Time
	// outdated means that a plan has found a ledger of an earlier release, which it must not upgrade.
	outdated bool
	// due has the segments that are still to be decided.
	due []dueSegment
	// batch joins the discards in one receipt.
	batch string
	// given has the periods that policies have given each rule.
	given map[string][]ledger.GivenPeriod
}

// Expire removes the sealed segments whose newest age is past their period, unless their grace or a
// hold keeps them. It removes only files that the ledger lists. If any are due, it is a run that can be steered.
func (r *Keeper) Expire(ctx context.Context, terms Terms) (Expiry, error) {
	e := &expiring{Keeper: r, Terms: terms, batch: rand.Text(), result: Expiry{DryRun: terms.DryRun, Held: map[string]int{}, Doubted: map[string]int{}, Longer: map[string]int{}}}
	err := e.run(ctx)
	for _, expired := range e.result.Rules {
		// Also after a stop, since the index has the bounds of what is gone.
		if !terms.DryRun {
			err = cmp.Or(err, r.refreshIndex(ctx, expired.Rule))
		}
	}
	return e.result, err
}

func (e *expiring) run(ctx context.Context) error {
	version, err := dbschema.Ledger.Version(ctx, e.pool)
	if err != nil {
		return err
	}
	e.outdated = version < dbschema.Ledger.Latest()
	if err := e.pool.QueryRow(ctx, `SELECT greatest(now(), $1)`, e.AsOf).Scan(&e.now); err != nil {
		return err
	}
	due, err := e.findDue(ctx)
	if err != nil {
		return err
	}
	copies, err := e.findDueCopies(ctx)
	if due = append(due, copies...); err != nil || len(due) == 0 {
		return err
	}
	if due, err = e.withoutNeeded(ctx, due); err != nil || len(due) == 0 {
		return err
	}
	// A unit's earlier form is decided first, since its later forms stay for as long as it does.
	slices.SortStableFunc(due, func(a, b dueSegment) int { return a.ReadAt.Compare(b.ReadAt) })
	e.due = due
	if e.DryRun {
		return e.removeDue(ctx, nil)
	}
	return attempt.Job{Caller: e.Caller, Kind: expiryKind, Pool: e.pool, Policy: e.policy, Leaves: e.firstFault}.Do(ctx, e.removeDue)
}

func (e *expiring) withoutNeeded(ctx context.Context, due []dueSegment) ([]dueSegment, error) {
	if e.Needed == nil || e.outdated {
		return due, nil
	}
	var segments []*search.Segment
	for _, s := range due {
		segments = append(segments, s.Segment)
	}
	needed, why, err := e.Needed(ctx, e.Reader, segments)
	due = slices.DeleteFunc(due, func(s dueSegment) bool { return slices.Contains(needed, s.Segment) })
	if e.result.Needed = len(segments) - len(due); e.result.Needed > 0 {
		e.result.NeededBecause = why
	}
	return due, err
}

func (e *expiring) firstFault() string {
	if len(e.result.Faults) == 0 {
		return ""
	}
	return e.result.Faults[0].Error()
}

// removeDue takes the due segments one at a time, so that no file goes after a pause but those of the segment in hand. A dry run has no attempt.
func (e *expiring) removeDue(ctx context.Context, at *attempt.Attempt) error {
	holds, err := ReadHolds(ctx, e.Reader, e.pool, e.policy, e.now)
	if err != nil {
		return err
	}
	staying, err := e.segmentsIfAnyRestored(ctx)
	if err != nil {
		return err
	}
	for ; len(e.due) > 0; e.due = e.due[1:] {
		s := e.due[0]
		goes, err := e.decide(ctx, at, s, holds, staying)
		if err = e.noteFault(s.Entry.Files[0], err); err != nil {
			return err
		}
		if !goes {
			continue
		}
		e.result.count(s)
		staying = slices.DeleteFunc(staying, func(other *search.Segment) bool { return other.Segment == s.Entry.Name })
		if err := e.clear(ctx, *s.Entry); err != nil {
			return err
		}
	}
	return nil
}

// periodOf returns the shortest period that a segment can have, or nil for one that stays. Recorded is the period that it was written with.
func (e *expiring) periodOf(name, recorded string) *policy.Period {
	rule, named := e.policy.Rule(name), e.isNamed(name)
	switch {
	case e.Keep != nil && named:
		return e.Keep
	case e.Keep != nil:
		return nil
	case e.inPolicy(name) && (named || rule.Keep.Forever): // no run has a rule that keeps its rows forever
		return e.policy.Archive.KeepOf(rule)
	case e.inPolicy(name):
		return nil
	}
	return parseKeep(recorded)
}

// isNamed lets a template's name stand for all its tenants, also those that have gone.
func (e *expiring) isNamed(name string) bool {
	rule := e.policy.Rule(name)
	return slices.Contains(e.Rules, name) || rule != nil && slices.Contains(e.Rules, rule.Template)
}

func (e *expiring) isPast(newest time.Time, keep *policy.Period) bool {
	return keep != nil && newest.Before(keep.Before(e.AsOf))
}

func (e *expiring) inPolicy(rule string) bool { return e.Reader.HasRule(rule) }

// candidates lists the segments that may be due, by the ledger alone.
func (e *expiring) candidates(ctx context.Context) ([]ledger.Sealed, error) {
	sealed, err := e.book.Inventory.SealedSegments(ctx)
	sealed = slices.DeleteFunc(sealed, func(s ledger.Sealed) bool { return format.IsUndoCopy(s.Files) })
	if err == nil {
		err = e.notePeriods(ctx, sealed)
	}
	return slices.DeleteFunc(sealed, func(s ledger.Sealed) bool {
		if !e.Reader.Expects(s.Segment) {
			return true
		}
		if s.Keep == nil && e.Keep == nil && !e.inPolicy(s.Rule) {
			return false
		}
		return !e.isPast(s.Newest, e.periodOf(s.Rule, *cmp.Or(s.Keep, new(string))))
	}), err
}

func (e *expiring) findDue(ctx context.Context) (due []dueSegment, err error) {
	candidates, err := e.candidates(ctx)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	if !e.outdated {
		if err := e.Reader.CheckOwner(ctx); err != nil {
			return nil, err
		}
	}
	for _, s := range candidates {
		m, err := e.Reader.ManifestOf(ctx, s.Segment)
		if err == nil && s.Keep == nil && !e.DryRun && !e.inPolicy(s.Rule) {
			err = e.book.Inventory.NoteKeep(ctx, s.Name, m.Keep)
		}
		if err != nil {
			if err := e.noteFault(s.Files[0], err); err != nil {
				return nil, err
			}
			continue
		}
		written := m.WrittenAt
		if written.IsZero() {
			written = m.ReadAt
		}
		shortest := e.periodOf(s.Rule, m.Keep)
		keep, err := e.longestPeriod(ctx, m, shortest)
		switch {
		case err != nil:
			return nil, err
		case !e.isPast(m.Newest, shortest):
		case !e.isPast(m.Newest, keep):
			e.result.Longer[e.writtenName(s.Rule)]++
		case written.After(e.policy.Archive.GracePeriod().Before(e.now)):
			e.result.InGrace++
		default:
			due = append(due, dueSegment{&search.Segment{Manifest: m, Entry: &s.Segment}, *keep})
		}
	}
	return due, nil
}

// writtenName names a tenant's rule by its template.
func (e *expiring) writtenName(name string) string {
	if rule := e.policy.Rule(name); rule != nil {
		return cmp.Or(rule.Template, name)
	}
	return name
}

// noteFault keeps what is wrong with one segment from stopping the others.
func (e *expiring) noteFault(key string, err error) error {
	if errors.Is(err, storage.ErrCold) {
		e.result.Cold = append(e.result.Cold, err.Error())
		return nil
	}
	if fault, ok := errors.AsType[*format.Fault](format.OrMissing(key, err)); ok {
		e.result.Faults = append(e.result.Faults, fault)
		return nil
	}
	return err
}

// segmentsIfAnyRestored reads every manifest, but only if a restore may have put a unit into two segments.
func (e *expiring) segmentsIfAnyRestored(ctx context.Context) ([]*search.Segment, error) {
	restored, err := e.book.RestoreBook.MayHaveRestored(ctx)
	if err != nil || !restored || e.outdated {
		return nil, err
	}
	found, err := e.Reader.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return found.Segments, nil
}

// decide discards a due segment in the ledger, unless something still needs it.
func (e *expiring) decide(ctx context.Context, at *attempt.Attempt, s dueSegment, holds Holds, staying []*search.Segment) (goes bool, err error) {
	var checked []int64
	for _, h := range holds.all {
		checked = append(checked, h.ID)
		matches, err := holds.matches(ctx, h, s.Manifest)
		why, doubted := errors.AsType[doubt](err)
		switch {
		case doubted:
			e.result.Doubted[h.Name+" cannot be evaluated on them ("+string(why)+")"]++
			return false, nil
		case err != nil:
			return false, err
		case matches:
			e.result.Held[h.Name]++
			return false, nil
		}
	}
	needed, err := e.Reader.HidesStale(ctx, s.Segment, staying, time.Time{})
	if needed {
		e.result.Waiting++
	}
	if needed || err != nil {
		return false, err
	}
	if e.DryRun {
		return true, nil
	}
	fence, err := at.Batch(ctx)
	if err != nil {
		return false, err
	}
	var rows int64
	for _, table := range s.Tables {
		rows += table.Rows
	}
	newHold, err := e.book.Inventory.DiscardUnlessHeld(ctx, *s.Entry, checked, e.eventOf(s), func(tx pgx.Tx) error { return fence(tx, rows, rows) })
	if errors.Is(err, ledger.ErrSegmentMoved) {
		return false, nil // another run was faster
	}
	if errors.Is(err, ledger.ErrBeingRestored) {
		e.result.Restoring++
		return false, nil
	}
	if newHold != "" {
		e.result.Doubted[newHold+" was placed meanwhile"]++
	}
	return newHold == "" && err == nil, err
}

// eventOf is a segment's part in the receipt. Only the first part carries the policy's text, which may be long.
func (e *expiring) eventOf(s dueSegment) ledger.Event {
	record := receipt.RecordOf(s.Manifest)
	record.Keep, record.Cutoff = s.keep.String(), s.keep.Before(e.AsOf)
	if s.Undo {
		record.Cutoff = s.keep.Before(e.now)
	}
	cause := ledger.Cause{By: e.Caller.StartedBy, Archive: e.policy.Archive.URL, TaskQueue: e.Caller.TaskQueue, PolicyHash: e.policy.Hash}
	if e.result.Segments == 0 {
		cause.PolicyText = e.policy.TextWithoutSecrets()
	}
	return ledger.Event{ID: ledger.RemovalID(s.Entry.Name), Batch: e.batch, Kind: ledger.EventExpiry, Cause: cause, Detail: ledger.EventDetail{Removed: &record}}
}

// clear removes a discarded segment's files. The ledger keeps the segment until they are gone, so later runs try again.
func (e *expiring) clear(ctx context.Context, segment ledger.Segment) error {
	if e.DryRun {
		return nil
	}
	// A standby that lacks the discard must find itself behind.
	if err := e.Writer.MarkOwned(ctx); err != nil {
		return err
	}
	err := e.Writer.Clear(ctx, segment)
	if errors.Is(err, storage.ErrStillThere) {
		e.result.StillThere = append(e.result.StillThere, err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	return e.book.Inventory.ForgetSegments(ctx, segment.Name)
}
