// Package tableswitch removes a large backlog by copying the survivors to twins of a rule's
// tables and swapping the twins in, while the application keeps writing.
package tableswitch

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

// Phase is one phase of a switch. Each can be repeated after a crash at any instant.
type Phase string

// The phases, in order. A repair goes back to PhaseCopy, and a switch that gives up goes straight to PhaseDrop.
const (
	PhasePrepare Phase = "prepare"
	PhaseCopy    Phase = "copy"
	PhaseWait    Phase = "wait"
	PhaseCompare Phase = "compare"
	PhaseSwap    Phase = "swap"
	PhaseDrop    Phase = "drop"
	// Done follows the last phase.
	Done Phase = ""
)

// state is how far a switch has come, as the ledger keeps it.
type state struct {
	Phase  Phase `json:"Step"` // the key that released ledgers have
	Tables []catalog.Relation
	// Signature stands for the tables' definitions and their mirrors.
	Signature string
	// Sweep and Cursor are the copy's place.
	Sweep  int
	Cursor point.Point
	Rounds int
	// Holds are those that the comparison honoured.
	Holds []ledger.HoldCondition
	// Original counts each table's rows when the mirror started. Those that never reach the twin go.
	Original []int64
	// Validate is what remains to be done after the swap.
	Validate []validation
}

type validation struct{ SQL string }

// abandoned is the reason why a switch gives way to batches.
type abandoned string

func (a abandoned) Error() string { return string(a) }

func orAbandon(err error, why string) error {
	if err != nil {
		return err
	}
	return abandoned(why)
}

type switcher struct {
	*purge.Worker
	state     state
	members   []*member
	referrers []referrer
	// definition is as checkUnchanged last read it.
	definition *replace.Definition
	// unseen means that rows may have been copied since the last wait for snapshots.
	unseen bool
}

// Take takes one phase of the rule's switch, and returns the next. If an earlier attempt has
// taken that phase already, it only returns the next.
func Take(ctx context.Context, w *purge.Worker, phase Phase) (Phase, error) {
	s, err := resume(ctx, w)
	if err != nil {
		return phase, err
	}
	if s.state.Tables == nil && phase != PhasePrepare {
		s.state.Phase = PhaseDrop
	}
	if s.state.Phase != phase {
		return s.state.Phase, nil
	}
	if phase == PhaseDrop {
		return Done, s.drop(ctx)
	}
	if err = s.take(ctx); givesUp(ctx, err) {
		err = s.abandon(ctx, err)
	}
	return s.state.Phase, err
}

// resume finds where the lane's switch stands.
func resume(ctx context.Context, w *purge.Worker) (*switcher, error) {
	s := &switcher{Worker: w, state: state{Phase: PhasePrepare}}
	undos, err := ledger.OwnUndos[state](ctx, w.Lane.RuleRun, ledger.UndoSwitch)
	if len(undos) > 0 {
		s.state = undos[0].Detail
	}
	return s, err
}

// givesUp reports whether batches could do what the switch failed at.
func givesUp(ctx context.Context, err error) bool {
	_, isAbandoned := errors.AsType[abandoned](err)
	_, differs := errors.AsType[replace.Differs](err)
	return ctx.Err() == nil && (isAbandoned || differs || errors.Is(err, purge.ErrTooLarge) || postgres.Code(err) != "" && !postgres.IsTransient(err))
}

func (s *switcher) take(ctx context.Context) error {
	if s.state.Phase == PhasePrepare {
		return s.prepare(ctx)
	}
	if err := s.Read(ctx, func(tx pgx.Tx) error { return s.checkUnchanged(ctx, tx) }); err != nil {
		return err
	}
	switch s.state.Phase {
	case PhaseCopy:
		return s.copySurvivors(ctx)
	case PhaseWait:
		return s.wait(ctx)
	case PhaseCompare:
		return s.compare(ctx)
	}
	return s.swap(ctx)
}

// prepare builds the twins and starts the mirror, all in one transaction.
func (s *switcher) prepare(ctx context.Context) error {
	next, try := state{Phase: PhaseCopy}, 0
	for _, table := range s.Rule.Tables {
		next.Tables = append(next.Tables, table.Relation)
	}
	err := s.RetryOnLockTimeout(ctx, func() error {
		try++
		return postgres.Write(ctx, s.Pool, purge.BatchTimeout, func(tx pgx.Tx) (err error) {
			if next.Signature, err = s.build(ctx, tx, try); err != nil {
				return err
			}
			if _, err := s.Lane.Record(ctx, tx, ledger.Counts{}); err != nil {
				return err
			}
			return s.save(ctx, tx, next, "")
		})
	})
	if err == nil {
		s.state = next
	}
	return err
}

