package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// A template is one step, however many tenants it has. Its workflow asks the ledger for a few of
// their rules at a time, and keeps one report for all, so neither history nor payloads grow with them.

// unfoldTenants puts the next few of a template's rules ahead of its step, and drops a template that has none left.
func (p *part) unfoldTenants(ctx workflow.Context) error {
	for len(p.Steps) > 0 && p.Steps[0].Tenants {
		// A rule that fails when it is opened never comes to the lanes' check.
		if workflow.GetInfo(ctx).GetCurrentHistoryLength() > maxHistory {
			return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, requestFor(*p))
		}
		template := p.Steps[0]
		var names []string
		if err := execute(ctx, template.Rule+": list the next tenants", do.NextTenants, activities.Rule{Run: p.Run, Name: template.Rule}).Get(ctx, &names); err != nil {
			return err
		}
		if len(names) == 0 {
			p.Steps = p.Steps[1:]
		}
		steps := make([]activities.Step, len(names))
		for i, name := range names {
			steps[i] = activities.Step{Rule: name, Action: template.Action, Branch: template.Branch, Undo: template.Undo}
		}
		p.Steps = slices.Concat(steps, p.Steps)
	}
	return nil
}

// withReport adds a rule's report. Of a template's rules it keeps the first of the worst.
func withReport(done []job.RuleReport, report job.RuleReport) []job.RuleReport {
	i := slices.IndexFunc(done, func(other job.RuleReport) bool { return other.Template != "" && other.Template == report.Template })
	if i < 0 {
		return append(done, report)
	}
	if worst([]job.RuleReport{done[i], report}) != done[i].Status {
		done[i] = report
	}
	return done
}
