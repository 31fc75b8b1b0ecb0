// Package activities adapts the engine to Temporal: each activity heartbeats, calls into
// internal/, and classifies the error. Programs embed package worker, not this one.
package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Activities holds what one worker's activities share.
type Activities struct {
	pool   *pgxpool.Pool
	ledger *ledger.Ledger
	// leases has connections of its own, so that no renewal waits behind work.
	leases     *ledger.Ledger
	policyFile string
	policies   policyCache
	lag        pace.Lag
	// ledgerSeen is true once the ledger is known to be there and up to date.
	ledgerSeen atomic.Bool

	mu sync.Mutex
	// recent has what was last learnt of each rule. Losing it only costs time.
	recent map[string]*recentRule
}

type recentRule struct {
	execution string
	plan      *plan.Rule
	sizes     map[int]pace.Size
}

// New returns the activities for one database. The policy file is read again by each of them.
// The second pool only renews leases.
func New(pool, leases *pgxpool.Pool, policyFile string) *Activities {
	a := &Activities{
		pool: pool, ledger: ledger.New(pool), leases: ledger.New(leases),
		policyFile: policyFile, policies: policyCache{file: policyFile}, recent: map[string]*recentRule{},
	}
	a.policies.lastSound() // its webhooks must hear if the file breaks before the first run
	return a
}

// Run names a run. Its execution is known to one ledger only, so no other database's worker can act on it.
type Run struct {
	ID        int64  `json:"id"`
	Execution string `json:"execution"`
}

// Rule names one rule in one run.
type Rule struct {
	Run  Run    `json:"run"`
	Name string `json:"rule"`
}

// Lane names one of the connections that share a rule, counting from 1.
type Lane struct {
	Rule
	Number int `json:"lane"`
}

// task is a rule as an activity works on it.
type task struct {
	policy *policy.Policy
	plan   *plan.Rule
	run    ledger.RuleRun
	// checkPolicy fails once the policy file means something else than when the run began.
	checkPolicy func() error
}

// onRule runs work on a planned rule, and meanwhile heartbeats and keeps the rule's lease.
func (a *Activities) onRule(ctx context.Context, rule Rule, work func(context.Context, task) error) error {
	run, err := a.findRun(ctx, rule.Run)
	if err != nil {
		return classify(ctx, err)
	}
	if run.Status != job.StatusRunning {
		return classify(ctx, ledger.ErrStopped)
	}
	t := task{run: a.ledger.RuleRun(run.ID, rule.Name)}
	err = withHeartbeat(ctx, new(a.leases.RuleRun(run.ID, rule.Name)), func(ctx context.Context) (err error) {
		if t.policy, t.checkPolicy, err = a.policyOf(run); err != nil {
			return err
		}
		t.policy = t.policy.Around(rule.Name)
		if t.plan, err = a.planOf(ctx, t.policy, run, rule.Name); err != nil {
			return err
		}
		return work(t.plan.In(ctx), t)
	})
	if ctx.Err() == nil && isTransient(err) {
		t.run.SetWaitReason(ctx, "trying again after: "+message(err))
	}
	return classify(ctx, err)
}

// policyOf reads the policy, and returns a cheap way to see later that it still holds: a run never
// goes on under a policy that its owner has since corrected.
func (a *Activities) policyOf(run ledger.Run) (p *policy.Policy, check func() error, err error) {
	read := func() (*policy.Policy, error) {
		p, err := a.policies.read()
		if err != nil || p.Hash != run.PolicyHash {
			return nil, wrongWorker{ledger.Unfinished("the policy has changed since the run began: run again")}
		}
		return p, nil
	}
	p, err = read()
	return p, func() error {
		_, err := read()
		return err
	}, err
}

// whilePolicyIs returns a check that fails once the policy file means something else.
func (a *Activities) whilePolicyIs(hash string) func() error {
	_, check, _ := a.policyOf(ledger.Run{PolicyHash: hash}) // the check returns the same error
	return check
}

// hasLedger reports whether the database has a ledger, and upgrades an older one.
func (a *Activities) hasLedger(ctx context.Context) (bool, error) {
	if a.ledgerSeen.Load() {
		return true, nil
	}
	book, err := ledger.Upgraded(ctx, a.pool)
	a.ledgerSeen.Store(book != nil)
	return book != nil, err
}

func (a *Activities) findRun(ctx context.Context, ref Run) (run ledger.Run, err error) {
	exists, err := a.hasLedger(ctx)
	if exists {
		run, err = a.ledger.Find(ctx, ref.Execution)
	}
	if err == nil && !exists || errors.Is(err, ledger.ErrNoRun) {
		err = wrongWorker{errors.New("this worker's ledger does not have the run: give each database an EBB_TASK_QUEUE of its own")}
	}
	return run, err
}

// planOf plans a rule as of its run's moment, and again whenever one of its tables has changed.
func (a *Activities) planOf(ctx context.Context, p *policy.Policy, run ledger.Run, name string) (*plan.Rule, error) {
	if origin := p.ReplicationOf(p.Rule(name)).Origin; origin != "" {
		if err := a.ledger.RuleRun(run.ID, name).RecordOrigin(ctx, origin); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	recent := a.recent[name]
	a.mu.Unlock()
	if recent != nil && recent.execution == run.Execution && !recent.plan.Targets.Missing() {
		if err := recent.plan.Fingerprint.Check(ctx, a.pool); !errors.Is(err, catalog.ErrChanged) {
			return recent.plan, err
		}
	}
	if err := resolve.CheckNames(ctx, a.pool, p, run.SearchPath); err != nil {
		return nil, asWrongWorker(err)
	}
	planned, broken, err := tenant.BuildEach(ctx, a.pool, p, []*policy.Rule{p.Rule(name)}, run.AsOf)
	if err := cmp.Or(err, broken[name]); err != nil {
		return nil, err
	}
	if len(planned) == 0 {
		return nil, errTenantGone
	}
	if err := planned[0].Check(); err != nil {
		return nil, err
	}
	if planned[0].Targets.Missing() {
		if err := planned[0].Targets.Make(ctx, a.pool); err != nil {
			return nil, err
		}
		return a.planOf(ctx, p, run, name)
	}
	if err := a.ledger.HoldBook.RecordMoves(ctx, planned[0].Moves()); err != nil {
		return nil, err
	}
	if err := a.checkCascade(ctx, run, planned[0]); err != nil {
		return nil, err
	}
	a.remember(run, planned[0])
	return planned[0], nil
}

// checkCascade stops a rule that has come to reach other tables than those which its run counts.
func (a *Activities) checkCascade(ctx context.Context, run ledger.Run, rule *plan.Rule) error {
	if !rule.Cascade {
		return nil
	}
	state, err := a.ledger.RuleRun(run.ID, rule.Name).State(ctx)
	if err == nil && !slices.EqualFunc(state.Tables, rule.TableNames(), func(t job.TableReport, name string) bool { return t.Table == name }) {
		return ledger.Unfinished("the tables that cascade reaches changed during the run: check the rule with ebb plan, and run again")
	}
	return err
}

func (a *Activities) remember(run ledger.Run, rule *plan.Rule) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent[rule.Name] = &recentRule{execution: run.Execution, plan: rule, sizes: map[int]pace.Size{}}
}
