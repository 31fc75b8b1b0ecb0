package ledger

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// EventKind says what a receipt tells of.
type EventKind string

// The kinds of event.
const (
	EventRun      EventKind = "run"
	EventHold     EventKind = "hold"
	EventRelease  EventKind = "release"
	EventRestore  EventKind = "restore"
	EventExpiry   EventKind = "expiry"
	EventErasure  EventKind = "erasure"
	EventApproval EventKind = "approval"
	EventKey      EventKind = "key"
	EventExport   EventKind = "export"
)

// Cause says who brings an event about, and under which policy.
type Cause struct {
	By, Archive, TaskQueue, PolicyHash, PolicyText string
}

// CauseOf is the cause of what someone does under a policy.
func CauseOf(by, taskQueue string, p *policy.Policy) Cause {
	return Cause{by, p.Archive.URL, taskQueue, p.Hash, p.TextWithoutSecrets()}
}

// Event is something that has no receipt yet, or one segment's part in it.
type Event struct {
	// ID and Batch are made up if they are "". The events of one batch make one receipt.
	ID, Batch string
	Kind      EventKind
	At        time.Time
	Cause
	// The receipt waits for the end of the Run or the Restore, if one is set.
	Run    int64
	Detail EventDetail

	restore int64
	// early keeps the event back until its batch is complete.
	early bool
}

// EventDetail is what the ledger's other tables will not be able to tell later.
type EventDetail struct {
	Hold      *Hold              `json:"hold,omitempty"`
	Erasure   *job.ErasureReport `json:"erasure,omitempty"`
	Export    *ExportRecord      `json:"export,omitempty"`
	Approvals []Approval         `json:"approvals,omitempty"`
	KeyChange *KeyChange         `json:"key_change,omitempty"`
	// Requests are those that an erasure serves.
	Requests []Terms `json:"requests,omitempty"`
	// Token is a restore's or an erasure's, and Read names the segments that a restore worked on.
	Token string   `json:"token,omitempty"`
	Read  []string `json:"read,omitempty"`
	// Removed has left the archive, and Written names its replacement, if it has one.
	Removed *SegmentRecord `json:"removed,omitempty"`
	Written string         `json:"written,omitempty"`
}

// ExportRecord is an export as a receipt has it. It does not say whose rows they were.
type ExportRecord struct {
	Subject string          `json:"subject"`
	Status  job.Status      `json:"status"`
	Tables  []ExportedTable `json:"tables"`
}

// ExportedTable counts one table's rows in an export.
type ExportedTable struct {
	Table    string `json:"table"`
	Live     int64  `json:"live"`
	Archived int64  `json:"archived"`
	// Partial counts those of both that may be someone else's, and show only their tie to the person.
	Partial int64 `json:"partial,omitempty"`
}

// Rows counts those of all tables.
func (r ExportRecord) Rows() (rows int64) {
	for _, table := range r.Tables {
		rows += table.Live + table.Archived
	}
	return rows
}

// SegmentRecord is a segment as a receipt has it.
type SegmentRecord struct {
	Segment string `json:"segment"`
	Rule    string `json:"rule"`
	// Checksum stands for the contents of the data files.
	Checksum string `json:"checksum"`
	// Files is empty if the manifest was not to be had.
	Files []FileRecord `json:"files,omitempty"`
	// Keep and Cutoff are those by which it expired.
	Keep   string    `json:"keep,omitempty"`
	Cutoff time.Time `json:"cutoff,omitzero"`
}

// FileRecord is one file of a segment.
type FileRecord struct {
	Path   string `json:"path"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Record is the segment without its files.
func (s Segment) Record() SegmentRecord {
	return SegmentRecord{Segment: s.Name, Rule: s.Rule, Checksum: s.Checksum}
}

// RemovalID is the ID of the event in which a segment leaves the archive.
func RemovalID(segment string) string { return "segment/" + segment }

func addEvent(ctx context.Context, tx pgx.Tx, e Event) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb.event (id, batch, kind, ready, run, restore, caused_by, archive, task_queue, policy_hash, policy_text, detail)
		VALUES (coalesce(nullif($1, ''), gen_random_uuid()::text), coalesce(nullif($2, ''), gen_random_uuid()::text),
			$3, $4, nullif($5::bigint, 0), nullif($6::bigint, 0), $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO NOTHING`,
		e.ID, e.Batch, e.Kind, !e.early, e.Run, e.restore, e.By, e.Archive, e.TaskQueue, e.PolicyHash, e.PolicyText, e.Detail)
	return err
}

// AddEvent records an event that changes nothing else in the ledger, unless one with its ID is waiting.
func (l ReceiptBook) AddEvent(ctx context.Context, e Event) error {
	return l.write(ctx, func(tx pgx.Tx) error { return addEvent(ctx, tx, e) })
}

