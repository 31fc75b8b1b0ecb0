package job

import (
	"cmp"
	"slices"
)

// EraseJob erases people from the tables and the archive. It takes a Ticket, and returns an ErasureReport.
const EraseJob = "EraseJob"

// ErasureReport says what an erasure has done so far or, in a dry run, would do. It has no ID.
type ErasureReport struct {
	// Erasure is the request's number in the ledger, and 0 in a dry run.
	Erasure int64  `json:"erasure"`
	Subject string `json:"subject"`
	// IDs counts those that were given.
	IDs    int           `json:"ids"`
	Status Status        `json:"status"`
	Tables []ErasedTable `json:"tables"`
	// Segments counts those that were rewritten or removed.
	Segments int `json:"segments"`
	// Unmatched has the position, from 1, of each given ID that no live or archived row has.
	Unmatched []int `json:"unmatched,omitempty"`
	// Undecided has the position of each ID that has rows again, which are not recognised as the erased person's.
	Undecided []int `json:"undecided,omitempty"`
	// Waits says what keeps the erasure from finishing.
	Waits []string `json:"waits,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// ErasedTable counts the people's rows in one table.
type ErasedTable struct {
	Table    string     `json:"table"`
	Live     ErasedRows `json:"live"`
	Archived ErasedRows `json:"archived"`
	// Reason is the policy's, for a table whose rows are retained.
	Reason string `json:"reason,omitempty"`
}

// ErasedRows sorts rows by what became of them.
type ErasedRows struct {
	Deleted  int64 `json:"deleted"`
	Redacted int64 `json:"redacted"`
	// Retained rows stay because the policy says so, and Deferred ones until what they wait for is gone.
	Retained int64 `json:"retained"`
	Deferred int64 `json:"deferred"`
}

// Add adds other's counts to r.
func (r *ErasedRows) Add(other ErasedRows) {
	r.Deleted += other.Deleted
	r.Redacted += other.Redacted
	r.Retained += other.Retained
	r.Deferred += other.Deferred
}

// Add adds the counts of some tables to the report's.
func (r *ErasureReport) Add(tables []ErasedTable) {
	for _, more := range tables {
		table := r.Table(more.Table)
		table.Live.Add(more.Live)
		table.Archived.Add(more.Archived)
		table.Reason = cmp.Or(more.Reason, table.Reason)
	}
}

// Table returns a table's counts, and starts them if there are none. The pointer is valid until the next call.
func (r *ErasureReport) Table(name string) *ErasedTable {
	i := slices.IndexFunc(r.Tables, func(t ErasedTable) bool { return t.Table == name })
	if i < 0 {
		i, r.Tables = len(r.Tables), append(r.Tables, ErasedTable{Table: name})
	}
	return &r.Tables[i]
}
