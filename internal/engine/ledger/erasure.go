package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// ErasureRecord is a request to erase some people, as the ledger and the archive's list both have it.
type ErasureRecord struct {
	Token   string `json:"token"`
	Subject string `json:"subject"`
	People  int    `json:"people"`
	// IDs and ParentKeys are encrypted under the EBB_KEY whose fingerprint is Key.
	IDs         []byte    `json:"ids"`
	ParentKeys  [][]byte  `json:"parent_keys,omitempty"`
	Key         string    `json:"key"`
	RequestedBy string    `json:"requested_by"`
	RequestedAt time.Time `json:"requested_at"`
	// Requests are those that it serves, in the order of its IDs. A command that gave no reference leaves none.
	Requests []Terms `json:"requests,omitempty"`
	// FinishedAt is nil while the request is open.
	FinishedAt *time.Time `json:"finished_at,omitempty"`
	Lapses     []Lapse    `json:"lapses,omitempty"`
}

// Lapse is a time whose commits were lost. The IDs may have been given out again in it, and rows of the new people archived.
type Lapse struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Erasure is a request, and how far this ledger has come with it.
type Erasure struct {
	ErasureRecord
	ID int64
	// Only the segments that were read from CleanBefore to CrossedAt can have rows that it found in the live tables, or would have.
	CleanBefore, CrossedAt time.Time
	// ArchiveOnly means that it was finished, and then older segments turned up.
	ArchiveOnly bool
	// AgainAfter, if set, is when the request was last known to be done in the tables, which may since have come back from a backup.
	AgainAfter *time.Time
	// Dismissed has the places, from 1, of the IDs that someone has said are other people's now.
	Dismissed []int
	// Notes are encrypted.
	Notes []byte
	// Resting means that scheduled runs leave it alone for now.
	Resting bool
	// Age is the time from the request until it was finished, or until now, by the database's clock.
	Age time.Duration
	// Matched is a bitmap of the IDs that have matched a row.
	Matched []byte
	Report  job.ErasureReport
	// Cause is for the receipt, and is set by the attempt. There is none without an archive.
	Cause Cause

	// lane is the attempt's, and nil in a request that was only read.
	lane *Lane
}

// InDoubt reports whether lost commits may have given its IDs to other people, so that rows may wait for a review.
func (e Erasure) InDoubt() bool { return e.AgainAfter != nil || len(e.Lapses) > 0 }

const erasureColumns = `token::text, subject, people, ids, parent_keys, key, requested_by, requested_at, finished_at, id, clean_before, crossed_at, archive_only,
	again_after, dismissed, notes, requests, lapses,
	coalesce(rests_until > now(), false), coalesce(finished_at, now()) - requested_at, matched, report,
	EXISTS (` + erasureAtWork + ` AND run.token = erasure.token::text)`

const erasureAtWork = `SELECT FROM ebb.run JOIN ebb.rule_run r ON r.run = run.id
	WHERE ` + openJob + ` AND run.kind = 'erasure' AND r.status = 'running' AND r.lease_until > now()`

func scanErasure(row pgx.CollectableRow) (e Erasure, err error) {
	var leased bool
	r := &e.Report
	err = row.Scan(&e.Token, &e.Subject, &e.People, &e.IDs, &e.ParentKeys, &e.Key, &e.RequestedBy, &e.RequestedAt, &e.FinishedAt,
		&e.ID, &e.CleanBefore, &e.CrossedAt, &e.ArchiveOnly, &e.AgainAfter, &e.Dismissed, &e.Notes, &e.Requests, &e.Lapses, &e.Resting, &e.Age, &e.Matched, r, &leased)
	r.Erasure, r.Subject, r.IDs, r.Tables = e.ID, e.Subject, e.People, append([]job.ErasedTable{}, r.Tables...)
	switch {
	case e.FinishedAt != nil:
		r.Status = job.StatusCompleted
	case leased:
		r.Status = job.StatusRunning
	case r.Status != job.StatusFailed && r.Status != job.StatusUnfinished:
		r.Status, r.Waits = job.StatusPending, []string{"the next run"}
	}
	return e, err
}

func oneErasure(rows pgx.Rows, _ error) (Erasure, error) {
	e, err := pgx.CollectOneRow(rows, scanErasure)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRun
	}
	return e, err
}

// Erasures lists every request, oldest first.
func (l ErasureBook) Erasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure ORDER BY requested_at, id`)
	return pgx.CollectRows(rows, scanErasure)
}

// OpenErasures lists the requests that are not finished, oldest first.
func (l ErasureBook) OpenErasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE finished_at IS NULL ORDER BY requested_at, id`)
	return pgx.CollectRows(rows, scanErasure)
}

// LapsedErasuresAt lists the requests with lapses that were still open at a moment, or are now if that is the zero time.
func (l ErasureBook) LapsedErasuresAt(ctx context.Context, moment time.Time) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE lapses <> '[]' AND (finished_at IS NULL OR $2 AND finished_at > $1)`, moment, !moment.IsZero())
	return pgx.CollectRows(rows, scanErasure)
}

// Erasure reads one request, or returns ErrNoRun.
func (l ErasureBook) Erasure(ctx context.Context, token string) (Erasure, error) {
	return oneErasure(l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE token::text = $1`, token))
}

