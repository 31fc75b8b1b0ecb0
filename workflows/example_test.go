package workflows_test

import (
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/ebb/ebb/workflows"
)

// Before an upgrade, a replay shows whether the new build can carry on a run that the old one began.
// The command "temporal workflow show --output json" writes such a history.
func ExampleRegister() {
	replayer := worker.NewWorkflowReplayer()
	workflows.Register(replayer)
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	fmt.Println(replayer.ReplayWorkflowHistoryFromJSONFile(quiet, "../e2e/deployment/testdata/v0.1/histories/RotateJob.json"))
	// Output: <nil>
}
