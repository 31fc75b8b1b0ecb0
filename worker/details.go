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

// ExtractToWorkflow refreshes the details, which are no part of the history. They begin with the run's number once there is one.
func (d *LiveDetails) ExtractToWorkflow(asked workflow.Context, _ workflow.HeaderReader) (workflow.Context, error) {
	var run int64
	book := d.book.Load()
	if read, _ := fmt.Sscanf(workflow.GetCurrentDetails(asked), "Run %d", &run); read == 0 || book == nil {
		return asked, nil
	}
	details, err := readDetails(book, run)
	if err != nil {
		details = fmt.Sprintf("Run %d could not be read from the ledger: %s", run, human.Markdown(err.Error()))
	}
	workflow.SetCurrentDetails(asked, details)
	return asked, nil
}

func readDetails(book *ledger.Ledger, id int64) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	run, err := book.Get(ctx, id)
	if err != nil {
		return "", err
	}
	states, err := book.States(ctx, id)
	if err != nil {
		return "", err
	}
	var table, remarks strings.Builder
	table.WriteString(human.MarkdownHeader("Rule", "Action", "Status", ">Rows", ">Kept", ">Time"))
	if len(states) > maxDetailRows {
		order := []job.Status{job.StatusRunning, job.StatusFailed, job.StatusUnfinished, job.StatusCancelled, job.StatusPending, job.StatusCompleted}
		slices.SortStableFunc(states, func(a, b ledger.RuleState) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
		fmt.Fprintf(&remarks, "- `ebb runs %d` has %s.\n", id, human.Counted(int64(len(states)-maxDetailRows), "more rule"))
		states = states[:maxDetailRows]
	}
	for _, state := range states {
		table.WriteString(human.MarkdownRow(state.Rule, state.Action, string(state.Status),
			human.Count(state.Progress().Rows), human.Count(state.Kept.Total()), human.Seconds(state.Seconds)))
		if why := cmp.Or(state.Reason, state.Waiting); why != "" {
			fmt.Fprintf(&remarks, "- **%s:** %s\n", human.Markdown(state.Rule), human.Markdown(why))
		}
	}
	// The Web UI leaves no room between a table's cells.
	padded := strings.ReplaceAll(table.String(), " |", "\u2003|")
	return fmt.Sprintf("Run %d is **%s**. Started by %s, as of %s.\n\n%s\n%s", id, run.Status, human.Markdown(run.StartedBy), human.Moment(run.AsOf), padded, &remarks), nil
}