// ErasureState is the little of a request that is compared with the archive's list.
type ErasureState struct {
	Token, Subject, Key string
	Finished            bool
}

// ErasureStates lists every request, without its IDs and keys.
func (l ErasureBook) ErasureStates(ctx context.Context) ([]ErasureState, error) {
	rows, _ := l.pool.Query(ctx, `SELECT token::text, subject, key, finished_at IS NOT NULL FROM ebb.erasure ORDER BY id`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ErasureState])
}

// AddErasure records a new request.
func (l ErasureBook) AddErasure(ctx context.Context, r ErasureRecord) error {
	return l.writeUnderKey(ctx, r.Key, func(tx pgx.Tx) error { return addErasure(ctx, tx, r, nil) })
}

// AdoptErasure opens a request that the archive lists, unless the ledger has it. It looks through the whole
// archive even if it was finished, since the files may have come back from a backup too.
func (l ErasureBook) AdoptErasure(ctx context.Context, r ErasureRecord) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		lapse := Lapse{From: *cmp.Or(r.FinishedAt, &r.RequestedAt)}
		if err := tx.QueryRow(ctx, `SELECT now()`).Scan(&lapse.To); err != nil {
			return err
		}
		adopted := r
		adopted.Lapses = append(slices.Clone(r.Lapses), lapse)
		return addErasure(ctx, tx, adopted, &lapse.From)
	})
}

// LapseOpenErasures is for a take-over, before which the open requests may have gone further than this ledger knows.
func (l ErasureBook) LapseOpenErasures(ctx context.Context) error {
	_, err := l.exec(ctx, `UPDATE ebb.erasure SET lapses = lapses || jsonb_build_object('from', requested_at, 'to', now()) WHERE finished_at IS NULL`)
	return err
}

func addErasure(ctx context.Context, tx pgx.Tx, r ErasureRecord, againAfter *time.Time) error {
	if err := restartRestoresOfPeople(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb.erasure (token, subject, people, ids, parent_keys, key, requested_by, requested_at, again_after, requests, lapses)
		VALUES ($1, $2, $3, $4, coalesce($5::bytea[], '{}'), $6, $7, $8, $9, $10, $11) ON CONFLICT (token) DO NOTHING`,
		r.Token, r.Subject, r.People, r.IDs, r.ParentKeys, r.Key, r.RequestedBy, r.RequestedAt, againAfter, append([]Terms{}, r.Requests...), append([]Lapse{}, r.Lapses...))
	if err != nil || len(r.Requests) == 0 {
		return err
	}
	return linkRequests(ctx, tx, r.Token)
}

// reopenErasures has some requests look through the whole archive again, and shuts out the attempts at them.
func reopenErasures(ctx context.Context, tx pgx.Tx, which string, args ...any) error {
	rows, _ := tx.Query(ctx, `
		UPDATE ebb.erasure SET archive_only = archive_only OR finished_at IS NOT NULL, finished_at = NULL, clean_before = 'epoch', rests_until = NULL
		WHERE `+which+` RETURNING token::text`, args...)
	tokens, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(tokens) == 0 {
		return err
	}
	return fenceJobs(ctx, tx, `token = ANY($1)`, tokens)
}

// ReopenErasure has a request look through the whole archive again.
func (l ErasureBook) ReopenErasure(ctx context.Context, token string) error {
	return l.write(ctx, func(tx pgx.Tx) error { return reopenErasures(ctx, tx, `token::text = $1`, token) })
}

// ReopenErasuresAfter is ReopenErasure for each request that a segment which was read at this moment has escaped.
func (l ErasureBook) ReopenErasuresAfter(ctx context.Context, readAt time.Time) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		return reopenErasures(ctx, tx, `greatest(crossed_at, clean_before) >= $1`, readAt)
	})
}

// ErasedSince reports whether an erasure has worked on the live tables since a moment.
func (l ErasureBook) ErasedSince(ctx context.Context, moment time.Time) (erased bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.erasure WHERE crossed_at >= $1)`, moment).Scan(&erased)
	return erased, err
}

// FailedErasure is an open erasure whose last attempt failed.
type FailedErasure struct {
	ID     int64
	Reason string
}

// FailedErasures lists them, oldest first, whoever asked for them.
func (l ErasureBook) FailedErasures(ctx context.Context) ([]FailedErasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT id, coalesce(report->'waits'->>0, '') FROM ebb.erasure WHERE finished_at IS NULL AND report->>'status' = 'failed' ORDER BY id`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[FailedErasure])
}

// FailErasure records a failure that no attempt has, such as the want of a key to begin one.
func (l ErasureBook) FailErasure(ctx context.Context, token, reason string) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.erasure SET report = report || jsonb_build_object('status', 'failed', 'waits', ARRAY[$2::text])
		WHERE token::text = $1 AND finished_at IS NULL AND report->>'status' IS DISTINCT FROM 'failed'
			AND NOT EXISTS (`+erasureAtWork+` AND run.token = $1)`, token, reason)
	return err
}
