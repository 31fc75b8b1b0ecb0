package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ebb/ebb/activities"
	"github.com/ebb/ebb/job"
)

// Register adds every workflow to a worker.
func Register(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflowWithOptions(asJob(housekeep), workflow.RegisterOptions{Name: job.Housekeeping})
	registry.RegisterWorkflowWithOptions(asJob(archiveRules), workflow.RegisterOptions{Name: job.ArchiveJob})
	registry.RegisterWorkflowWithOptions(asJob(deleteRules), workflow.RegisterOptions{Name: job.DeleteJob})
	registry.RegisterWorkflowWithOptions(asJob(runInOrder), workflow.RegisterOptions{Name: deleteBranch})
	registry.RegisterWorkflowWithOptions(cancelMessages, workflow.RegisterOptions{Name: job.CancelMessages})
	registry.RegisterWorkflowWithOptions(rotatePairs, workflow.RegisterOptions{Name: job.RotateJob})
	registry.RegisterWorkflowWithOptions(driveQueue, workflow.RegisterOptions{Name: job.CompositionQueue})
	registry.RegisterWorkflowWithOptions(driveQueue, workflow.RegisterOptions{Name: job.PublicationQueue})
	registry.RegisterWorkflowWithOptions(notifyWebhooks, workflow.RegisterOptions{Name: job.Notify})
	registry.RegisterWorkflowWithOptions(switchTables, workflow.RegisterOptions{Name: tableSwitch})
	for _, kind := range activities.Kinds {
		registry.RegisterWorkflowWithOptions(jobOf(kind), workflow.RegisterOptions{Name: kind.Job})
	}
}
