package ledger

import (
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

var bestFirst = []job.Status{job.StatusCompleted, job.StatusPending, job.StatusRunning, job.StatusUnfinished, job.StatusCancelled, job.StatusFailed}

// SumUp adds up the tenants' rules of each template.
func SumUp(rules []job.RuleReport) (sums []job.TemplateReport) {
	for _, rule := range rules {
		if rule.Template == "" {
			continue
		}
		i := slices.IndexFunc(sums, func(sum job.TemplateReport) bool { return sum.Rule == rule.Template })
		if i < 0 {
			i, sums = len(sums), append(sums, job.TemplateReport{RuleReport: job.RuleReport{Rule: rule.Template, Action: rule.Action, Cutoff: rule.Cutoff}})
		}
		addTenant(&sums[i], rule)
	}
	return sums
}

func addTenant(sum *job.TemplateReport, rule job.RuleReport) {
	sum.Schemas++
	if rule.Status == job.StatusCompleted {
		sum.Completed++
	}
	sum.Status = worse(sum.Status, rule.Status)
	sum.Kept.Add(rule.Kept)
	sum.Bytes.Add(rule.Bytes)
	sum.Seconds += rule.Seconds
	sum.Unlinked += rule.Unlinked
	for _, table := range rule.Tables {
		name := policy.WithoutSchema(table.Table)
		i := slices.IndexFunc(sum.Tables, func(t job.TableReport) bool { return t.Table == name })
		if i < 0 {
			i, sum.Tables = len(sum.Tables), append(sum.Tables, job.TableReport{Table: name})
		}
		sum.Tables[i].Deleted += table.Deleted
		sum.Tables[i].Archived += table.Archived
		sum.Tables[i].Moved += table.Moved
		sum.Tables[i].Redacted += table.Redacted
		sum.Tables[i].Requested += table.Requested
	}
	if rule.Tombstones != nil {
		if sum.Tombstones == nil {
			sum.Tombstones = &job.Tombstones{Table: policy.WithoutSchema(rule.Tombstones.Table)}
		}
		sum.Tombstones.Written += rule.Tombstones.Written
	}
}

// SumProgress has one entry for each of a run's rules as the policy has them, so that a thousand tenants do not get one each.
func SumProgress(states []RuleState) (all []job.Progress) {
	// A template's rules follow each other.
	for len(states) > 0 {
		template, count := states[0].Template, 1
		for template != "" && count < len(states) && states[count].Template == template {
			count++
		}
		if template == "" {
			all = append(all, states[0].Progress())
		} else {
			all = append(all, tenantsProgress(states[:count]))
		}
		states = states[count:]
	}
	return all
}

func tenantsProgress(tenants []RuleState) job.Progress {
	sum := job.Progress{Rule: tenants[0].Template}
	var begun, ended int
	var waiting string
	for _, tenant := range tenants {
		own := tenant.Progress()
		sum.Units, sum.Rows, sum.Kept = sum.Units+own.Units, sum.Rows+own.Rows, sum.Kept+own.Kept
		sum.Status, sum.Seconds = worse(sum.Status, own.Status), sum.Seconds+own.Seconds
		switch own.Status {
		case job.StatusPending:
		case job.StatusRunning:
			begun, sum.Expected = begun+1, sum.Expected+own.Expected
		default:
			begun, ended, sum.Expected = begun+1, ended+1, sum.Expected+own.Units+own.Kept
		}
		if own.Waiting != "" && (waiting == "" || own.Status == job.StatusRunning) {
			waiting = "; " + tenant.Schema + ": " + own.Waiting
		}
	}
	if begun > 0 && ended < len(tenants) {
		// The tenants to come are taken to be like those so far.
		sum.Status, sum.Expected = job.StatusRunning, sum.Expected*int64(len(tenants))/int64(begun)
		sum.Waiting = fmt.Sprintf("%d of %d schemas done%s", ended, len(tenants), waiting)
	}
	return sum
}

func worse(a, b job.Status) job.Status {
	if slices.Index(bestFirst, b) > slices.Index(bestFirst, a) {
		return b
	}
	return a
}
