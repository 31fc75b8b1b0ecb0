package doctor

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/ops/schedule"
)

func init() { checks = append(checks, Check{"worker", noWorker}, Check{"schedule", straySchedules}) }

func noWorker(_ context.Context, e *Exam) ([]Finding, error) {
	c := e.Cluster
	finding := Finding{Severity: Problem, Subject: "task queue " + c.TaskQueue, Summary: "no worker serves it, so no job runs", Remedy: "ebb worker"}
	switch {
	case c.Absent && !schedule.AnyIn(e.Policy):
		return nil, nil // ebb run brings its own Temporal and worker
	case c.Absent:
		finding.Evidence = "the policy has scheduled jobs, but " + c.Err.Error()
	case c.Err != nil:
		finding.Summary, finding.Evidence = "Temporal cannot be asked about it", c.Err.Error()
		finding.Remedy = "check the cluster and the TEMPORAL_* variables with: temporal operator cluster health"
	case !c.Served:
		finding.Evidence = "Temporal has seen no poll in the last minute"
	default:
		return nil, nil
	}
	return []Finding{finding}, nil
}

func straySchedules(_ context.Context, e *Exam) (findings []Finding, _ error) {
	for _, s := range e.Cluster.Schedules {
		finding := Finding{Severity: Problem, Subject: "schedule " + s.Name}
		switch {
		case s.Standing != schedule.InStep:
			finding.Summary, finding.Remedy = "Temporal does not match the policy", "ebb schedule apply"
			finding.Evidence = fmt.Sprintf("%s is %s", s.ID, s.Standing)
			if s.Standing == schedule.Foreign || s.Standing == schedule.Unclaimed {
				finding.Remedy = schedule.ForeignRemedy
			}
		case s.Paused:
			finding.Summary, finding.Evidence = "it starts no runs", s.ID+" is paused in Temporal"
			finding.Remedy = "temporal schedule toggle --unpause --schedule-id " + s.ID
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings, nil
}
