package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
)

// tableSwitch is only ever started by a branch.
const tableSwitch = "TableSwitch"

// switchTables takes the steps prepare, copy, wait, compare, swap and drop. The ledger says which
// comes next. If it fails or is cancelled, closing the rule clears away what it built.
func switchTables(ctx workflow.Context, rule activities.Rule) (err error) {
	for step := activities.FirstSwitchStep; step != "" && err == nil; {
		err = execute(ctx, rule.Name+": "+step, do.Switch, rule, step).Get(ctx, &step)
	}
	return cause(err)
}

func (r ruleRun) switchTables(ctx workflow.Context) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:    fmt.Sprintf("%s-run-%d-switch-%s", workflow.GetInfo(ctx).TaskQueueName, r.rule.Run.ID, r.rule.Name),
		StaticSummary: r.rule.Name, WaitForCancellation: true,
	})
	return workflow.ExecuteChildWorkflow(ctx, tableSwitch, r.rule).Get(ctx, nil)
}
