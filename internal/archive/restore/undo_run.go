package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/suggest"
	"github.com/ebb/ebb/job"
)

// Undo is the undoing of a run: one restore for each of its rules that kept what it took.
type Undo struct {
	Run    int64      `json:"run"`
	Status job.Status `json:"status"`
	// Whole means that all is back.
	Whole  bool         `json:"whole"`
	DryRun bool         `json:"dry_run,omitempty"`
	Rules  []UndoneRule `json:"rules"`
}

// UndoneRule is what became of one rule's work.
type UndoneRule struct {
	Action string `json:"action"`
	ledger.RestoreOutcome

	// request is nil if nothing can come back.
	request *Request
}

// PlanUndo lists the rules that changed anything in the request's run, or those of them that the request names.
// A mistake in the request is a *policy.Error.
func PlanUndo(ctx context.Context, book *ledger.Ledger, request Request) (*Undo, error) {
	refuse := policy.Position{}.Errorf
	run, err := book.Summary(ctx, request.Run)
	switch {
	case errors.Is(err, ledger.ErrNoRun):
		return nil, refuse("the ledger has no run %d: ebb runs lists them", request.Run)
	case err != nil:
		return nil, err
	case run.Kind != ledger.KindRules:
		return nil, refuse("run %d (%s) applied no rule, and cannot be undone", request.Run, run.Job)
	case run.EndedAt == nil:
		return nil, refuse("run %d has not ended: stop it with ebb cancel, and then undo it", request.Run)
	}
	states, err := book.StatesLastFirst(ctx, request.Run)
	if err != nil {
		return nil, err
	}
	segments, err := book.Inventory.SegmentsOfRun(ctx, request.Run)
	if err != nil {
		return nil, err
	}
	u, found := &Undo{Run: request.Run, Rules: []UndoneRule{}}, request.Rule == ""
	var names []string
	for _, state := range states {
		names = append(names, state.Rule)
		if request.Rule != "" && request.Rule != state.Rule && request.Rule != state.Template {
			continue
		}
		found = true
		if state.Progress().Rows == 0 {
			continue
		}
		if policy.Action(state.Action) == policy.ActionMove && (request.Into != "" || len(request.Map) > 0) {
			return nil, refuse("--into and --map are for rows in the archive, and rule %s moved its rows: leave them out", state.Rule)
		}
		own := request
		own.Rule, own.RunBegan = state.Rule, run.StartedAt.UTC()
		u.Rules = append(u.Rules, undoneRule(state, own, slices.ContainsFunc(segments, func(s ledger.Segment) bool { return s.Rule == state.Rule })))
	}
	if !found {
		return nil, refuse("run %d had no rule %q%s", request.Run, request.Rule, cmp.Or(suggest.Hint(request.Rule, names), fmt.Sprintf(": ebb runs %d shows its rules", request.Run)))
	}
	return u, nil
}

// undoneRule begins a rule's outcome with what no undo can bring back.
func undoneRule(state ledger.RuleState, request Request, hasSegments bool) UndoneRule {
	rule := UndoneRule{Action: state.Action}
	rule.RestoreReport = job.RestoreReport{Status: job.StatusCompleted, Rule: state.Rule, Undoes: request.Run, Tables: []job.RestoredTable{}}
	switch action, rows := policy.Action(state.Action), state.Progress().Rows; {
	case action == policy.ActionRedact:
		rule.Add(leftOutNote("redacted rows, whose former values are nowhere: %d", rows))
	case action == policy.ActionErase:
		rule.Add(leftOutNote("people whose erasure it asked for, which cannot be undone: %d", rows))
	case action == policy.ActionDelete && !hasSegments:
		rule.Add(leftOutNote("deleted rows of which there is no copy, because the rule had no undo, or the copy has expired or been erased: %d", rows))
	default:
		rule.request = &request
	}
	if state.Unlinked > 0 {
		rule.Add(leftOutNote("unlinked rows, which do not get their references back: %d", state.Unlinked))
	}
	if t := state.Tombstones; t != nil && t.Written > 0 {
		rule.Add(note("tombstones that stay in %s: %d", t.Table, t.Written))
	}
	return rule
}

// HasWork reports whether anything can come back.
func (u *Undo) HasWork() bool {
	return slices.ContainsFunc(u.Rules, func(rule UndoneRule) bool { return rule.request != nil })
}

// Perform has restore put back each rule's rows. One rule's failure does not stop the others.
func (u *Undo) Perform(ctx context.Context, restore func(Request) (ledger.RestoreOutcome, error)) {
	// Rules that ran side by side may have taken rows that refer to each other. So a rule with conflicts
	// is tried again if another has put rows back since.
	var total int64
	seen := map[int]int64{}
	for again := true; again; {
		again = false
		for i := range u.Rules {
			rule := &u.Rules[i]
			if last, tried := seen[i]; rule.request == nil || tried && (u.DryRun || rule.Conflicts == 0 || last == total) {
				continue
			}
			if ctx.Err() != nil || slices.ContainsFunc(u.Rules, func(other UndoneRule) bool { return other.Status == job.StatusCancelled }) {
				rule.Status, rule.Reason = job.StatusCancelled, "it was interrupted: the same command puts back the rest"
				continue
			}
			outcome, err := restore(*rule.request)
			if err != nil {
				outcome.Status, outcome.Reason = job.StatusFailed, err.Error()
				if ctx.Err() != nil {
					outcome.Status = job.StatusCancelled
				}
			}
			rule.take(outcome)
			total += outcome.Restored
			seen[i], again = total, true
		}
	}
	u.sumUp()
}

// take adds the outcome of one try. A later try counts as present what the earlier ones restored, and meets their conflicts
// again, so neither is counted twice.
func (rule *UndoneRule) take(outcome ledger.RestoreOutcome) {
	rule.Present, rule.Conflicts, rule.Examples = -min(rule.Restored, outcome.Present), 0, nil
	rule.Status, rule.Reason = outcome.Status, outcome.Reason
	rule.Add(outcome)
	if rule.Hold != "" && outcome.Hold != "" {
		rule.Add(note("hold %s keeps those of the rows that came back at a later try", outcome.Hold))
	}
	rule.Hold = cmp.Or(rule.Hold, outcome.Hold)
}

func (u *Undo) sumUp() {
	u.Status = job.StatusCompleted
	for _, status := range []job.Status{job.StatusUnfinished, job.StatusCancelled, job.StatusFailed} {
		if slices.ContainsFunc(u.Rules, func(rule UndoneRule) bool { return rule.Status == status }) {
			u.Status = status
		}
	}
	u.Whole = !slices.ContainsFunc(u.Rules, func(rule UndoneRule) bool { return !rule.Whole() })
}
