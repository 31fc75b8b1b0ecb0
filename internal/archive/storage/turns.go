package storage

import (
	"context"
	"maps"
	"sync"
	"time"
)

// OnceASecond is the gap for a service that answers a second write to a name within a second with HTTP 429.
const OnceASecond = 1100 * time.Millisecond

// recentWrites remembers the names that may not be written again yet.
type recentWrites struct {
	mutex sync.Mutex
	until map[string]time.Time
}

func (r *recentWrites) note(key string, gap time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.until == nil {
		r.until = map[string]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(r.until, func(_ string, end time.Time) bool { return end.Before(now) })
	r.until[key] = now.Add(gap)
}

func (r *recentWrites) await(ctx context.Context, key string) error {
	r.mutex.Lock()
	rest := time.Until(r.until[key])
	r.mutex.Unlock()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(rest):
		return nil
	}
}

// AwaitTurn waits until the store takes another write to the key from this process. Put waits by itself,
// so this is for a caller that checks something first, and wants no delay between that and its Put.
func AwaitTurn(ctx context.Context, store Store, key string) error {
	if b, ok := store.(*bucket); ok {
		return b.written.await(ctx, key)
	}
	return nil
}
