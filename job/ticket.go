package job

import "errors"

// Ticket is the input of a job whose request a command has recorded in the ledger, such as an erasure or a restore.
// It names no row and no person, so it may stand in a workflow's history.
type Ticket struct {
	Token string `json:"token"`
	// PolicyHash and SearchPath, if set, are the caller's, which the worker's must agree with.
	PolicyHash string   `json:"policy_hash,omitempty"`
	SearchPath []string `json:"search_path,omitempty"`
	// Window, such as "1h", stops the job as unfinished after that long.
	Window string `json:"window,omitempty"`
}

// UnmarshalJSON is strict.
func (t *Ticket) UnmarshalJSON(data []byte) error {
	type lenient Ticket
	if decodeStrictly(data, (*lenient)(t)) != nil || t.Token == "" {
		return errors.New("this job needs a token from the ledger: start it with its command, such as ebb erase or ebb restore")
	}
	return nil
}
