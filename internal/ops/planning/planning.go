// Package planning binds a policy's rules to the database, for the services that look at them. It changes nothing.
package planning

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/policy"
)

// Planned is a policy that has been checked against the database.
type Planned struct {
	Policy *policy.Policy
	AsOf   time.Time
	Rules  []*plan.Rule
	// Broken says why each rule that is missing from Rules no longer fits the database.
	Broken map[string]error
}

// Request says what to plan.
type Request struct {
	// Rules names the rules. None means all.
	Rules []string
	// AsOf is the moment from which periods count back. Zero means now.
	AsOf time.Time
	// Ahead lets AsOf lie in the future, for a caller that removes nothing.
	Ahead bool
	// KeepGoing lists a broken rule in Broken, where it would otherwise be an error.
	KeepGoing bool
}

// Plan plans the rules of a policy that tenant.Expand has given its tenants.
func Plan(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, request Request) (Planned, error) {
	planned := Planned{Policy: p}
	chosen, err := p.Select(request.Rules)
	if err != nil {
		return planned, err
	}
	if request.Ahead && !request.AsOf.IsZero() {
		planned.AsOf = request.AsOf.UTC().Truncate(time.Microsecond)
	} else if planned.AsOf, err = plan.AsOf(ctx, pool, request.AsOf); err != nil {
		return planned, err
	}
	build := tenant.Build
	if request.KeepGoing {
		build = tenant.BuildEach
	}
	planned.Rules, planned.Broken, err = build(ctx, pool, p, chosen, planned.AsOf)
	return planned, err
}

// ExpectMetrics starts each rule's counters at zero, so that a monitor sees their first increase.
func (p Planned) ExpectMetrics(ctx context.Context) {
	for name := range p.Broken {
		metrics.Expect(ctx, name, false, nil)
	}
	for _, rule := range p.Rules {
		metrics.Expect(ctx, rule.Name, rule.Archives(), rule.TableNames())
	}
}
