package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// checkActions fails before any rule is opened, since opening one may already switch its table.
func checkActions(steps []activities.Step) error {
	for _, step := range steps {
		if action := policy.Action(step.Action); action != policy.ActionArchive && !action.Batched() {
			return unknownAction(step.Rule, action)
		}
	}
	return nil
}

func unknownAction(rule string, action policy.Action) error {
	return temporal.NewNonRetryableApplicationError(
		fmt.Sprintf("rule %s has the action %q, which this worker does not know: run the same version of ebb on all workers", rule, action), job.ErrorFailed, nil)
}
