// Package archives verifies, reindexes, expires and rewrites an archive for a command, and gives each outcome a status.
package archives

import (
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/job"
)

// StatusOf is the status of work that met these faults.
func StatusOf(faults []*format.Fault) job.Status {
	if len(faults) > 0 {
		return job.StatusFailed
	}
	return job.StatusCompleted
}
