// Package dryrun previews a whole run, and changes nothing.
package dryrun

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Plan is the result of a dry run.
type Plan struct {
	Status     job.Status     `json:"status"`
	AsOf       time.Time      `json:"as_of"`
	PolicyHash string         `json:"policy_hash"`
	Rules      []plan.Preview `json:"rules"`
	// KeptForever names the rules that only protect rows.
	KeptForever []string `json:"kept_forever,omitempty"`
}

// Preview says what the planned rules would remove. With exact, it counts every row of a large table too.
func Preview(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, rules []*plan.Rule, asOf time.Time, exact bool) (Plan, error) {
	// A newer ledger may have holds that this build would overlook.
	if _, err := dbschema.Ledger.Version(ctx, pool); err != nil {
		return Plan{}, err
	}
	result := Plan{Status: job.StatusCompleted, AsOf: asOf, PolicyHash: p.Hash, Rules: []plan.Preview{}}
	for _, rule := range rules {
		preview, err := rule.Preview(ctx, pool, exact)
		if err != nil {
			return Plan{}, err
		}
		if preview.Counted && rule.SwitchAbove > 0 {
			if err := previewSwitch(ctx, pool, rule, &preview); err != nil {
				return Plan{}, err
			}
		}
		for _, earlier := range result.Rules {
			if len(earlier.Obstacles) > 0 && slices.Contains(rule.After, earlier.Rule) {
				preview.Obstacles = append(preview.Obstacles, fmt.Sprintf("it comes after rule %q, which would fail", earlier.Rule))
			}
		}
		if !preview.Counted {
			result.Status = job.StatusFailed
		}
		result.Rules = append(result.Rules, preview)
	}
	for _, rule := range p.Rules {
		if rule.Keep.Forever {
			result.KeptForever = append(result.KeptForever, rule.Name)
		}
	}
	return result, nil
}

func previewSwitch(ctx context.Context, pool *pgxpool.Pool, rule *plan.Rule, preview *plan.Preview) error {
	return postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		choice, err := tableswitch.Assess(ctx, tx, rule)
		preview.Switch = &choice
		if choice.Chosen {
			preview.Technique = "switch"
		}
		return err
	})
}
