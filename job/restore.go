package job

// RestoreJob puts archived units back. It takes a Ticket, and returns a RestoreReport.
const RestoreJob = "RestoreJob"

// RestoreReport says what a restore did or, in a dry run, would do.
type RestoreReport struct {
	Status Status `json:"status"`
	// Reason says why the restore did not complete.
	Reason string `json:"reason,omitempty"`
	Rule   string `json:"rule"`
	// Undoes is the run whose work on the rule is put back, or 0.
	Undoes int64 `json:"undoes,omitempty"`
	// Chosen counts the units that the filters chose. Those that share a row with one come along.
	Chosen int64 `json:"chosen"`
	// Restored units were put back, Present ones were there already, and Conflicts were left in the archive.
	Restored  int64           `json:"restored"`
	Present   int64           `json:"present"`
	Conflicts int64           `json:"conflicts"`
	Tables    []RestoredTable `json:"tables"`
	// Hold names the hold on the restored rows.
	Hold  string   `json:"hold,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// LeftOut says what else stayed out, besides the units in conflict.
	LeftOut []string `json:"left_out,omitempty"`
}

// Whole reports whether all that was asked for is back.
func (r RestoreReport) Whole() bool {
	return r.Status == StatusCompleted && r.Conflicts == 0 && len(r.LeftOut) == 0
}

// RestoredTable counts the rows that were put into one table.
type RestoredTable struct {
	Table    string `json:"table"`
	Restored int64  `json:"restored"`
}
