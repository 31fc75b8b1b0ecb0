// Package brake stops a rule when many of its units are due for another reason than the passing of time. It only reads.
package brake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// The brake holds above all three: minUnits, one in tableShare of the table's rows, and usualTimes what is usual.
	minUnits   = 1000
	tableShare = 10
	usualTimes = 3
	// Under one in nearShare of the limit, an estimate has to do. It exceeds usualTimes, so all that could raise the limit is measured.
	nearShare = 4
)

// Verdict is what the brake makes of a rule's due units.
type Verdict struct {
	// Why says what is surprising. It is "" if too little is.
	Why string
	// Units counts the surprising units, and Approval is the one that covers them, or nil.
	Units    int64
	Approval *ledger.Approval
	// Against is the memory that the table was compared with, or nil. Limit is the most surprising units that it allows.
	Against *ledger.Remembered
	Limit   int64
	// Memory is to be kept if the rule goes ahead. Fence is then the most units that it may take, or nil.
	Memory ledger.Memory
	Fence  *int64
	// GoesBack marks a run as of a moment before the remembered one. It sees too few rows to leave a memory.
	GoesBack bool

	// founders are the table's rules, if it has no memory yet.
	founders []*plan.Rule
}

// ToKeep is Memory in full. A preview of many rules on one table is spared that work.
func (v Verdict) ToKeep() *ledger.Memory {
	if v.founders != nil {
		v.Memory.Founders = map[string]ledger.Definition{}
	}
	for _, rule := range v.founders {
		v.Memory.Founders[rule.Name] = ownDefinition(rule)
	}
	return &v.Memory
}

// Holds reports whether the rule has to wait for an approval.
func (v Verdict) Holds() bool { return v.Why != "" && v.Approval == nil }

// Advice is Why together with the ways on.
func (v Verdict) Advice(rule string) string {
	return fmt.Sprintf("%s. If that is meant, run ebb approve %s", v.Why, rule)
}

// MayHold reports whether a rule with about this many due units is worth judging.
func MayHold(r *plan.Rule, due int64) bool {
	return !r.NoBrake && (due > minUnits/2 || due > 0 && r.Ages.IsNumber())
}

// Judge compares a rule's due units with what is remembered of its table. The routes are those of its first pass.
// Unless exact is set, a sample decides even near the limit.
func Judge(ctx context.Context, tx pgx.Tx, q *plan.Query, routes []plan.Route, exact bool) (Verdict, error) {
	j := judgement{tx: tx, q: q.OnceRedacted(), routes: routes, exact: exact, definition: definitionOf(q.Rule)}
	hasLedger, err := ledger.HasBrake(ctx, tx)
	if err != nil {
		return Verdict{}, err
	}
	var memories []ledger.Remembered
	if hasLedger {
		if memories, err = ledger.Memories(ctx, tx, q.Table()); err != nil {
			return Verdict{}, err
		}
	}
	j.recall(memories)
	j.GoesBack = j.Against != nil && q.AsOf.Before(j.Against.Memory.AsOf)
	if err := j.findDeciders(ctx); err != nil {
		return Verdict{}, err
	}
	if err := j.weigh(ctx); err != nil {
		return Verdict{}, err
	}
	if err := j.checkAges(ctx); err != nil {
		return Verdict{}, err
	}
	if j.Why != "" && hasLedger {
		approval, err := ledger.ApprovalOf(ctx, tx, q.Name, q.PolicyHash)
		if err != nil {
			return Verdict{}, err
		}
		if approval != nil && j.Units <= approval.Units+approval.Units/10 {
			j.Approval, j.Memory.AgesConfirmed = approval, true
		}
	}
	return j.Verdict, nil
}

// judgement is a verdict in the making.
type judgement struct {
	Verdict
	tx         pgx.Tx
	q          *plan.Query
	routes     []plan.Route
	exact      bool
	definition ledger.Definition
	// changes says how the rule differs from the remembered one.
	changes []string
	// forerunners is set in a rule that has joined others on its table: only the rows that it takes from them can surprise.
	forerunners []*plan.Rule
	// deciders name the tables whose rows can keep units, or could at the last run. A partition goes by its whole table's name.
	deciders []string
}

// armed reports whether the rule can be stopped. A store's rows change as ebb itself has them change, but its periods are typed.
func (j *judgement) armed() bool {
	return j.Against != nil && !j.q.NoBrake && (j.q.Origin == "" || j.shortened())
}

