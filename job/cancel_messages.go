package job

import (
	"fmt"
	"slices"
	"time"
)

// CancelMessages cancels stored messages in batches. It takes a CancelRequest and returns a CancelReport.
const CancelMessages = "CancelMessages"

// MessageFilter narrows a choice of stored messages. The zero value leaves all.
type MessageFilter struct {
	Interface string `json:"interface,omitempty"`
	// From and To bound the time of intake. From is included, and To is not.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// CancelRequest chooses the messages to cancel.
type CancelRequest struct {
	// States has at least one of "error", "not_restartable" and "blacklisted".
	States []string `json:"states"`
	MessageFilter
	// Database, if set, makes a worker that serves another database refuse the job.
	Database string `json:"database,omitempty"`
}

// Check returns an error unless the request names states that can be cancelled in bulk.
func (r CancelRequest) Check() error {
	other := func(state string) bool {
		return state != "error" && state != "not_restartable" && state != "blacklisted"
	}
	if len(r.States) == 0 || slices.ContainsFunc(r.States, other) {
		return fmt.Errorf(`"states" must list some of error, not_restartable and blacklisted, not %q`, r.States)
	}
	return nil
}

// UnmarshalJSON is strict, so that a mistyped filter cannot mean "all messages".
func (r *CancelRequest) UnmarshalJSON(data []byte) error {
	type lenient CancelRequest
	if err := decodeStrictly(data, (*lenient)(r)); err != nil {
		return fmt.Errorf(`%w: give input like {"states": ["error"], "interface": "orders"}`, err)
	}
	return nil
}

// CancelReport is the result of CancelMessages.
type CancelReport struct {
	Cancelled int64 `json:"cancelled"`
	// Busy messages, or their queues, were locked at each try. Run the job again for them.
	Busy int64 `json:"busy"`
}