func (s *switcher) build(ctx context.Context, tx pgx.Tx, try int) (signature string, err error) {
	if err := s.findMembers(ctx, tx); err != nil {
		return "", err
	}
	if err := s.lock(ctx, tx, "SHARE UPDATE EXCLUSIVE", try); err != nil {
		return "", err
	}
	if err := s.Rule.Fingerprint.Check(ctx, tx); err != nil {
		return "", err
	}
	if _, err := s.sign(ctx, tx); err != nil {
		return "", err
	}
	err = replace.Run(ctx, tx, s.definition.Preparation()...)
	for i := 0; err == nil && i < len(s.members); i++ {
		err = s.members[i].createTables(ctx, tx)
	}
	if err == nil {
		err = s.lock(ctx, tx, "SHARE ROW EXCLUSIVE", try)
	}
	for i := 0; err == nil && i < len(s.members); i++ {
		err = s.members[i].createMirror(ctx, tx)
	}
	for i := 0; err == nil && i < len(s.referrers); i++ {
		err = s.referrers[i].watch(ctx, tx)
	}
	if err != nil {
		return "", err
	}
	return s.sign(ctx, tx)
}

// sign reads the tables' definitions, and ends the switch if it is not safe.
func (s *switcher) sign(ctx context.Context, tx pgx.Tx) (signature string, err error) {
	if why, err := whyUnsafe(ctx, tx, s.Rule.Under(nil), s.Lane.Run); err != nil || why != "" {
		return "", orAbandon(err, why)
	}
	if err := s.findMembers(ctx, tx); err != nil {
		return "", err
	}
	if s.definition, err = replacementOf(s.Rule, s.Lane.Run).Read(ctx, tx); err != nil {
		return "", err
	}
	return s.definition.Signature(), nil
}

func (s *switcher) findMembers(ctx context.Context, tx pgx.Tx) (err error) {
	// Where every row stays, no reference can matter.
	if s.members, err = membersOf(ctx, tx, s.Rule, s.Lane.Run); err == nil && !s.Rule.Keep.Forever {
		s.referrers = referrersOf(s.Rule, s.members)
	}
	return err
}

func (s *switcher) checkUnchanged(ctx context.Context, tx pgx.Tx) error {
	signature, err := s.sign(ctx, tx)
	if err == nil && signature != s.state.Signature {
		return abandoned("a table's definition changed")
	}
	return err
}

func (s *switcher) undo(detail state) ledger.Undo[state] {
	return ledger.Undo[state]{Kind: ledger.UndoSwitch, Relation: detail.Tables[0].OID, Run: s.Lane.Run, Rule: s.Lane.Rule, Detail: detail}
}

// save stores a state and shows its phase, in a transaction that has passed the fence.
func (s *switcher) save(ctx context.Context, tx pgx.Tx, next state, detail string) error {
	if saved, err := s.undo(next).Save(ctx, tx); err != nil || !saved {
		return orAbandon(err, "another rule is switching the table")
	}
	return s.Lane.SetPhase(ctx, tx, "switch: "+string(next.Phase)+detail)
}

func (s *switcher) goTo(ctx context.Context, phase Phase) error {
	s.state.Phase = phase
	return s.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error { return s.save(ctx, tx, s.state, "") })
}

func (s *switcher) abandon(ctx context.Context, why error) error {
	if err := s.Lane.Note(ctx, "gave up the switch and used batches: "+why.Error()); err != nil {
		return err
	}
	if s.state.Tables == nil {
		s.state.Phase = PhaseDrop
		return nil
	}
	return s.goTo(ctx, PhaseDrop)
}

func (s *switcher) drop(ctx context.Context) error {
	if s.state.Tables != nil {
		if err := s.RetryOnLockTimeout(ctx, func() error { return dismantle(ctx, s.Pool, s.Lane.Ledger(), s.undo(s.state)) }); err != nil {
			return err
		}
	}
	return s.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) error {
		return errors.Join(s.Lane.EndSwitch(ctx, tx, false), s.Lane.SetPhase(ctx, tx, ""))
	})
}
