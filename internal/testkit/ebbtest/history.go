package ebbtest

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// Histories returns all that Temporal has recorded for the project's task queue.
func (p *Project) Histories() string {
	p.t.Helper()
	var all strings.Builder
	ctx, c := p.t.Context(), pgtest.TemporalClient(p.t, "")
	listed, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = %q", p.Queue)})
	require.NoError(p.t, err)
	for _, info := range listed.GetExecutions() {
		history := c.GetWorkflowHistory(ctx, info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for history.HasNext() {
			event, err := history.Next()
			require.NoError(p.t, err)
			encoded, err := proto.Marshal(event)
			require.NoError(p.t, err)
			all.Write(encoded)
		}
	}
	return all.String()
}
