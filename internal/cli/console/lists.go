package console

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/erasures"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/job"
)

type runLine struct {
	ledger.Summary
	// Temporal is the run's page in the Web UI.
	Temporal string `json:"temporal_url,omitempty"`
	Link     string `json:"-"`
}

type runsAnswer struct {
	Runs []runLine `json:"runs"`
	Paging
}

func readRuns(c call) (answer runsAnswer, err error) {
	if answer.Paging, err = c.paging(listed); err != nil {
		return answer, err
	}
	offset := answer.Offset
	found, err := askLedger(c, func(ctx context.Context, book *ledger.Ledger) ([]ledger.Summary, error) {
		if book == nil {
			return nil, nil
		}
		return book.RunsAfter(ctx, offset, listed+1)
	})
	answer.Runs = []runLine{}
	for _, run := range cut(&answer.Paging, found) {
		answer.Runs = append(answer.Runs, runLine{run, c.db.WorkflowURL(run), c.link("runs", number(run.Run))})
	}
	return answer, err
}

type runAnswer struct {
	runLine
	// Rules has those that did not complete first.
	Rules    []job.RuleReport `json:"rules"`
	Segments int              `json:"segments"`
	Paging
}

func readRun(c call) (answer runAnswer, err error) {
	id, err := strconv.ParseInt(c.PathValue("run"), 10, 64)
	if err != nil {
		return answer, refusal{http.StatusNotFound, "that is no run's number: the list of runs has them"}
	}
	if answer.Paging, err = c.paging(listed); err != nil {
		return answer, err
	}
	log, err := askLedger(c, func(ctx context.Context, book *ledger.Ledger) (runs.Log, error) { return runs.ReadLog(ctx, book, id) })
	completed := func(rule job.RuleReport) bool { return rule.Status == job.StatusCompleted }
	rules := slices.Concat(slices.DeleteFunc(slices.Clone(log.Rules), completed), slices.DeleteFunc(log.Rules, func(rule job.RuleReport) bool { return !completed(rule) }))
	answer.runLine, answer.Segments = runLine{Summary: log.Summary, Temporal: c.db.WorkflowURL(log.Summary)}, len(log.Segments)
	answer.Rules = part(&answer.Paging, rules)
	return answer, err
}

type holdsAnswer struct {
	// Holds has the broken ones first, then those in force, and then the others. Within each, the newest come first.
	Holds []ledger.Hold `json:"holds"`
	// Checked says when the holds were last tried on their tables. It is nil if they never were.
	Checked   *fleet.Measured `json:"checked"`
	Unchecked map[string]bool `json:"-"`
	Paging
}

func readHolds(c call) (answer holdsAnswer, err error) {
	if answer.Paging, err = c.paging(listed); err != nil {
		return answer, err
	}
	reading := c.db.Read(c.Context(), nil)
	if reading.Err != nil {
		return answer, reading.Err
	}
	holds, err := askLedger(c, func(ctx context.Context, book *ledger.Ledger) ([]ledger.Hold, error) {
		if book == nil {
			return nil, nil
		}
		return book.HoldBook.Holds(ctx, "")
	})
	for i, hold := range holds {
		if why, broken := reading.BrokenHolds[hold.Name]; broken && hold.State == ledger.HoldInForce {
			holds[i].State, holds[i].Broken = ledger.HoldBroken, why
		}
	}
	answer.Unchecked = map[string]bool{}
	for _, name := range reading.UncheckedHolds {
		answer.Unchecked[name] = true
	}
	order := []string{ledger.HoldBroken, ledger.HoldInForce, ledger.HoldLapsed, ledger.HoldReleased}
	slices.Reverse(holds)
	slices.SortStableFunc(holds, func(a, b ledger.Hold) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
	answer.Holds, answer.Checked = part(&answer.Paging, holds), findingsAge(reading)
	return answer, err
}

func findingsAge(r fleet.Reading) *fleet.Measured {
	if r.Findings == nil {
		return nil
	}
	return &fleet.Measured{At: r.Findings.At, AgeSeconds: r.Findings.AgeSeconds, Recorded: true, Stale: r.Findings.Age() > fleet.FindingsLife}
}

type erasuresAnswer struct {
	// Erasures has the open ones first, and Requests those that have not begun. Each part has some of both.
	Erasures []erasures.Listed     `json:"erasures"`
	Requests []ledger.RequestState `json:"requests"`
	Paging
}

func readErasures(c call) (erasuresAnswer, error) {
	paging, err := c.paging(listed)
	if err != nil {
		return erasuresAnswer{}, err
	}
	return askLedger(c, func(ctx context.Context, book *ledger.Ledger) (erasuresAnswer, error) {
		answer := erasuresAnswer{[]erasures.Listed{}, []ledger.RequestState{}, paging}
		if book == nil {
			return answer, nil
		}
		waiting, err := book.ErasureBook.WaitingAfter(ctx, paging.Offset, listed+1)
		if err != nil {
			return answer, err
		}
		answer.Requests = cut(&answer.Paging, waiting)
		entries, err := book.ErasureBook.ErasuresAfter(ctx, paging.Offset, listed+1)
		for _, e := range cut(&answer.Paging, entries) {
			line := erasures.Listed{ErasureReport: e.Report, RequestedBy: e.RequestedBy, RequestedAt: e.RequestedAt, FinishedAt: e.FinishedAt, AgeSeconds: e.Age.Seconds()}
			for _, terms := range e.Requests {
				if terms.Reference != "" {
					line.References = append(line.References, terms.Reference)
				}
			}
			answer.Erasures = append(answer.Erasures, line)
		}
		return answer, err
	})
}

type findingsAnswer struct {
	// Measured is nil if no worker has recorded any.
	Measured *fleet.Measured  `json:"measured"`
	Findings []doctor.Finding `json:"findings"`
	Paging
	Command fleet.Command `json:"-"`
}

func readFindings(c call) (answer findingsAnswer, err error) {
	if answer.Paging, err = c.paging(listed); err != nil {
		return answer, err
	}
	reading := c.db.Read(c.Context(), nil)
	answer.Measured, answer.Findings, answer.Command = findingsAge(reading), []doctor.Finding{}, c.db.Command("doctor")
	if reading.Findings != nil {
		answer.Findings = part(&answer.Paging, reading.Findings.Findings)
	}
	return answer, reading.Err
}
