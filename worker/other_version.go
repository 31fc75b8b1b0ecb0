package worker

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/internal/version"
)

// otherVersionsPoll is how often a worker looks for what the last worker of another version has left.
const otherVersionsPoll = 15 * time.Second

// ownVersion includes the ledger's version, since all builds from a checkout may have the same name.
func ownVersion() string {
	return fmt.Sprintf("%s, ledger %d", version.String(), dbschema.Ledger.Latest())
}

// carryOnOtherVersions takes over the open work of other versions: all of it, or only what is stuck.
func (w *Worker) carryOnOtherVersions(ctx context.Context, onlyStuck bool) {
	successor := runs.Successor{
		Client: w.client, TaskQueue: w.options.TaskQueue, Version: ownVersion(),
		Ledger: func(ctx context.Context) (*ledger.Ledger, error) { return ledger.Upgraded(ctx, w.background) },
	}
	limited, cancel := context.WithTimeout(ctx, otherVersionsPoll)
	defer cancel()
	w.warn(ctx, "could not look for runs that another version of ebb left open", successor.CarryOn(limited, onlyStuck))
}

func (w *Worker) watchOtherVersions(ctx context.Context) {
	for pace.Sleep(ctx, otherVersionsPoll) == nil {
		w.carryOnOtherVersions(ctx, true)
	}
}

// versionMarker puts this version into the memo of each workflow that has no parent.
type versionMarker struct {
	interceptor.WorkerInterceptorBase
}

func (*versionMarker) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &markedWorkflow{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type markedWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (m *markedWorkflow) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (any, error) {
	if workflow.GetInfo(ctx).ParentWorkflowExecution == nil {
		_ = workflow.UpsertMemo(ctx, map[string]any{runs.VersionMemo: ownVersion()}) // text always encodes
	}
	return m.Next.ExecuteWorkflow(ctx, input)
}
