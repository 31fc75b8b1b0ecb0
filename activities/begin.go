package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// Begin checks the request and the policy, fixes the run's moment, and records the run, or why it could not start.
func (a *Activities) Begin(ctx context.Context, request job.Request) (begun Begun, err error) {
	if request.Schedule != "" && ctx.Value(passingKey{}) != nil {
		return begun, temporal.NewApplicationError("scheduled runs are left to ebb worker: start one", errorTransient)
	}
	info := activity.GetInfo(ctx)
	s := start{Activities: a, request: request, run: ledger.Run{
		Job: info.WorkflowType.Name, WorkflowID: info.WorkflowExecution.ID, Execution: info.WorkflowExecution.RunID,
		TaskQueue: info.TaskQueue, StartedBy: request.StartedBy,
	}}
	if s.run.StartedBy == "" {
		s.run.StartedBy = starterOf(ctx)
	}
	cause := withHeartbeat(ctx, nil, func(ctx context.Context) (err error) {
		begun, err = s.begin(ctx)
		return err
	})
	err = classify(ctx, cause)
	_, foreign := errors.AsType[foreignJob](cause)
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.NonRetryable() && !foreign {
		host, _ := os.Hostname()
		s.recordFailure(ctx, fmt.Sprintf("%s (said by the worker on %s)", failed.Message(), host))
	}
	return begun, err
}

// start is one attempt to begin a run.
type start struct {
	*Activities
	request job.Request
	run     ledger.Run
	policy  *policy.Policy
	window  time.Duration
	chosen  []*policy.Rule
	// Each chosen rule is in planned or in broken, unless its tenant has just gone.
	planned []*plan.Rule
	broken  map[string]error
}

func (s *start) begin(ctx context.Context) (Begun, error) {
	for _, step := range []func(context.Context) error{s.checkWorker, s.readRequest, s.upgradeStores, s.settleNames, s.planRules} {
		if err := step(ctx); err != nil {
			return Begun{}, err
		}
	}
	if err := postgres.RequirePrimary(ctx, s.pool); err != nil {
		return Begun{}, err
	}
	if err := dbschema.Ledger.Migrate(stores.Migrating(ctx, s.policy), s.pool); err != nil {
		return Begun{}, err
	}
	if err := s.ledger.HoldBook.RecordHoldRules(ctx, tenant.HoldRules(s.planned)); err != nil {
		return Begun{}, err
	}
	if err := s.failUnderLostHolds(ctx); err != nil {
		return Begun{}, err
	}
	return s.record(ctx)
}

// checkWorker makes sure that this worker has the run's database, the current policy and the right time.
func (s *start) checkWorker(ctx context.Context) (err error) {
	if err := s.checkDatabase(ctx, s.request.Database); err != nil {
		return err
	}
	if s.request.Schedule != "" {
		if err := s.checkScheduleOwner(ctx); err != nil {
			return err
		}
	}
	if s.policy, err = stores.Load(s.policyFile); err != nil {
		return wrongWorker{err}
	}
	s.run.PolicyHash = s.policy.Hash
	if s.request.PolicyHash != "" && s.request.PolicyHash != s.policy.Hash {
		return wrongWorker{policy.Position{}.Errorf("the worker reads another policy than the caller (%s, not %s): give both the same file",
			s.policy.Hash, s.request.PolicyHash)}
	}
	if err := s.checkCurrent(ctx, s.policy); err != nil {
		return err
	}
	return asWrongWorker(ledger.CheckClock(ctx, s.pool))
}

func (s *start) readRequest(ctx context.Context) (err error) {
	if s.policy, err = tenant.Expand(ctx, s.pool, s.policy); err != nil {
		return err
	}
	if s.request.Window != "" {
		if s.window, err = policy.ParseWindow(s.request.Window); err != nil {
			return err
		}
	}
	if s.chosen, err = choose(s.policy, s.run.Job, s.request.Rules); err != nil {
		return err
	}
	if s.request.Schedule != "" {
		s.chosen = slices.DeleteFunc(s.chosen, func(r *policy.Rule) bool { return !policy.Schedule{Rules: s.request.Rules}.Runs(r) })
	}
	return nil
}

// upgradeStores comes before the rules are planned, since a store's rules are written for its latest tables.
func (s *start) upgradeStores(ctx context.Context) error {
	return stores.Upgrade(ctx, s.pool, s.policy)
}

// settleNames picks the search path that counts for the run: the caller's, else the applied policy's, else this worker's.
func (s *start) settleNames(ctx context.Context) error {
	s.run.SearchPath = s.request.SearchPath
	exists, err := s.hasLedger(ctx)
	if err != nil {
		return err
	}
	if s.run.SearchPath == nil && exists {
		applied, err := s.ledger.Applied(ctx, s.run.TaskQueue)
		if err != nil {
			return err
		}
		s.run.SearchPath = applied.SearchPath
	}
	if s.run.SearchPath != nil {
		return asWrongWorker(resolve.CheckNames(ctx, s.pool, s.policy, s.run.SearchPath))
	}
	s.run.SearchPath, err = resolve.SearchPath(ctx, s.pool)
	return err
}

