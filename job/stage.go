package job

import (
	"errors"
	"fmt"
)

// The workflows that drive a staging pool's queues. Each takes a StageQueue, and ends when it has
// no action to run and no sleep time to keep.
const (
	CompositionQueue = "CompositionQueue"
	PublicationQueue = "PublicationQueue"
)

// WakeSignal makes a queue's workflow look for actions. It has no payload.
const WakeSignal = "wake"

// StageQueue is the input of a queue's workflow.
type StageQueue struct {
	Pool string `json:"pool"`
	// Database, if set, makes a worker that serves another database refuse the workflow.
	Database string `json:"database,omitempty"`
}

// WorkflowID is the ID of the pool's one workflow of this name.
func (q StageQueue) WorkflowID(taskQueue, workflow string) string {
	if workflow == CompositionQueue {
		return taskQueue + "-stage-compose-" + q.Pool
	}
	return taskQueue + "-stage-publish-" + q.Pool
}

// UnmarshalJSON is strict.
func (q *StageQueue) UnmarshalJSON(data []byte) error {
	type lenient StageQueue
	err := decodeStrictly(data, (*lenient)(q))
	if err == nil && q.Pool == "" {
		err = errors.New("no pool is named")
	}
	if err != nil {
		return fmt.Errorf(`%w: give input like {"pool": "main"}`, err)
	}
	return nil
}
