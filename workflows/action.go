package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// actionOf returns a step's action. Release 0.1 sent none, and gave a branch to delete rules only.
func actionOf(step activities.Step) policy.Action {
	switch {
	case step.Action != "":
		return policy.Action(step.Action)
	case step.Branch == "":
		return policy.ActionArchive
	}
	return policy.ActionDelete
}

// checkActions fails before any rule is opened, since opening one may already switch its table.
func checkActions(steps []activities.Step) error {
	for _, step := range steps {
		if action := actionOf(step); action != policy.ActionArchive && !action.Batched() {
			return unknownAction(step.Rule, action)
		}
	}
	return nil
}

func unknownAction(rule string, action policy.Action) error {
	return temporal.NewNonRetryableApplicationError(
		fmt.Sprintf("rule %s has the action %q, which this worker does not know: run the same version of ebb on all workers", rule, action), job.ErrorFailed, nil)
}
