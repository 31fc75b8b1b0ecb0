// Package approvals lets the next run through where the brake holds.
package approvals

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/ops/planning"
)

// Granted is the approvals that one request has recorded.
type Granted struct {
	Approvals []ledger.Approval `json:"approvals"`
}

// RulesNamed picks some of the planned rules. A template's name stands for all its tenants.
func RulesNamed(p planning.Planned, names []string) (named []*plan.Rule, err error) {
	for _, name := range names {
		if broken := p.Broken[name]; broken != nil {
			return nil, broken
		}
		if !slices.ContainsFunc(p.Rules, func(r *plan.Rule) bool { return r.Name == name || r.Template == name }) {
			_, err := p.Policy.Select([]string{name})
			return nil, cmp.Or(err, ops.Refusef("rule %q can run nowhere: ebb status says why", name))
		}
	}
	for _, r := range p.Rules {
		if slices.Contains(names, r.Name) || r.Template != "" && slices.Contains(names, r.Template) {
			named = append(named, r)
		}
	}
	return named, nil
}

// Grant records an approval for each planned rule that has surprising units now, and for no other, so that none covers a later slip.
func Grant(ctx context.Context, pool *pgxpool.Pool, p planning.Planned, taskQueue, by string, say func(string)) (Granted, error) {
	granted, book := Granted{Approvals: []ledger.Approval{}}, ledger.New(pool)
	if err := book.CheckCurrent(ctx, taskQueue, p.Policy); err != nil {
		return Granted{}, err
	}
	for _, rule := range p.Rules {
		if !rule.IsCountable() {
			say(fmt.Sprintf("warning: rule %s gets no approval: %v", rule.Name, rule.Check()))
			continue
		}
		verdict, err := survey.BrakeOf(rule.In(ctx), pool, rule, true)
		if err != nil {
			return Granted{}, fmt.Errorf("rule %s: %w", rule.Name, err)
		}
		if verdict.Why != "" {
			granted.Approvals = append(granted.Approvals, ledger.Approval{Rule: rule.Name, PolicyHash: rule.PolicyHash, Units: verdict.Units, By: by, Why: verdict.Why})
		}
	}
	if len(granted.Approvals) == 0 {
		return granted, nil
	}
	if err := book.Approve(ctx, granted.Approvals, ledger.CauseOf(by, taskQueue, p.Policy)); err != nil {
		return Granted{}, err
	}
	return granted, nil
}
