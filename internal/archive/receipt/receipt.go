// Package receipt writes a record of each event into the archive, chained by hash and signed, and verifies those records.
package receipt

import (
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// Receipt is the record of one event. Its fields are chosen one by one, and none takes an
// error's text, which can quote a row.
type Receipt struct {
	Seal
	Number int64 `json:"number"`
	// Previous is the SHA256 of the receipt before.
	Previous string `json:"previous,omitempty"`
	// Event stands for the event, so that a ledger which comes back from a backup can see that it has its receipt.
	Event string           `json:"event"`
	Kind  ledger.EventKind `json:"kind"`
	At    time.Time        `json:"at"`
	By    string           `json:"by"`

	Run       *Run                 `json:"run,omitempty"`
	Hold      *Hold                `json:"hold,omitempty"`
	Restore   *Restore             `json:"restore,omitempty"`
	Erasure   *Erasure             `json:"erasure,omitempty"`
	KeyChange *ledger.KeyChange    `json:"key_change,omitempty"`
	Export    *ledger.ExportRecord `json:"export,omitempty"`
	// Approvals let rules past the brake.
	Approvals []ledger.Approval `json:"approvals,omitempty"`

	Written []ledger.SegmentRecord `json:"written,omitempty"`
	Read    []ledger.SegmentRecord `json:"read,omitempty"`
	Removed []ledger.SegmentRecord `json:"removed,omitempty"`

	Policy *Policy `json:"policy,omitempty"`
}

// Policy is the policy under which the event came about.
type Policy struct {
	Hash string `json:"hash"`
	// Text has one entry for each line.
	Text []string `json:"text,omitempty"`
}

// Run is what a run did.
type Run struct {
	ID     int64      `json:"id"`
	Status job.Status `json:"status"`
	AsOf   time.Time  `json:"as_of"`
	Rules  []Rule     `json:"rules"`
}

// Rule is what one rule did in a run.
type Rule struct {
	Rule       string            `json:"rule"`
	Action     string            `json:"action"`
	Status     job.Status        `json:"status"`
	Cutoff     time.Time         `json:"cutoff"`
	Tables     []job.TableReport `json:"tables"`
	Kept       job.Kept          `json:"kept,omitzero"`
	Unlinked   int64             `json:"unlinked,omitempty"`
	Tombstones *job.Tombstones   `json:"tombstones,omitempty"`
}

// Hold is a hold that was placed or released.
type Hold struct {
	Name  string `json:"name"`
	Table string `json:"table"`
	// Where and Reason can name a person, and are only in the receipts of earlier releases.
	Where    string     `json:"where,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Until    *time.Time `json:"until,omitempty"`
	PlacedBy string     `json:"placed_by"`
	PlacedAt time.Time  `json:"placed_at"`
}

// Restore is what a restore was asked for, and did.
type Restore struct {
	ID int64 `json:"id"`
	job.RestoreReport
	// MatchedBy names the columns and the search fields that chose the units. Their values are row data.
	MatchedBy []string  `json:"matched_by,omitempty"`
	From      time.Time `json:"from,omitzero"`
	To        time.Time `json:"to,omitzero"`
	Into      string    `json:"into,omitempty"`
}

// Erasure is what an erasure has done since it was requested.
type Erasure struct {
	// Request is its token in the archive's list of erasures.
	Request string `json:"request"`
	ID      int64  `json:"id"`
	Subject string `json:"subject"`
	People  int    `json:"people"`
	// Matched counts the IDs that some row had, and Unmatched the others. The receipts of earlier releases have neither.
	Matched   int               `json:"matched"`
	Unmatched int               `json:"unmatched"`
	Status    job.Status        `json:"status"`
	Tables    []job.ErasedTable `json:"tables"`
	// Requests has the reference and the times of each request that it serves.
	Requests []ledger.Terms `json:"requests,omitempty"`
}

// events lists the IDs of the events that the receipt tells of.
func (r *Receipt) events() []string {
	ids := []string{r.Event}
	for _, segment := range r.Removed {
		ids = append(ids, ledger.RemovalID(segment.Segment))
	}
	return ids
}

// head names the newest receipt, so that its loss shows.
type head struct {
	Seal
	Newest       int64  `json:"newest"`
	NewestSHA256 string `json:"newest_sha256"`
}
