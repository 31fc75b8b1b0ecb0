package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/job"
)

const (
	// erasureTerm leaves some days of the month that the GDPR allows, as the shipped alert does.
	erasureTerm = 21 * 24 * time.Hour
	// requestGrace is how long a request may wait for a worker.
	requestGrace = 10 * time.Minute
)

// Kind is a kind of concern.
type Kind string

// The kinds of concern.
const (
	NoAnswer   Kind = "unreachable"
	Unreadable Kind = "unreadable"
	Brake      Kind = "brake"
	BrokenHold Kind = "hold"
	Failure    Kind = "failure"
	Partitions Kind = "partitions"
	Erasure    Kind = "erasure"
	Behind     Kind = "behind"
	Unmeasured Kind = "unmeasured"
)

// Kinds has the most urgent first.
var Kinds = []Kind{NoAnswer, Unreadable, Brake, BrokenHold, Failure, Partitions, Erasure, Behind, Unmeasured}

// Concern is something that needs a person.
type Concern struct {
	Kind   Kind   `json:"kind"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Command deals with it, or tells more.
	Command Command `json:"command"`
}

// Urgency is less for what is more urgent.
func (c Concern) Urgency() int { return slices.Index(Kinds, c.Kind) }

func (o Overview) urgency() int {
	if len(o.Concerns) == 0 {
		return len(Kinds)
	}
	return o.Concerns[0].Urgency()
}

func (r *Reading) raise(kind Kind, title, detail string, command Command) {
	r.Concerns = append(r.Concerns, Concern{kind, title, detail, command})
}

func (r *Reading) findConcerns(policyErr error) {
	r.Concerns = []Concern{}
	if policyErr != nil {
		r.raise(Unreadable, "the policy cannot be read", policyErr.Error(), r.db.Command("check", "--offline"))
	}
	_, silent := errors.AsType[Unreachable](r.Err)
	_, outdated := errors.AsType[ledger.Outdated](r.Err)
	_, unset := errors.AsType[unsetVariable](r.Err)
	switch {
	case unset:
		r.raise(NoAnswer, "the database has no URL", r.Err.Error(), r.db.Command("status"))
	case silent:
		r.raise(NoAnswer, "the database does not answer", r.Err.Error(), r.db.Command("status"))
	case outdated:
		r.raise(Unreadable, "the ledger is of an earlier release", r.Err.Error(), r.db.Command("migrate"))
	case r.Err != nil:
		r.raise(Unreadable, "the ledger cannot be read", r.Err.Error(), r.db.Command("doctor"))
	default:
		r.findInRuns()
		r.findInRules()
		r.findInErasures()
		r.findInFindings()
		r.findDoubts()
		r.findUnchecked()
	}
	slices.SortStableFunc(r.Concerns, func(a, b Concern) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
	switch {
	case len(r.Concerns) == 0:
		r.Health = Sound
	case r.Concerns[0].Kind == NoAnswer:
		r.Health = Down
	case r.Concerns[0].Kind == Unmeasured:
		r.Health = Unknown
	default:
		r.Health = Trouble
	}
}

func (r *Reading) findInRuns() {
	if run := r.LastRun; run != nil && run.Status == job.StatusFailed {
		r.raise(Failure, fmt.Sprintf("run %d failed", run.Run), cmp.Or(run.Reason, "it was started by "+run.StartedBy+" at "+human.Moment(run.StartedAt)),
			r.db.Command("runs", strconv.FormatInt(run.Run, 10)))
	}
	for _, run := range r.Open {
		if run.Status == ledger.StatusStalled {
			r.raise(Failure, fmt.Sprintf("run %d has stalled", run.Run), fmt.Sprintf("no worker is serving it: start one, or end it with ebb cancel %d", run.Run), r.db.Command("worker"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.BrokenHolds)) {
		r.raise(BrokenHold, "hold "+name+" is broken", r.BrokenHolds[name], r.db.Command("hold", "list"))
	}
}

// findInRules has one concern for all of a template's tenants that are behind for one cause.
func (r *Reading) findInRules() {
	if r.Status == nil {
		return
	}
	var order []string
	alike := map[string][]status.Rule{}
	for _, rule := range r.Status.Rules {
		if key := cmp.Or(rule.Template, rule.Rule) + " " + string(rule.Cause); rule.Behind {
			if alike[key] = append(alike[key], rule); len(alike[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	for _, key := range order {
		first := alike[key][0]
		name, whom, why := first.Rule, first.Rule, first.Why
		if tenants := len(alike[key]); tenants > 1 {
			name, whom, why = first.Template, first.Template+" in "+human.Counted(int64(tenants), "tenant"), "for one, "+first.Rule+": "+why
		}
		r.raiseForRule(first, name, whom, why)
	}
	r.findShortages()
	if r.Status.Behind && len(order)+len(r.Status.StuckErasures)+len(r.Status.Shortages) == 0 {
		r.raise(Behind, "the status check fails", strings.Join(r.Status.Notes, "; "), r.db.Command("status"))
	}
}

// findShortages has one concern for the tables whose partitions ebb makes, and one for the others.
func (r *Reading) findShortages() {
	for _, managed := range []bool{true, false} {
		short := slices.DeleteFunc(slices.Clone(r.Status.Shortages), func(s partition.Shortage) bool { return s.Managed != managed })
		if len(short) == 0 {
			continue
		}
		worst, command := short[max(0, slices.IndexFunc(short, partition.Shortage.Fatal))], r.db.Command("doctor")
		if managed {
			command = r.db.Command("run")
		}
		r.raise(Partitions, "partitions run out in "+human.Counted(int64(len(short)), "table"), worst.Summary()+": "+worst.Remedy(), command)
	}
}

func (r *Reading) raiseForRule(rule status.Rule, name, whom, why string) {
	switch {
	case rule.Cause == status.Braked:
		why = strings.Replace(strings.TrimPrefix(why, "the brake holds: "), "run ebb approve "+rule.Rule, "approve it", 1)
		r.raise(Brake, "the brake holds rule "+whom, why, r.db.commandOn(name, "approve"))
	case rule.Cause == status.CannotRun:
		r.raise(Failure, "rule "+whom+" cannot run", strings.TrimPrefix(why, "it cannot run: "), r.db.Command("doctor"))
	case rule.Live != nil && rule.Live.Status == ledger.StatusPaused:
		r.raise(Behind, "rule "+whom+" is behind", why, r.db.Command("resume", strconv.FormatInt(rule.Live.Run, 10)))
	case rule.Live == nil && (rule.Cause == status.NeverRun || rule.Cause == status.Overdue):
		r.raise(Behind, "rule "+whom+" is behind", why, r.db.Command("run"))
	default:
		r.raise(Behind, "rule "+whom+" is behind", why, r.db.Command("doctor"))
	}
}

func (r *Reading) findInErasures() {
	list := r.db.Command("erasures")
	if n := int64(len(r.failed)); n > 0 {
		r.raise(Erasure, human.CountedWith(n, "erasure has", "erasures have")+" failed", fmt.Sprintf("erasure %d: %s", r.failed[0].ID, r.failed[0].Reason), list)
	}
	if n := r.erasures.Blocked; n > 0 {
		r.raise(Erasure, human.Counted(n, "request")+" to erase cannot go on", r.erasures.Problem, list)
	}
	if oldest := time.Duration(r.erasures.OldestSeconds) * time.Second; oldest > erasureTerm {
		r.raise(Erasure, "an erasure is overdue", "it came due "+human.Span(oldest)+" ago, and is not finished", list)
	}
	// Where only nightly runs serve the requests, each waits for hours. A recording shows that there has been a worker.
	if n := r.erasures.Late; n > 0 && r.Measured != nil && r.Measured.Recorded {
		r.raise(Erasure, human.CountedWith(n, "request to erase waits", "requests to erase wait")+" for a worker", "none has taken up what is due", r.db.Command("worker"))
	}
}

// findDoubts keeps a database from seeming sound by figures that are old, missing or of another policy.
func (r *Reading) findDoubts() {
	if r.Policy != nil {
		if err := r.applied.Check(r.Policy); err != nil {
			r.raise(Unreadable, "the policy is superseded", err.Error(), r.db.Command("doctor"))
			return
		}
	}
	slow := errors.Is(r.uncounted, errSlowCount)
	more := ""
	if slow {
		more = fmt.Sprintf("%v: give a longer --timeout than %s; and ", errSlowCount, r.db.Timeout)
	}
	switch m := r.Measured; {
	case r.uncounted != nil && !slow:
		r.raise(Unreadable, "the backlog cannot be counted", r.uncounted.Error(), r.db.Command("status"))
	case m == nil:
		r.raise(Unmeasured, "nothing is recorded yet", fmt.Sprintf("%sno worker of the task queue %q has measured this database", more, r.db.TaskQueue), r.db.Command("worker"))
	case m.Stale:
		r.raise(Unmeasured, "the last recording is "+human.Span(time.Duration(m.AgeSeconds)*time.Second)+" old",
			more+"a worker records every few minutes, so none may be running", r.db.Command("worker"))
	case m.Recorded && r.LastRun != nil && r.LastRun.Status != job.StatusCompleted && r.LastRun.EndedAt.After(m.At):
		m.Stale = true
		r.raise(Unmeasured, fmt.Sprintf("run %d ended %s after the last recording", r.LastRun.Run, r.LastRun.Status),
			more+"a worker records within minutes of a run", r.db.Command("runs", strconv.FormatInt(r.LastRun.Run, 10)))
	case m.Recorded && r.Policy != nil && !r.applied.Knows(r.Policy):
		m.Stale = true
		r.raise(Unmeasured, "the figures are of another policy",
			fmt.Sprintf("%sno worker or run of this database has used %s as it is now: it was just edited, or is another database's", more, r.db.PolicyFile), r.db.Command("plan"))
	case slow:
		r.raise(Unmeasured, "the figures are only the last recording's", more+"see whether a session keeps a table locked", r.db.Command("status"))
	}
}

// findUnchecked keeps a database from seeming sound by what nobody has looked at.
func (r *Reading) findUnchecked() {
	if r.Status == nil {
		return
	}
	if n := int64(len(r.UncheckedHolds)); n > 0 {
		r.raise(Unmeasured, human.CountedWith(n, "hold has", "holds have")+" not been checked",
			"a worker checks a new hold within minutes, and has not seen "+r.UncheckedHolds[0], r.db.Command("hold", "list"))
	}
	if r.LastRun == nil && len(r.Open) == 0 && slices.ContainsFunc(r.Status.Rules, func(rule status.Rule) bool { return rule.LastRun != nil }) {
		r.raise(Unmeasured, fmt.Sprintf("no run is of the task queue %q", r.db.TaskQueue),
			"the rules have run on another: check that task_queue is that of this database's workers", r.db.Command("runs"))
	}
}

// judgedAfresh are the doctor's checks whose matter the status and the ledger tell of, and more recently.
var judgedAfresh = []string{"hold", doctor.BrokenRule, "obstacle", "age", "backlog", "missed-runs", "stalled-run", "no-progress", "failed-start", "policy", "ledger"}

// findInFindings has one concern for each check of the recorded doctor that found a problem.
func (r *Reading) findInFindings() {
	if r.Findings == nil || r.Findings.Age() > FindingsLife {
		return
	}
	told := slices.Clone(judgedAfresh)
	if r.Status != nil && len(r.Status.Shortages) > 0 {
		told = append(told, "partitions")
	}
	for _, f := range r.Findings.Findings {
		if f.Severity == doctor.Problem && !slices.Contains(told, f.Check) {
			told = append(told, f.Check)
			r.raise(Failure, f.Subject+": "+f.Summary,
				fmt.Sprintf("the doctor found %s ago that %s: %s", human.Span(r.Findings.Age()), f.Evidence, f.Remedy), r.db.Command("doctor"))
		}
	}
}