func (s *start) planRules(ctx context.Context) (err error) {
	if s.run.AsOf, err = plan.AsOf(ctx, s.pool, s.request.AsOf); err != nil {
		return err
	}
	if s.request.KeepGoing || s.request.Schedule != "" {
		s.planned, s.broken, err = tenant.BuildEach(ctx, s.pool, s.policy, s.chosen, s.run.AsOf)
	} else {
		s.planned, s.broken, err = tenant.Build(ctx, s.pool, s.policy, s.chosen, s.run.AsOf)
	}
	return err
}

func (s *start) record(ctx context.Context) (begun Begun, err error) {
	var entries []ledger.Entry
	planned := map[string]*plan.Rule{}
	for _, rule := range s.planned {
		planned[rule.Name], begun.Steps = rule, append(begun.Steps, stepOf(rule))
	}
	for _, rule := range s.chosen {
		switch {
		case planned[rule.Name] != nil:
			entries = append(entries, entryOf(planned[rule.Name], s.window))
		case s.broken[rule.Name] != nil:
			entries = append(entries, s.brokenEntry(rule, string(rule.Action), rule.Keep.Period.Before(s.run.AsOf)))
		}
	}
	begun.Steps = foldTenants(s.policy, begun.Steps)
	run, err := s.ledger.Begin(ctx, s.run, s.policy, append(entries, s.brokenKeepers()...))
	if err != nil {
		return Begun{}, asWrongWorker(err)
	}
	if run.PolicyHash != s.policy.Hash {
		return Begun{}, ledger.Unfinished("the policy changed while the run began: run again")
	}
	if len(s.planned) > 0 {
		if err := s.ledger.Remember(ctx, tenant.Meanings(s.planned)); err != nil {
			return Begun{}, err
		}
		if err := s.ledger.HoldBook.RecordMoves(ctx, tenant.Moves(s.planned)); err != nil {
			return Begun{}, err
		}
	}
	for _, rule := range s.planned {
		// After a retry, the first attempt's moment and search path are the ones that count.
		if rule.AsOf.Equal(run.AsOf) && slices.Equal(s.run.SearchPath, run.SearchPath) && rule.Check() == nil {
			s.remember(run, rule)
		}
	}
	begun.Run, begun.AtOnce = Run{ID: run.ID, Execution: run.Execution}, s.policy.RulesAtOnce
	begun.StartedBy = run.StartedBy
	activity.GetLogger(ctx).Info("run began", "run", run.ID, "started_by", run.StartedBy, "policy_hash", run.PolicyHash, "rules", len(entries))
	// Temporal skips a schedule's days by the time that a run was meant for, but it may begin later.
	if schedule := s.policy.Schedule(s.request.Schedule); schedule != nil && schedule.Skips(run.AsOf) {
		return Begun{Run: begun.Run, Skipped: true}, s.ledger.End(ctx, run.ID, job.StatusUnfinished, "schedule "+schedule.Name+" skips this day")
	}
	return begun, s.ledger.AbandonLost(ctx, run.ID, ruleNames(s.policy, func(policy.Rule) bool { return true }))
}

// brokenKeepers fails the broken rules that keep rows forever, in a run of all rules. They never run, so nothing else would show them.
func (s *start) brokenKeepers() (entries []ledger.Entry) {
	for _, rule := range s.policy.Rules {
		if rule.Keep.Forever && s.broken[rule.Name] != nil && s.request.Rules == nil && s.run.Job == job.Housekeeping {
			entries = append(entries, s.brokenEntry(&rule, "keep", time.Time{}))
		}
	}
	return entries
}

func (s *start) brokenEntry(rule *policy.Rule, action string, cutoff time.Time) ledger.Entry {
	return ledger.Entry{
		Rule: rule.Name, Action: action, Cutoff: cutoff, Tables: []string{rule.Table.String()},
		Template: rule.Template, Schema: rule.TemplateSchema(), Failure: message(s.broken[rule.Name]),
	}
}

// recordFailure creates no ledger, since a refused run touches nothing.
func (s *start) recordFailure(ctx context.Context, reason string) {
	log := activity.GetLogger(ctx)
	log.Error("a run could not start", "started_by", s.run.StartedBy, "reason", reason)
	err := withHeartbeat(ctx, nil, func(ctx context.Context) error {
		if exists, err := s.hasLedger(ctx); err != nil || !exists {
			return err
		}
		return s.ledger.FailStart(ctx, s.run, s.request.Rules, reason)
	})
	if err != nil {
		log.Warn("the failed start is not in the ledger", "error", err)
	}
}

// checkDatabase refuses a job whose caller named another database than this worker's.
func (a *Activities) checkDatabase(ctx context.Context, database string) error {
	if database == "" {
		return nil
	}
	identity, err := ledger.Identity(ctx, a.pool)
	if err == nil && identity != database {
		return wrongWorker{foreignJob{policy.Position{}.Errorf(
			"the worker serves another database than the caller (%s): give each database an EBB_TASK_QUEUE of its own, or run again if PostgreSQL has just restarted", postgres.Address(a.pool))}}
	}
	return err
}
