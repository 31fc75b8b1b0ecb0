package schedule

import "fmt"

// Cluster is what Temporal says of one task queue.
type Cluster struct {
	TaskQueue string
	// Err says why the rest is unknown. Absent means that no cluster is configured and no local one runs.
	Err       error
	Absent    bool
	Served    bool
	Schedules []State
}

// Doubts says why a next run, which comes from the policy, would not happen.
func (c Cluster) Doubts() (notes []string) {
	if c.Err != nil {
		return []string{"the next runs may not happen: " + c.Err.Error()}
	}
	if !c.Served {
		notes = append(notes, fmt.Sprintf("no worker is polling task queue %q: start ebb worker", c.TaskQueue))
	}
	for _, s := range c.Schedules {
		if s.Standing != InStep {
			notes = append(notes, fmt.Sprintf("schedule %s is %s: %s", s.Name, s.Standing, s.Remedy()))
		} else if s.Paused {
			notes = append(notes, fmt.Sprintf("schedule %s is paused in Temporal", s.Name))
		}
	}
	return notes
}
