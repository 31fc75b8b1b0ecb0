package job

import (
	"fmt"
	"time"
)

// RotateJob rotates the table pairs of the calls store. It takes a RotateRequest, or no input,
// and returns a RotateReport.
const RotateJob = "RotateJob"

// RotateRequest chooses pairs. The zero value asks for all that the policy names.
type RotateRequest struct {
	Client string `json:"client,omitempty"`
	// Kind is "responses" or "ids".
	Kind string `json:"kind,omitempty"`
	// Wait makes an early job wait for its turn however long that takes, as a schedule's should.
	// Without it, a job waits for at most a tenth of the period.
	Wait bool `json:"wait,omitempty"`
}

// UnmarshalJSON is strict, so that a mistyped key cannot mean "all pairs".
func (r *RotateRequest) UnmarshalJSON(data []byte) error {
	type lenient RotateRequest
	if err := decodeStrictly(data, (*lenient)(r)); err != nil {
		return fmt.Errorf(`%w: give no input, or one like {"client": "shop", "kind": "responses"}`, err)
	}
	return nil
}

// RotateReport is the result of a RotateJob.
type RotateReport struct {
	Pairs []Rotation `json:"pairs"`
}

// Rotation says what became of one pair.
type Rotation struct {
	Client string `json:"client"`
	Kind   string `json:"kind"`
	// Rotated is false if the last rotation was less than a period ago.
	Rotated bool `json:"rotated"`
	// Next is the earliest time of the next rotation.
	Next time.Time `json:"next"`
}
