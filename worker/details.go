package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// maxDetailRows is how many rules the Web UI is shown.
const maxDetailRows = 50

// LiveDetails gives a run's workflows a table of its rules in Temporal's Web UI, read from the ledger whenever
// someone looks. Put one into both the client's ContextPropagators and the worker's Options.
//
// It propagates nothing. The SDK answers the Web UI's query by itself, and a propagator is all that it calls
// first. A timer could refresh the details too, but each tick would add to the history.
type LiveDetails struct {
	book atomic.Pointer[ledger.Ledger]
}

// Inject does nothing.
func (*LiveDetails) Inject(context.Context, workflow.HeaderWriter) error { return nil }

// InjectFromWorkflow does nothing.
func (*LiveDetails) InjectFromWorkflow(workflow.Context, workflow.HeaderWriter) error { return nil }

// Extract does nothing.
func (*LiveDetails) Extract(ctx context.Context, _ workflow.HeaderReader) (context.Context, error) {
	return ctx, nil
}

// ExtractToWorkflow refreshes the details, which are no part of the history. A workflow has none until it has a run.
func (d *LiveDetails) ExtractToWorkflow(asked workflow.Context, _ workflow.HeaderReader) (workflow.Context, error) {
	book := d.book.Load()
	if book == nil || workflow.GetCurrentDetails(asked) == "" {
		return asked, nil
	}
	info := workflow.GetInfo(asked)
	details, err := readDetails(book, cmp.Or(info.RootWorkflowExecution, &info.WorkflowExecution).RunID)
	if err != nil {
		details = "The ledger was not read: " + human.Markdown(err.Error())
	}
	workflow.SetCurrentDetails(asked, details)
	return asked, nil
}

func readDetails(book *ledger.Ledger, execution string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	run, err := book.Find(ctx, execution)
	if err != nil {
		return "", err
	}
	states, err := book.States(ctx, run.ID)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Run %d, started by %s, as of %s: **%s**\n\n", run.ID, human.Markdown(run.StartedBy), human.Moment(run.AsOf), run.Status)
	text.WriteString(human.MarkdownHeader("Rule", "Action", "Status", ">Rows", ">Kept", ">Time", "Why"))
	if len(states) > maxDetailRows {
		order := []job.Status{job.StatusRunning, job.StatusFailed, job.StatusUnfinished, job.StatusCancelled, job.StatusPending, job.StatusCompleted}
		slices.SortStableFunc(states, func(a, b ledger.RuleState) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	}
	for _, state := range states[:min(len(states), maxDetailRows)] {
		text.WriteString(human.MarkdownRow(state.Rule, state.Action, string(state.Status),
			human.Count(state.Progress().Rows), human.Count(state.Kept.Total()), human.Seconds(state.Seconds), cmp.Or(state.Reason, state.Waiting)))
	}
	if len(states) > maxDetailRows {
		fmt.Fprintf(&text, "\n`ebb runs %d` has %d more rules.\n", run.ID, len(states)-maxDetailRows)
	}
	return text.String(), nil
}
