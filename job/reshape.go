package job

// PartitionJob turns a table into a partitioned one, and CompactJob gives a bloated table's disk back.
// Each takes a Ticket, and returns a ReshapeReport.
const (
	PartitionJob = "PartitionJob"
	CompactJob   = "CompactJob"
)

// ReshapeReport says how a table's conversion or compaction went.
type ReshapeReport struct {
	// Run is 0 if no worker began the job.
	Run    int64  `json:"run"`
	Table  string `json:"table"`
	Status Status `json:"status"`
	// Reason says why the job did not complete.
	Reason string `json:"reason,omitempty"`
	// Swapped means that the new table is in place, even if the job stopped afterwards.
	Swapped bool `json:"swapped"`
	// BytesBefore and BytesAfter count the table with its indexes.
	BytesBefore int64    `json:"bytes_before"`
	BytesAfter  int64    `json:"bytes_after"`
	Notes       []string `json:"notes,omitempty"`
}
