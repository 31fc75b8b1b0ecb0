package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Text for people has one entry for each template, and then the tenants that stand out. The JSON has every tenant.

// maxExceptions is how many of one template's tenants are listed.
const maxExceptions = 20

// fold puts a sum in the place of each template's rules, followed by the exceptions among them.
// A template with one tenant stays as it is.
func fold[Rule any](rules []Rule, templateOf func(Rule) string, sum func([]Rule) Rule, isException func(Rule) bool) (folded []Rule, notes []string) {
	tenants := map[string][]Rule{}
	for _, rule := range rules {
		tenants[templateOf(rule)] = append(tenants[templateOf(rule)], rule)
	}
	done := map[string]bool{}
	for _, rule := range rules {
		switch template := templateOf(rule); {
		case template == "" || len(tenants[template]) == 1:
			folded = append(folded, rule)
		case !done[template]:
			done[template], folded = true, append(folded, sum(tenants[template]))
			exceptions := slices.DeleteFunc(slices.Clone(tenants[template]), func(rule Rule) bool { return !isException(rule) })
			folded = append(folded, exceptions[:min(len(exceptions), maxExceptions)]...)
			if more := len(exceptions) - maxExceptions; more > 0 {
				notes = append(notes, fmt.Sprintf("%s: %s out, and --json lists all", template, human.CountedWith(int64(more), "more schema stands", "more schemas stand")))
			}
		}
	}
	return folded, notes
}

func sumName(template string, schemas int) string {
	return fmt.Sprintf("%s (%s)", template, human.Counted(int64(schemas), "schema"))
}

func foldRun(report job.Report) job.Report {
	rules, notes := fold(report.Rules, func(rule job.RuleReport) string { return rule.Template }, func(tenants []job.RuleReport) job.RuleReport {
		sum := ledger.SumUp(tenants)[0]
		if sum.Completed < sum.Schemas {
			sum.Notes = []string{"completed in " + human.Count(int64(sum.Completed))}
		}
		sum.Rule = sumName(sum.Rule, sum.Schemas)
		return sum.RuleReport
	}, func(rule job.RuleReport) bool {
		return rule.Status != job.StatusCompleted && rule.Status != job.StatusPending || len(rule.Notes) > 0
	})
	report.Rules, report.Notes = rules, append(notes, report.Notes...)
	return report
}

func foldStatus(s status.Status) status.Status {
	rules, notes := fold(s.Rules, func(rule status.Rule) string { return rule.Template }, sumStatus, func(rule status.Rule) bool {
		return rule.Behind || rule.Live != nil && rule.Live.Status == job.StatusRunning
	})
	s.Rules, s.Notes = rules, append(notes, s.Notes...)
	return s
}

// sumStatus has the longest delay and the oldest success.
func sumStatus(tenants []status.Rule) status.Rule {
	first := tenants[0]
	sum := status.Rule{Rule: sumName(first.Template, len(tenants)), NextRun: first.NextRun, LastSuccess: first.LastSuccess, Forecasts: sumForecasts(tenants)}
	var behind int64
	for _, rule := range tenants {
		sum.Due, sum.Estimated, sum.OverdueSeconds = sum.Due+rule.Due, sum.Estimated || rule.Estimated, max(sum.OverdueSeconds, rule.OverdueSeconds)
		if rule.LastSuccess != nil && (sum.LastSuccess == nil || rule.LastSuccess.EndedAt.Before(sum.LastSuccess.EndedAt)) {
			sum.LastSuccess = rule.LastSuccess
		}
		if rule.Behind {
			behind++
		}
	}
	sum.Behind, sum.Why = behind > 0, "in "+human.Count(behind)+" of them"
	return sum
}

func foldPlan(p dryrun.Plan) (_ dryrun.Plan, notes []string) {
	templateOf := func(rule survey.Preview) string { return p.TemplateOf[rule.Rule] }
	sum := func(tenants []survey.Preview) survey.Preview { return sumPlan(templateOf(tenants[0]), tenants) }
	var total job.Bytes
	for _, rule := range p.Rules {
		total.Add(rule.Bytes)
	}
	p.Rules, notes = fold(p.Rules, templateOf, sum, func(rule survey.Preview) bool {
		return len(rule.Brake)+len(rule.Obstacles)+len(rule.Warnings)+len(rule.MissingIndexes)+len(rule.ReferencedBy) > 0
	})
	if total.Removed > 0 {
		notes = slices.Insert(notes, 0, "in all, "+plannedBytes(total))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Broken)) {
		notes = append(notes, name+" "+wouldFail+": "+p.Broken[name])
	}
	return p, notes
}

// sumPlan shows one tenant's SQL, since the others' differs only in the schema.
func sumPlan(template string, tenants []survey.Preview) survey.Preview {
	first := tenants[0]
	sum := survey.Preview{Rule: sumName(template, len(tenants)), Action: first.Action, Cutoff: first.Cutoff, SQL: first.SQL, Counted: true}
	for _, rule := range tenants {
		sum.Kept.Add(rule.Kept)
		sum.Bytes.Add(rule.Bytes)
		sum.Unowned, sum.Estimated = sum.Unowned+rule.Unowned, sum.Estimated || rule.Estimated
		if rule.Bound != "" || !rule.Counted {
			sum.Bound = "about"
		}
		if !rule.OldestDue.IsZero() && (sum.OldestDue.IsZero() || rule.OldestDue.Before(sum.OldestDue)) {
			sum.OldestDue = rule.OldestDue
		}
		if rule.NewestDue.After(sum.NewestDue) {
			sum.NewestDue = rule.NewestDue
		}
		for _, table := range rule.Tables {
			name := policy.WithoutSchema(table.Table)
			i := slices.IndexFunc(sum.Tables, func(t survey.TableDue) bool { return t.Table == name })
			if i < 0 {
				i, sum.Tables = len(sum.Tables), append(sum.Tables, survey.TableDue{Table: name})
			}
			sum.Tables[i].Due += table.Due
		}
	}
	return sum
}
