// Package dryrun previews a whole run, and changes nothing.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Plan is the result of a dry run.
type Plan struct {
	Status     job.Status       `json:"status"`
	AsOf       time.Time        `json:"as_of"`
	PolicyHash string           `json:"policy_hash"`
	Rules      []survey.Preview `json:"rules"`
	// KeptForever names the rules that only protect rows.
	KeptForever []string `json:"kept_forever,omitempty"`
	// Partitions are those that the run would make.
	Partitions []partition.Task `json:"partitions,omitempty"`
	// Expiry is what would become of the archive's segments that are past their period.
	Expiry *upkeep.Expiry `json:"expiry,omitempty"`
	// ArchiveFault says why that could not be found out.
	ArchiveFault string `json:"archive_fault,omitempty"`
	// ReadOnly means that this role can run no rule, and that the counts are those of a role that can.
	ReadOnly bool `json:"read_only,omitempty"`
	// Against is nil unless the plan was compared with an earlier policy.
	Against *Change `json:"against,omitempty"`
	// TemplateOf names the rule with schemas that made each tenant's rule.
	TemplateOf map[string]string `json:"template_of,omitempty"`
	// Broken says why each tenant's rule that is missing from Rules would fail.
	Broken map[string]string `json:"broken,omitempty"`
	// Superseded says why a run would refuse the policy, if a later one has been applied.
	Superseded string `json:"superseded,omitempty"`
}

// Question says what to preview.
type Question struct {
	planning.Planned
	TaskQueue string
	// Exact counts every row of a large table too.
	Exact bool
	// Earlier is a policy to compare with, or nil.
	Earlier *policy.Policy
}

// Answer previews a run of the planned rules.
func Answer(ctx context.Context, pool *pgxpool.Pool, q Question) (Plan, error) {
	result, err := Preview(ctx, pool, q.Policy, q.Rules, q.AsOf, q.Exact)
	if err == nil && q.Earlier != nil {
		err = result.CompareWith(ctx, pool, q.Rules, q.Earlier, q.Exact)
	}
	if err != nil {
		return result, err
	}
	for name, cause := range q.Broken {
		result.Fail(name, cause)
	}
	// A ledger that is missing or older may have no applied policy, so only a refusal counts here.
	if stale, ok := errors.AsType[ledger.Superseded](ledger.New(pool).CheckCurrent(ctx, q.TaskQueue, q.Policy)); ok {
		result.Superseded = stale.Error()
	}
	return result, nil
}

// Fail records a rule that cannot be previewed.
func (p *Plan) Fail(rule string, cause error) {
	p.Status, p.Broken[rule] = job.StatusFailed, cause.Error()
}

// Preview says what the planned rules would remove. With exact, it counts every row of a large table too.
func Preview(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, rules []*plan.Rule, asOf time.Time, exact bool) (Plan, error) {
	// A newer ledger may have holds that this build would overlook.
	version, err := dbschema.Ledger.Version(ctx, pool)
	if err != nil {
		return Plan{}, err
	}
	result := Plan{Status: job.StatusCompleted, AsOf: asOf, PolicyHash: p.Hash, Rules: []survey.Preview{}, ReadOnly: isReadOnly(rules)}
	result.TemplateOf, result.Broken = map[string]string{}, map[string]string{}
	var lacking map[string][]string
	if result.ReadOnly {
		lacking = assumeGrants(rules)
	}
	for _, rule := range rules {
		preview, err := survey.Rule(rule.In(ctx), pool, rule, exact)
		if err == nil && preview.Counted && rule.SwitchAbove > 0 {
			err = previewSwitch(rule.In(ctx), pool, rule, &preview)
		}
		if err != nil && (rule.Template == "" || ctx.Err() != nil || postgres.IsTransient(err)) {
			return Plan{}, err
		}
		if err != nil {
			result.Fail(rule.Name, err)
			continue
		}
		previewBytes(rule.In(ctx), pool, rule, &preview)
		if rule.Template != "" {
			result.TemplateOf[rule.Name] = rule.Template
		}
		for _, earlier := range result.Rules {
			if len(earlier.Obstacles) > 0 && slices.Contains(rule.Awaits(), earlier.Rule) {
				preview.Obstacles = append(preview.Obstacles, fmt.Sprintf("it comes after rule %q, which would fail", earlier.Rule))
			} else if earlier.Brake != "" && slices.Contains(rule.Awaits(), earlier.Rule) {
				preview.Warnings = append(preview.Warnings, fmt.Sprintf("it comes after rule %q, and so waits while the brake holds that one", earlier.Rule))
			}
		}
		if !preview.Counted {
			result.Status = job.StatusFailed
		}
		result.Rules = append(result.Rules, preview)
	}
	for i, preview := range result.Rules {
		result.Rules[i].Obstacles = append(lacking[preview.Rule], preview.Obstacles...)
	}
	for _, rule := range p.AsWritten() {
		if rule.Keep.Forever {
			result.KeptForever = append(result.KeptForever, rule.Name)
		}
	}
	result.Partitions, err = partition.Tasks(ctx, pool, p, func(name string) bool {
		return slices.ContainsFunc(rules, func(rule *plan.Rule) bool { return rule.Name == name })
	})
	if err != nil {
		return Plan{}, err
	}
	if version > 0 && p.Archive.URL != "" {
		if result.Expiry, err = previewExpiry(ctx, pool, p, rules, asOf); err != nil {
			result.ArchiveFault = err.Error()
		}
	}
	return result, nil
}

// previewExpiry returns nil if no segment is past its period.
func previewExpiry(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, rules []*plan.Rule, asOf time.Time) (*upkeep.Expiry, error) {
	keeper, err := upkeep.NewKeeper(ctx, pool, p)
	if err != nil {
		return nil, err
	}
	terms := upkeep.Terms{AsOf: asOf, DryRun: true, Needed: erase.NeededSegments(pool, p)}
	for _, rule := range rules {
		terms.Rules = append(terms.Rules, rule.WrittenName())
	}
	expiry, err := keeper.Expire(ctx, terms)
	if err != nil || len(expiry.Notes())+len(expiry.Faults) == 0 {
		return nil, err
	}
	return &expiry, nil
}

func previewSwitch(ctx context.Context, pool *pgxpool.Pool, rule *plan.Rule, preview *survey.Preview) error {
	return postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		choice, err := tableswitch.Assess(ctx, tx, rule)
		preview.Switch = &choice
		if choice.Chosen {
			preview.Technique = "switch"
		}
		return err
	})
}
