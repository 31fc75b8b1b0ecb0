// Package archives verifies, reindexes, expires and rewrites an archive for a command, and gives each outcome a status.
package archives

import (
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// Restored is what a restore did, or would do.
type Restored struct {
	ledger.RestoreOutcome
	DryRun bool `json:"dry_run,omitempty"`
}

// Views is a script that gives another tool views of the archived rows.
type Views struct {
	Script string `json:"script"`
}

// StatusOf is the status of work that met these faults.
func StatusOf(faults []*format.Fault) job.Status {
	if len(faults) > 0 {
		return job.StatusFailed
	}
	return job.StatusCompleted
}
