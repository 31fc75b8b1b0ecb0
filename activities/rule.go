package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/ops/reshapes"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Pass is one scan of a rule's table. Number 0 means that none is left.
type Pass struct {
	Number int `json:"pass"`
	// Lanes is how many connections have work in it.
	Lanes int `json:"lanes"`
	// Switches asks for a table switch first, after which the rule is opened again.
	Switches bool `json:"switches,omitempty"`
	// After the last pass, DropsEmpty and Maintains say which steps remain.
	DropsEmpty bool `json:"drops_empty,omitempty"`
	Maintains  bool `json:"maintains,omitempty"`
}

// Open takes a rule's lease, settles what an abandoned run left of it, and returns its present pass.
func (a *Activities) Open(ctx context.Context, rule Rule) (pass Pass, err error) {
	err = a.onRule(ctx, rule, func(ctx context.Context, t task) (err error) {
		if err := a.checkAfter(ctx, t); err != nil {
			return err
		}
		if err := t.run.Acquire(ctx); err != nil {
			return err
		}
		if err := postgres.RetryOnLockTimeout(ctx, func() error { return a.tidy(ctx, rule.Name) }); err != nil {
			return err
		}
		if err := a.passes(t).Unhide(ctx); err != nil {
			return err
		}
		if err := t.plan.Fingerprint.Check(ctx, a.pool); err != nil {
			return err
		}
		if t.plan.Copies() {
			if err := a.openArchive(ctx, t); err != nil {
				return err
			}
		}
		if err := a.markParents(ctx, t); err != nil {
			return err
		}
		routes, err := a.passes(t).Check(ctx)
		if err != nil {
			return err
		}
		a.weigh(ctx, t, routes)
		pass.Switches, err = a.wantsSwitch(ctx, t)
		if pass.Switches || err != nil {
			return err
		}
		if err := a.passes(t).First(ctx, routes); err != nil {
			return err
		}
		if t.plan.Asks() {
			return a.ask(ctx, t)
		}
		pass, err = presentPass(ctx, t)
		return err
	})
	return pass, err
}

// markParents keeps a rule from cutting off rows that a waiting request is to erase.
func (a *Activities) markParents(ctx context.Context, t task) error {
	p, _, err := a.policyOf(ledger.Run{PolicyHash: t.policy.Hash})
	if err != nil {
		return err
	}
	return erase.Intake{Pool: a.pool, Policy: p}.MarkParents(ctx, t.plan)
}

// ask is all the work of an erase rule. The erasures follow the run's rules.
func (a *Activities) ask(ctx context.Context, t task) error {
	lane, err := t.run.Enter(ctx, 1)
	if err != nil {
		return err
	}
	p, _, err := a.policyOf(ledger.Run{PolicyHash: t.policy.Hash})
	if err != nil {
		return err
	}
	return erase.AskFor(ctx, a.pool, p, t.plan, lane)
}

// tidy undoes the changes to tables that stopped rules left half done: one rule's, or all if rule is "".
func (a *Activities) tidy(ctx context.Context, rule string) error {
	return errors.Join(purge.Tidy(ctx, a.pool, a.ledger, rule), reshapes.Tidy(ctx, a.pool, a.ledger, rule))
}

func (a *Activities) checkAfter(ctx context.Context, t task) error {
	if len(t.plan.After) == 0 {
		return nil
	}
	earlier, err := a.ledger.FirstIncomplete(ctx, t.run.Run, t.plan.After)
	if earlier != "" {
		return ledger.Unfinished(fmt.Sprintf("it comes after rule %q, which did not complete", earlier))
	}
	return err
}

func (a *Activities) passes(t task) purge.Passes {
	return purge.Passes{Pool: a.pool, Rule: t.plan, Run: t.run}
}

func presentPass(ctx context.Context, t task) (Pass, error) {
	state, err := t.run.State(ctx)
	if err != nil {
		return Pass{}, err
	}
	layout, err := t.run.Layout(ctx)
	return Pass{Number: state.Pass, Lanes: min(layout.Lanes, t.plan.Pace.Workers)}, err
}

// Review follows a finished pass with another if rows were busy or have come free.
func (a *Activities) Review(ctx context.Context, rule Rule, finished Pass) (next Pass, err error) {
	err = a.onRule(ctx, rule, func(ctx context.Context, t task) error {
		again, err := a.passes(t).Next(ctx, finished.Number)
		if !again || err != nil {
			next = Pass{DropsEmpty: t.plan.DropPartitions, Maintains: t.plan.Maintain != policy.Maintain{}}
			return err
		}
		next, err = presentPass(ctx, t)
		return err
	})
	return next, err
}

// tidyLockWait is how long a rule that has ended tries for the locks to undo its work.
const tidyLockWait = 10 * time.Second

// Closing ends one rule. With no status, the rule is judged by what it kept.
type Closing struct {
	Rule
	Status job.Status `json:"status,omitempty"`
	Reason string     `json:"reason,omitempty"`
}

// Close ends a rule, frees its lease, undoes what it left half done, and reports on it.
func (a *Activities) Close(ctx context.Context, closing Closing) (report job.RuleReport, err error) {
	return perform(ctx, func(ctx context.Context) (report job.RuleReport, err error) {
		run, err := a.findRun(ctx, closing.Run)
		if err != nil {
			return report, err
		}
		rule := a.ledger.RuleRun(run.ID, closing.Name)
		state, err := rule.State(ctx)
		if err != nil {
			return report, err
		}
		if closing.Status == "" {
			closing.Status, closing.Reason = purge.Outcome(state.Kept)
		}
		if err := a.excuseIfGone(ctx, rule, state, &closing); err != nil {
			return report, err
		}
		if err := rule.Close(ctx, closing.Status, closing.Reason); err != nil {
			return report, err
		}
		if left := postgres.RetryOnLockTimeoutFor(ctx, tidyLockWait, func() error { return a.tidy(ctx, "") }); left != nil {
			if err := rule.Note(ctx, "left for the next run: "+message(left)); err != nil {
				return report, err
			}
		}
		noteSavings(ctx, rule, state)
		state, err = rule.State(ctx)
		return state.RuleReport, err
	})
}
