package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// startNotifying hands a notice to a workflow that outlives the run, so that no webhook can hold the run up.
func startNotifying(ctx workflow.Context, notice activities.Notice) {
	info := workflow.GetInfo(ctx)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:    job.NotifyID(info.TaskQueueName, info.WorkflowExecution.RunID),
		StaticSummary: "tell the webhooks how the run ended", ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
	})
	if err := workflow.ExecuteChildWorkflow(ctx, job.Notify, notice).GetChildWorkflowExecution().Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("the webhooks will not hear of this run", "error", err)
	}
}

// notifyWebhooks posts to the webhooks side by side, each until it takes its message, refuses it for good, or the message is stale.
func notifyWebhooks(ctx workflow.Context, notice activities.Notice) error {
	var messages []activities.Notification
	if err := execute(ctx, "decide who hears what", do.ComposeNotifications, notice).Get(ctx, &messages); err != nil {
		return cause(err)
	}
	var posts []workflow.Future
	for _, message := range messages {
		posts = append(posts, workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary:                "post to the webhook in " + message.URLEnv,
			ScheduleToCloseTimeout: message.Patience(),
			HeartbeatTimeout:       activities.HeartbeatTimeout,
			RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Minute},
		}), do.PostNotification, message))
	}
	var failed error
	for _, post := range posts {
		failed = cmp.Or(failed, post.Get(ctx, nil))
	}
	return cause(failed)
}
