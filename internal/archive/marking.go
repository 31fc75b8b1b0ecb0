package archive

import (
	"context"
	"sync"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// markingQueue has the callers in this process that want one ledger's marker raised in one archive.
type markingQueue struct {
	turn chan struct{}
	// arrived numbers the callers, and waiting counts those that have not left. Both need the lock of markings.
	arrived, waiting int
	// served is the last caller that had arrived before a successful write began. It needs the turn.
	served int
}

type markingKey struct {
	book *ledger.Ledger
	url  string
}

var markings = struct {
	sync.Mutex
	queues map[markingKey]*markingQueue
}{queues: map[markingKey]*markingQueue{}}

// shareMarking lets callers that wait together share one write, as in a group commit. A write serves only those
// who arrived before it began, so its generation is later than all that they had committed.
// It calls pause and then write, unless another's write has served this caller.
func shareMarking(ctx context.Context, key markingKey, pause, write func() error) (shared bool, err error) {
	markings.Lock()
	queue := markings.queues[key]
	if queue == nil {
		queue = &markingQueue{turn: make(chan struct{}, 1)}
		markings.queues[key] = queue
	}
	queue.arrived++
	queue.waiting++
	number := queue.arrived
	markings.Unlock()
	defer func() {
		markings.Lock()
		defer markings.Unlock()
		if queue.waiting--; queue.waiting == 0 {
			delete(markings.queues, key)
		}
	}()

	select {
	case queue.turn <- struct{}{}:
		defer func() { <-queue.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if number <= queue.served {
		return true, nil
	}
	if err := pause(); err != nil {
		return false, err
	}
	markings.Lock()
	last := queue.arrived
	markings.Unlock()
	if err := write(); err != nil {
		return false, err
	}
	queue.served = last
	return false, nil
}
