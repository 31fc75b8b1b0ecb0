// Package job holds the names, requests and results that callers and workflows share.
package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The workflows that a caller may start. Each takes a Request, or no input, and returns a Report.
const (
	// Housekeeping runs every rule.
	Housekeeping = "Housekeeping"
	// ArchiveJob runs the archive rules.
	ArchiveJob = "ArchiveJob"
	// DeleteJob runs the delete rules, in a control and a data branch.
	DeleteJob = "DeleteJob"
)

// QueryProgress is the workflow query that a job and each of its children answer with a RunProgress.
const QueryProgress = "progress"

// RunProgress is the live state of a run. Run is 0 until the run has begun.
type RunProgress struct {
	Run   int64      `json:"run"`
	Rules []Progress `json:"rules"`
}

// DefaultTaskQueue is the task queue where none is set. It starts every workflow's ID.
const DefaultTaskQueue = "ebb"

// The types of the application errors with which a job fails.
const (
	// ErrorRefused is a bad request or policy. Nothing was touched.
	ErrorRefused = "Refused"
	// ErrorFailed means that a rule failed. The error's details hold the Report.
	ErrorFailed = "Failed"
)

// Request is the input of a job. The zero value asks for all of the job's rules, as of now.
type Request struct {
	// Rules names the rules to run. Nil means all.
	Rules []string `json:"rules,omitempty"`
	// AsOf is the moment from which periods count back. It may not lie in the future.
	AsOf time.Time `json:"as_of,omitzero"`
	// PolicyHash, if set, makes a worker that reads another policy refuse the job.
	PolicyHash string `json:"policy_hash,omitempty"`
	// Database, if set, makes a worker that serves another database refuse the job.
	Database string `json:"database,omitempty"`
	// StartedBy goes into the ledger.
	StartedBy string `json:"started_by,omitempty"`
	// Window, such as "4h", stops the run as unfinished after that long.
	Window string `json:"window,omitempty"`
	// Schedule names the policy's schedule that started the job.
	Schedule string `json:"schedule,omitempty"`
	// KeepGoing fails a rule that no longer fits the database, and runs the others. A scheduled run always does.
	KeepGoing bool `json:"keep_going,omitempty"`
	// SearchPath, if set, lists the schemas in which the caller looked up the policy's bare names.
	// A worker for which one of them means something else refuses the job.
	SearchPath []string `json:"search_path,omitempty"`
	// Part is a child workflow's share of its parent's run. Callers leave it empty.
	Part json.RawMessage `json:"part,omitempty"`
}

// UnmarshalJSON is strict, so that a mistyped key cannot mean "all rules".
func (r *Request) UnmarshalJSON(data []byte) error {
	type lenient Request
	var input struct {
		lenient
		Rules json.RawMessage `json:"rules"`
	}
	if err := decodeStrictly(data, &input); err != nil {
		return fmt.Errorf(`%w: give no input, or one like {"rules": ["orders"]}`, err)
	}
	*r = Request(input.lenient)
	if input.Rules == nil {
		return nil
	}
	if err := json.Unmarshal(input.Rules, &r.Rules); err != nil || len(r.Rules) == 0 {
		return errors.New(`"rules" must list at least one name: leave the key out to run all rules`)
	}
	return nil
}

// decodeStrictly is json.Unmarshal, but refuses unknown keys.
func decodeStrictly[Input any](data []byte, input *Input) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(input)
}
