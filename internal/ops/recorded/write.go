package recorded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// sampleSpacing is how often a worker samples a rule between runs.
const sampleSpacing = time.Hour

// SaveRun samples the tables of a run that has ended. The policy is nil if its file cannot be read.
func SaveRun(ctx context.Context, book *ledger.Ledger, p *policy.Policy, report job.Report) error {
	if p == nil {
		return nil
	}
	rules := rulesOf(p)
	var all []ledger.Sampling
	for _, rule := range report.Rules {
		var tables []string
		for _, table := range rule.Tables {
			tables = append(tables, table.Table)
		}
		sampling := rules.sampling(cmp.Or(rule.Template, rule.Rule), rule.Rule, tables)
		if rule.Status == job.StatusCompleted {
			sampling.Due = new(int64(0))
		}
		all = append(all, sampling)
	}
	return book.AddSamples(ctx, all, sampleSpacing)
}

// SaveStatus keeps the answer to a question as the latest status, and samples the question's rules.
func SaveStatus(ctx context.Context, book *ledger.Ledger, q status.Question, answer status.Status) error {
	due := map[string]*int64{}
	for _, rule := range answer.Rules {
		if rule.Uncounted == "" {
			due[rule.Rule] = &rule.Due
		}
	}
	rules := rulesOf(q.Policy)
	var all []ledger.Sampling
	for _, rule := range q.Rules {
		sampling := rules.sampling(rule.WrittenName(), rule.Name, rule.TableNames())
		sampling.Due = due[rule.Name]
		all = append(all, sampling)
	}
	return errors.Join(book.AddSamples(ctx, all, sampleSpacing), save(ctx, book, answer.TaskQueue, statusKind, answer))
}

// SaveFindings keeps a report as the doctor's latest.
func SaveFindings(ctx context.Context, book *ledger.Ledger, taskQueue string, report doctor.Report) error {
	return save(ctx, book, taskQueue, findingsKind, report)
}

func save[Body status.Status | doctor.Report](ctx context.Context, book *ledger.Ledger, taskQueue, kind string, body Body) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return book.Observe(ctx, taskQueue, kind, text)
}

// writtenRules has what a sample takes from each rule as the file has it, by name.
type writtenRules map[string]ledger.Sampling

func rulesOf(p *policy.Policy) writtenRules {
	removers := map[string]int{}
	for _, rule := range p.AsWritten() {
		if !rule.Redacts() && !rule.Asks() {
			removers[rule.Table.Name]++
		}
	}
	rules, now := writtenRules{}, time.Now()
	for _, rule := range p.AsWritten() {
		sampling := ledger.Sampling{DropsPartitions: rule.DropPartitions}
		if takesEveryRow(&rule) && removers[rule.Table.Name] == 1 {
			sampling.PeriodSeconds = int64(now.Sub(rule.Keep.Period.Before(now)).Seconds())
			// A night's run removes a day's share of the rows.
			sampling.Vacuums = rule.Maintain.Vacuum && (24*time.Hour).Seconds() >= purge.VacuumShare*float64(sampling.PeriodSeconds)
		}
		rules[rule.Name] = sampling
	}
	return rules
}

func takesEveryRow(r *policy.Rule) bool {
	return !r.Redacts() && !r.Asks() && !r.Keep.Forever && r.Keep.PerRow == nil && r.Where == nil && r.Unless == nil && r.KeepLast == nil
}

func (w writtenRules) sampling(written, rule string, tables []string) ledger.Sampling {
	sampling := w[written]
	sampling.Rule, sampling.Tables = rule, tables
	return sampling
}
