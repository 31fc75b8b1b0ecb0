package worker

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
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

// ownVersion has the ledger's too, since all builds from a checkout may go by one name.
func ownVersion() string {
	return fmt.Sprintf("%s, ledger %d", version.String(), dbschema.Ledger.Latest())
}

// carryOnOtherVersions takes over the work of other versions at once, and then whenever some of it is stuck, until stop is called.
func carryOnOtherVersions(ctx context.Context, c client.Client, pool *pgxpool.Pool, taskQueue string) (stop func()) {
	successor := runs.Successor{
		Client: c, TaskQueue: taskQueue, Version: ownVersion(),
		Ledger: func(ctx context.Context) (*ledger.Ledger, error) { return ledger.Upgraded(ctx, pool) },
	}
	look := func(ctx context.Context, onlyStuck bool) {
		limited, cancel := context.WithTimeout(ctx, otherVersionsPoll)
		defer cancel()
		if err := successor.CarryOn(limited, onlyStuck); err != nil && ctx.Err() == nil {
			slog.Warn("could not look for runs that another version of ebb left open", "error", err)
		}
	}
	look(ctx, false)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for pace.Sleep(ctx, otherVersionsPoll) == nil {
			look(ctx, true)
		}
	}()
	return func() {
		cancel()
		<-stopped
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
