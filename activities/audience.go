package activities

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
)

// courtesyTimeout bounds a question to Temporal whose answer a run can do without.
const courtesyTimeout = 2 * time.Second

// AnonymousStarter stands for the starter of a job whose request names none.
const AnonymousStarter = "a Temporal client"

// Audience says by which means a run can tell of itself.
type Audience struct {
	// Searchable means that the namespace has all of ebb's search attributes. Setting one that it lacks would stall the workflow.
	Searchable bool `json:"searchable,omitempty"`
	Webhooks   bool `json:"webhooks,omitempty"`
}

// FindAudience is a local activity.
func (a *Activities) FindAudience(ctx context.Context) (Audience, error) {
	p := a.policies.lastSound()
	searchable := isSearchable(ctx, activity.GetClient(ctx), activity.GetInfo(ctx).Namespace)
	return Audience{Searchable: searchable, Webhooks: p != nil && len(p.Notify) > 0}, nil
}

// starterOf names who started a job whose request does not say.
func starterOf(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, courtesyTimeout)
	defer cancel()
	execution := activity.GetInfo(ctx).WorkflowExecution
	history := activity.GetClient(ctx).GetWorkflowHistory(ctx, execution.ID, execution.RunID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return AnonymousStarter
	}
	first, err := history.Next()
	if identity := first.GetWorkflowExecutionStartedEventAttributes().GetIdentity(); err == nil && identity != "" {
		return AnonymousStarter + " (" + identity + ")"
	}
	return AnonymousStarter
}
