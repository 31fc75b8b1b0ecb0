package worker

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// queryTimeout keeps a slow database from holding up the workflow that is being asked.
const queryTimeout = 3 * time.Second

// liveProgress completes the answer to job.QueryProgress from the ledger. A query leaves no trace
// in the history, so reading the database for it costs no determinism.
type liveProgress struct {
	interceptor.WorkerInterceptorBase
	book *ledger.Ledger
}

func (p *liveProgress) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &progressQuery{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, book: p.book}
}

type progressQuery struct {
	interceptor.WorkflowInboundInterceptorBase
	book *ledger.Ledger
}

func (q *progressQuery) HandleQuery(asked workflow.Context, query *interceptor.HandleQueryInput) (any, error) {
	answer, err := q.Next.HandleQuery(asked, query)
	progress, ok := answer.(job.RunProgress)
	if err != nil || !ok {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	if progress.Run == 0 { // an erasure's or a restore's workflow does not know its run
		if run, err := q.book.Find(ctx, workflow.GetInfo(asked).WorkflowExecution.RunID); err == nil {
			progress.Run = run.ID
		}
	}
	states, err := q.book.States(ctx, progress.Run)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	progress.Rules = append(progress.Rules, ledger.SumProgress(states)...)
	return progress, nil
}
