package job

import "time"

// Status is the state of a run or of one of its rules.
type Status string

// The states. All but StatusPending and StatusRunning are final.
const (
	StatusPending   Status = "pending"
	StatusRunning   Status = "running"
	StatusCompleted Status = "completed"
	// StatusUnfinished leaves due rows for the next run: they were busy, say, or the rule was in use.
	StatusUnfinished Status = "unfinished"
	StatusCancelled  Status = "cancelled"
	StatusFailed     Status = "failed"
)

// Report is the result of a run.
type Report struct {
	Status     Status       `json:"status"`
	Run        int64        `json:"run"`
	AsOf       time.Time    `json:"as_of"`
	PolicyHash string       `json:"policy_hash"`
	Rules      []RuleReport `json:"rules"`
	// Templates sums up each rule that has schemas. A workflow's result then lists at most 100 of the tenants'
	// rules, first those that did not complete, and RulesLeftOut counts the others.
	Templates    []TemplateReport `json:"templates,omitempty"`
	RulesLeftOut int              `json:"rules_left_out,omitempty"`
	// Notes tell of what belongs to no one rule.
	Notes []string `json:"notes,omitempty"`
}

// RuleReport says what one rule did in one run.
type RuleReport struct {
	Rule   string `json:"rule"`
	Action string `json:"action"`
	Status Status `json:"status"`
	// Template names the rule with schemas that made this one, and Schema is the tenant's.
	Template string `json:"template,omitempty"`
	Schema   string `json:"schema,omitempty"`
	// Reason says why the rule did not complete.
	Reason    string    `json:"reason,omitempty"`
	Cutoff    time.Time `json:"cutoff"`
	Technique string    `json:"technique,omitempty"`
	// Tables starts with the rule's own table, and goes on with its children.
	Tables []TableReport `json:"tables"`
	Kept   Kept          `json:"kept"`
	// Unlinked counts the rows whose reference to a removed row was set to NULL or its default.
	Unlinked    int64         `json:"unlinked,omitempty"`
	Tombstones  *Tombstones   `json:"tombstones,omitempty"`
	Maintenance []Maintenance `json:"maintenance,omitempty"`
	// Bytes is zero where no row went.
	Bytes Bytes `json:"bytes,omitzero"`
	// Notes tell of what happened besides the removal of rows.
	Notes   []string `json:"notes,omitempty"`
	Seconds float64  `json:"seconds"`
}

// TableReport counts one table's removed rows. An archived or moved row counts as deleted too.
type TableReport struct {
	Table    string `json:"table"`
	Deleted  int64  `json:"deleted"`
	Archived int64  `json:"archived"`
	Moved    int64  `json:"moved,omitempty"`
	// Redacted rows are still there, and are not counted as deleted.
	Redacted int64 `json:"redacted,omitempty"`
	// Requested counts the people whose erasure a rule has asked for.
	Requested int64 `json:"requested,omitempty"`
}

// Done counts the rows that the rule has removed, redacted or asked to erase.
func (t TableReport) Done() int64 { return t.Deleted + t.Redacted + t.Requested }

// Tombstones counts the rows that a rule wrote in place of those it removed.
type Tombstones struct {
	Table   string `json:"table"`
	Written int64  `json:"written"`
}

// Maintenance is the upkeep of one table after a removal. The sizes take in its indexes, and
// leave out partitions that are too young to have lost a row.
type Maintenance struct {
	Table string `json:"table"`
	// Steps has "vacuum", "reindex" or both.
	Steps       []string `json:"steps"`
	BytesBefore int64    `json:"bytes_before"`
	BytesAfter  int64    `json:"bytes_after"`
}

// Kept counts the units that a rule owns and left although they are not young, each under one reason.
type Kept struct {
	// Held units have a row under a hold.
	Held int64 `json:"held"`
	// Referenced units are needed by a row that does not go with them.
	Referenced int64 `json:"referenced"`
	// Unless units are protected by the rule's unless, or by a rule on a child's table.
	Unless int64 `json:"unless"`
	// NoAge units have a NULL age, or an unset one such as 0.
	NoAge int64 `json:"no_age"`
	// Busy units were locked or changing at each try.
	Busy int64 `json:"busy"`
	// TooLarge units could not be removed in time even on their own.
	TooLarge int64 `json:"too_large,omitempty"`
	// Newest units are among the last of their group, which keep_last keeps.
	Newest int64 `json:"newest,omitempty"`
	// Rejected units could not be moved or redacted, because the database refused to write them.
	Rejected int64 `json:"rejected,omitempty"`
}

// Total is the number of kept units.
func (k Kept) Total() int64 {
	return k.Held + k.Referenced + k.Unless + k.NoAge + k.Busy + k.TooLarge + k.Newest + k.Rejected
}

// Add adds other's counts to k.
func (k *Kept) Add(other Kept) {
	k.Held += other.Held
	k.Referenced += other.Referenced
	k.Unless += other.Unless
	k.NoAge += other.NoAge
	k.Busy += other.Busy
	k.TooLarge += other.TooLarge
	k.Newest += other.Newest
	k.Rejected += other.Rejected
}

// Progress is the live state of one rule. Activities carry it in their heartbeats.
type Progress struct {
	Rule   string `json:"rule"`
	Status Status `json:"status"`
	// Units counts removed rows of the rule's own table, and Rows those of all its tables.
	Units int64 `json:"units"`
	Rows  int64 `json:"rows"`
	Kept  int64 `json:"kept"`
	// Expected estimates how many units the rule will remove or keep.
	Expected int64   `json:"expected"`
	Seconds  float64 `json:"seconds"`
	// Waiting says what holds the rule up, or what it does while no row goes.
	Waiting string `json:"waiting,omitempty"`
}
