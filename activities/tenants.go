package activities

import (
	"context"
	"errors"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// These keep the size of each payload the same, however many tenants there are.
const (
	// tenantsAtATime is how many tenants' rules a workflow hears of at once.
	tenantsAtATime = 50
	// tenantsInResult is how many tenants' rules a workflow's result lists. The ledger has all.
	tenantsInResult = 100
)

var errTenantGone = errors.New("its schema was dropped or renamed during the run")

// NextTenants names some more of a template's rules, or none once the run has been through all.
func (a *Activities) NextTenants(ctx context.Context, template Rule) ([]string, error) {
	return perform(ctx, func(ctx context.Context) ([]string, error) {
		run, err := a.findRun(ctx, template.Run)
		if err != nil {
			return nil, err
		}
		return a.ledger.NextTenants(ctx, run.ID, template.Name, tenantsAtATime)
	})
}

// foldTenants puts one step in the place of all the steps of a template, which follow each other.
func foldTenants(p *policy.Policy, steps []Step) (folded []Step) {
	writtenName := func(name string) string {
		if template, _ := p.TemplateOf(name); template != nil {
			return template.Name
		}
		return name
	}
	for _, step := range steps {
		name, after := writtenName(step.Rule), step.After
		if len(folded) == 0 || folded[len(folded)-1].Rule != name {
			step.Rule, step.Tenants, step.After = name, name != step.Rule, nil
			folded = append(folded, step)
		}
		last := &folded[len(folded)-1]
		for _, earlier := range after {
			if earlier = writtenName(earlier); !slices.Contains(last.After, earlier) {
				last.After = append(last.After, earlier)
			}
		}
	}
	return folded
}

// excuseIfGone lets a rule complete that was cut short because its tenant has gone. Nothing of it is due any more.
func (a *Activities) excuseIfGone(ctx context.Context, rule ledger.RuleRun, state ledger.RuleState, closing *Closing) error {
	if closing.Status == job.StatusCompleted || closing.Status == job.StatusCancelled || !tenant.IsGone(ctx, a.pool, state.Schema) {
		return nil
	}
	closing.Status, closing.Reason = job.StatusCompleted, ""
	return rule.Note(ctx, errTenantGone.Error())
}

// withFewTenants leaves tenants' rules out of a workflow's result, first those that completed.
func withFewTenants(report job.Report) job.Report {
	kept := map[string]bool{}
	for _, status := range []job.Status{job.StatusFailed, job.StatusCancelled, job.StatusUnfinished, job.StatusCompleted} {
		for _, rule := range report.Rules {
			if rule.Template != "" && rule.Status == status && len(kept) < tenantsInResult {
				kept[rule.Rule] = true
			}
		}
	}
	all := len(report.Rules)
	report.Rules = slices.DeleteFunc(slices.Clone(report.Rules), func(rule job.RuleReport) bool { return rule.Template != "" && !kept[rule.Rule] })
	report.RulesLeftOut = all - len(report.Rules)
	return report
}
