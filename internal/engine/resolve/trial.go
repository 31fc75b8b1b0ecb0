package resolve

import (
	"time"

	"github.com/ebb/ebb/internal/catalog"
)

const (
	// trialTime is how long a condition is tried on a table. A hold must not wait for a full count.
	trialTime = 500 * time.Millisecond
	// maxLockedAtOnce is the most partitions that a trial locks together. More could fill the server's lock table.
	maxLockedAtOnce = 1000
)

// TryOn calls try with each part of a table, as a FROM clause, and the time that is left. It reports whether all had their turn.
// Each call must let go of its locks.
func TryOn(table *catalog.Table, try func(from string, left time.Duration) error) (whole bool, err error) {
	if len(table.Members) <= maxLockedAtOnce {
		return true, try(table.SQL(), trialTime)
	}
	left, end := trialTime, time.Now().Add(trialTime)
	for _, leaf := range table.Leaves() {
		if left < time.Millisecond {
			return false, nil
		}
		if err := try("ONLY "+leaf.SQL(), left); err != nil {
			return false, err
		}
		left = time.Until(end)
	}
	return true, nil
}