// addHoldEvent records that a hold was placed or released in this transaction. Its condition and reason may name a person, and stay out.
func addHoldEvent(ctx context.Context, tx pgx.Tx, kind EventKind, id int64) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb.event (kind, caused_by, detail)
		SELECT $1, coalesce(released_by, placed_by), jsonb_build_object('hold', jsonb_build_object(
			'name', name, 'table', format('%I.%I', table_schema, table_name),
			'until', until, 'placed_by', placed_by, 'placed_at', placed_at, 'restore', restore))
		FROM ebb.hold WHERE id = $2`, kind, id)
	return err
}

// ExpectRestoreReceipt has a running restore get a receipt at its end, however that comes.
func (l RestoreBook) ExpectRestoreReceipt(ctx context.Context, r Restore, cause Cause) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if err := r.Record(ctx, tx, RestoreOutcome{}, nil); err != nil {
			return err
		}
		return addEvent(ctx, tx, Event{ID: "restore/" + r.Token, Kind: EventRestore, Cause: cause, restore: r.ID, Detail: EventDetail{Token: r.Token}})
	})
}

// addRemoval keeps a replaced segment for the erasure's next receipt.
func (e Erasure) addRemoval(ctx context.Context, tx pgx.Tx, x Excision) error {
	return addEvent(ctx, tx, Event{
		ID: RemovalID(x.Original.Name), Batch: e.Token, Kind: EventErasure, early: true, Detail: EventDetail{Removed: &x.Record, Written: x.Copy.Name},
	})
}

// addEvent records the erasure as it stands, in one batch with the removals since its last event.
func (e Erasure) addEvent(ctx context.Context, tx pgx.Tx, status job.Status) error {
	if e.Cause.Archive == "" {
		return nil
	}
	now, err := oneErasure(tx.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE id = $1`, e.ID))
	if err != nil {
		return err
	}
	now.Report.Status = status // it reads as running until its run has ended
	batch := rand.Text()
	_, err = tx.Exec(ctx, `UPDATE ebb.event SET batch = $2, ready = true, archive = $3, task_queue = $4 WHERE batch = $1`, e.Token, batch, e.Cause.Archive, e.Cause.TaskQueue)
	if err != nil {
		return err
	}
	return addEvent(ctx, tx, Event{Batch: batch, Kind: EventErasure, Cause: e.Cause, Detail: EventDetail{Token: e.Token, Erasure: &now.Report, Requests: now.Requests}})
}

// NextEvents returns the events of the oldest receipt that an archive lacks, or none.
// A run's receipt waits until its segments are settled, but for a day at most.
func (l ReceiptBook) NextEvents(ctx context.Context, archive, taskQueue string) ([]Event, error) {
	rows, _ := l.pool.Query(ctx, `
		WITH due AS (
			SELECT e.id, batch, coalesce(run.ended_at, restore.ended_at, e.at) AS at
			FROM ebb.event e LEFT JOIN ebb.run ON run.id = e.run LEFT JOIN ebb.restore ON restore.id = e.restore
			WHERE ready AND (e.archive IN ('', $1) OR e.task_queue = nullif($2, ''))
				AND (e.restore IS NULL OR restore.ended_at IS NOT NULL)
				AND (e.run IS NULL OR run.ended_at < now() - interval '1 day' OR run.ended_at IS NOT NULL AND NOT EXISTS (
					SELECT FROM ebb.segment s WHERE s.run = e.run AND state IN ('written', 'closed'))))
		SELECT id, due.batch, kind, due.at, caused_by, archive, task_queue, policy_hash, policy_text, coalesce(run, 0), detail
		FROM due JOIN ebb.event USING (id)
		WHERE due.batch = (SELECT batch FROM due GROUP BY batch ORDER BY max(at), batch LIMIT 1) ORDER BY due.at, id`, archive, taskQueue)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (e Event, err error) {
		err = row.Scan(&e.ID, &e.Batch, &e.Kind, &e.At, &e.By, &e.Archive, &e.TaskQueue, &e.PolicyHash, &e.PolicyText, &e.Run, &e.Detail)
		return e, err
	})
}

// SegmentsOfRun lists the segments that have rows which a run removed.
func (l Inventory) SegmentsOfRun(ctx context.Context, run int64) ([]Segment, error) {
	return l.segmentsWhere(ctx, `run = $1 AND state IN ('written', 'closed', 'sealed')`, run)
}

// SegmentsNamed lists those of some segments that the ledger still has.
func (l Inventory) SegmentsNamed(ctx context.Context, names []string) ([]Segment, error) {
	return l.segmentsWhere(ctx, `name = ANY($1)`, names)
}