// weigh counts as closely as the limit calls for.
func (j *judgement) weigh(ctx context.Context) error {
	rows, err := rowsBeside(ctx, j.tx, j.q.Rule, j.routes)
	if err != nil {
		return err
	}
	var candidates int64
	for _, route := range j.routes {
		rows, candidates = rows+route.Rows, candidates+route.Candidates
	}
	floor := max(minUnits, rows/tableShare)
	j.Limit = floor
	found := census{due: candidates, estimated: true}
	if candidates > floor/nearShare {
		if found, err = j.count(ctx, false); err != nil {
			return err
		}
	}
	if j.armed() {
		j.Limit = j.limitFor(floor)
		if found.late+found.early > j.Limit/2 {
			if found, err = j.settle(ctx, found); err != nil {
				return err
			}
		}
		if j.Units > j.Limit {
			j.Why = j.explain(rows)
		}
		expected := found.due
		if j.q.FreedMeanwhile() {
			expected = max(expected, candidates)
		}
		j.Fence = new(expected + j.Limit)
	}
	j.remember(found, rows)
	return j.doubtHeld(ctx, found)
}

// doubtHeld leaves out of the memory the held units that would have tripped the brake, so that a release does not approve them.
func (j *judgement) doubtHeld(ctx context.Context, found census) error {
	if !j.armed() || j.Why != "" || found.heldSurprising-j.Against.Memory.Held <= j.Limit {
		return nil
	}
	_, restored, err := j.Against.WorkSince(ctx, j.tx, nil)
	if excess := found.heldSurprising - j.Against.Memory.Held - restored; excess > j.Limit {
		j.Memory.Held, j.Memory.Margin = j.Memory.Held-excess, 0
	}
	return err
}

// settle counts closely, and takes away the units that are accounted for.
func (j *judgement) settle(ctx context.Context, found census) (_ census, err error) {
	if j.exact && (found.estimated || j.q.HasTies()) {
		if found, err = j.count(ctx, true); err != nil {
			return found, err
		}
	}
	found.accounted, err = j.accountedFor(ctx, found)
	j.Units = found.surprising()
	// Rows that came into a queue since the last run are no surprise, so only those that it left can be.
	if last := j.Against; j.isQueue() && j.unchanged() && last.Memory.Definition != nil {
		j.Units = min(j.Units, max(0, last.Memory.Rows-last.Removed))
	}
	return found, err
}

// accountedFor counts the units that were old at the last run and that ebb knows why it finds due now.
func (j *judgement) accountedFor(ctx context.Context, found census) (units int64, err error) {
	last := j.Against
	if !last.Completed {
		units += max(0, last.Memory.Due+last.Memory.Margin-last.Removed)
	}
	inForce := j.q.HoldNames()
	if last.Memory.Holds == nil || slices.ContainsFunc(last.Memory.Holds, func(name string) bool { return !slices.Contains(inForce, name) }) {
		units += max(0, last.Memory.Held+min(last.Memory.Held, last.Memory.Margin)-found.held)
	}
	if j.q.KeepLast != nil { // each new row has pushed out one
		err := j.q.EveryPart(ctx, j.tx, 1, func(scope plan.Scope) error {
			var added int64
			err := j.tx.QueryRow(ctx, "SELECT count(*) FROM "+j.q.OwnedIn(scope)+" AND "+j.q.YoungAt(last.Memory.AsOf), postgres.Once).Scan(&added)
			units += added
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	// What other rules removed has passed their brakes, and each such row may have kept one unit.
	tables, err := j.decidersInFull(ctx)
	if err != nil {
		return 0, err
	}
	removed, restored, err := last.WorkSince(ctx, j.tx, tables)
	return units + removed + max(0, restored-max(0, found.held-last.Memory.Held)), err
}

// isQueue reports whether rows are due as soon as their own values say so.
func (j *judgement) isQueue() bool {
	return j.q.Keep.Period.IsZero() && j.q.Keep.PerRow == nil && len(j.q.Sources()) == 0
}

func (j *judgement) explain(rows int64) string {
	why := fmt.Sprintf("%s of %s, %.0f%% of its rows, are due for another reason than the passing of time",
		human.Counted(j.Units, "unit"), j.q.Table(), min(100, 100*float64(j.Units)/float64(max(1, rows))))
	if len(j.changes) > 0 {
		return why + ": " + strings.Join(j.changes, ", and ")
	}
	cause := "ages or other values were changed, or old rows were added"
	if len(j.deciders) > 0 {
		cause = "rows of " + strings.Join(j.deciders, " or ") + " that kept them have gone, or " + cause
	}
	if j.Against.Memory.Definition == nil {
		return fmt.Sprintf("%s: since run %d, the rule has changed, or %s", why, j.Against.Run, cause)
	}
	return fmt.Sprintf("%s: the rule is as it was in run %d, so %s", why, j.Against.Run, cause)
}
