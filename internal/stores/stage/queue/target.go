package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ebb/ebb/internal/stores/stage"
)

// Item is one version of a canonical item, as an endpoint gets it.
type Item struct {
	IdempotencyKey string          `json:"idempotency_key"`
	Type           string          `json:"type"`
	Key            json.RawMessage `json:"key"`
	Version        int64           `json:"version"`
	Attributes     json.RawMessage `json:"attributes"`
	// Deleted means that the sender has deleted the item.
	Deleted bool `json:"deleted,omitempty"`
}

// Refusals maps the version of each item that a target refused to the reason.
type Refusals map[int64]string

// Unavailable is a fault that may pass.
type Unavailable struct {
	Cause error
	// RetryAfter is how long the target asked to be left alone, if it did.
	RetryAfter time.Duration
}

func (u *Unavailable) Error() string { return u.Cause.Error() }

// badBatch means that the target refused a batch because of some item in it.
type badBatch string

func (b badBatch) Error() string { return string(b) }

// destination is an open table or endpoint. No error that it returns holds a credential.
type destination interface {
	deliver(ctx context.Context, items []Item, refused Refusals) error
	close()
}

// openTarget reads a target's credentials from the environment.
func (t *task) openTarget(settings stage.Target) (destination, error) {
	if settings.Table != nil {
		return openTable(settings, t)
	}
	// An endpoint that stores its answers would replay its refusal to a batch with the old key.
	var round string
	if t.kind == Resend {
		round = fmt.Sprintf("resend %d", t.id)
	}
	return openEndpoint(settings, t.Pool, round)
}

// send delivers a batch. If the batch is refused as a whole, send halves it until it has found the faulty items.
// After an error, which may be an *Unavailable, any of the items may have arrived.
func send(ctx context.Context, to destination, items []Item, refused Refusals) error {
	err := to.deliver(ctx, items, refused)
	reason, bad := errors.AsType[badBatch](err)
	switch {
	case !bad:
		return err
	case len(items) == 1:
		refused[items[0].Version] = string(reason)
		return nil
	}
	if err := send(ctx, to, items[:len(items)/2], refused); err != nil {
		return err
	}
	return send(ctx, to, items[len(items)/2:], refused)
}

func fromEnvironment(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("%s is unset or empty: set it in the worker's environment", name)
}
