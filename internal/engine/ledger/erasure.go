package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// ErasureRecord is a request to erase some people, as the ledger and the archive's list both have it.
type ErasureRecord struct {
	Token   string `json:"token"`
	Subject string `json:"subject"`
	People  int    `json:"people"`
	// IDs are encrypted under the EBB_KEY whose fingerprint is Key.
	IDs         []byte    `json:"ids"`
	Key         string    `json:"key"`
	RequestedBy string    `json:"requested_by"`
	RequestedAt time.Time `json:"requested_at"`
	// FinishedAt is nil while the request is open.
	FinishedAt *time.Time `json:"finished_at,omitempty"`
}

// Erasure is a request, and how far this ledger has come with it.
type Erasure struct {
	ErasureRecord
	ID int64
	// OpenedAt is when this ledger learnt of it. With ArchiveWasClean, no segment that was read earlier has the people.
	OpenedAt        time.Time
	ArchiveWasClean bool
	// Resting means that scheduled runs leave it alone for now.
	Resting bool
	// Age is the time from the request until it was finished, or until now, by the database's clock.
	Age time.Duration
	// Matched is a bitmap of the IDs that have matched a row. ParentKeys are encrypted.
	Matched, ParentKeys []byte
	Report              job.ErasureReport
}

const erasureColumns = `token::text, subject, people, ids, key, requested_by, requested_at, finished_at, id, opened_at, archive_was_clean,
	coalesce(rests_until > now(), false), coalesce(finished_at, now()) - requested_at, matched, parent_keys, report, coalesce(lease_until > now(), false)`

func scanErasure(row pgx.CollectableRow) (e Erasure, err error) {
	var leased bool
	r := &e.Report
	err = row.Scan(&e.Token, &e.Subject, &e.People, &e.IDs, &e.Key, &e.RequestedBy, &e.RequestedAt, &e.FinishedAt,
		&e.ID, &e.OpenedAt, &e.ArchiveWasClean, &e.Resting, &e.Age, &e.Matched, &e.ParentKeys, r, &leased)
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

// Erasures lists every request, oldest first.
func (l *Ledger) Erasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure ORDER BY requested_at, id`)
	return pgx.CollectRows(rows, scanErasure)
}

// OpenErasures lists the requests that are not finished, oldest first.
func (l *Ledger) OpenErasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE finished_at IS NULL ORDER BY requested_at, id`)
	return pgx.CollectRows(rows, scanErasure)
}

// Erasure reads one request, or returns ErrNoRun.
func (l *Ledger) Erasure(ctx context.Context, token string) (Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE token::text = $1`, token)
	e, err := pgx.CollectOneRow(rows, scanErasure)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRun
	}
	return e, err
}

// AddErasure records a request as open, unless the ledger has it. One that the archive has finished is new to the live tables only.
func (l *Ledger) AddErasure(ctx context.Context, r ErasureRecord) error {
	_, err := l.exec(ctx, `
		INSERT INTO ebb.erasure (token, subject, people, ids, key, requested_by, requested_at, archive_was_clean)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (token) DO NOTHING`,
		r.Token, r.Subject, r.People, r.IDs, r.Key, r.RequestedBy, r.RequestedAt, r.FinishedAt != nil)
	return err
}

// ReopenErasure has a finished request done again.
func (l *Ledger) ReopenErasure(ctx context.Context, token string) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.erasure SET finished_at = NULL, opened_at = now(), archive_was_clean = false, stale_until = NULL, rests_until = NULL
		WHERE token::text = $1 AND finished_at IS NOT NULL`, token)
	return err
}
