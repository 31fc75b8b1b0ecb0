package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Terms is what a request says besides its subject and its IDs.
type Terms struct {
	Token       string     `json:"token"`
	People      int        `json:"people"`
	Reference   string     `json:"reference,omitempty"`
	NotBefore   *time.Time `json:"not_before,omitempty"`
	RequestedBy string     `json:"requested_by"`
	RequestedAt time.Time  `json:"requested_at"`
	// Queued means that no command waits for its erasure, so a worker starts that.
	Queued bool `json:"queued,omitempty"`
}

// DueAt is when the request may begin.
func (t Terms) DueAt() time.Time {
	if t.NotBefore != nil && t.NotBefore.After(t.RequestedAt) {
		return *t.NotBefore
	}
	return t.RequestedAt
}

// Request is a request that has not begun as an erasure, as the ledger and the archive's list both have it.
type Request struct {
	Terms
	Subject string `json:"subject"`
	// IDs and Marks are encrypted under the EBB_KEY whose fingerprint is Key. A cancelled request has none of the three.
	IDs   []byte   `json:"ids,omitempty"`
	Marks [][]byte `json:"marks,omitempty"`
	Key   string   `json:"key,omitempty"`
	// MarkedAt is nil until the IDs have been checked against the subject.
	MarkedAt    *time.Time `json:"marked_at,omitempty"`
	CancelledAt *time.Time `json:"cancelled_at,omitempty"`

	// PlainID is the application's, until it has been encrypted.
	PlainID string `json:"-"`
	// RequestedIn is the ID of the application's transaction, or "".
	RequestedIn string `json:"-"`
	// Resting means that workers leave it alone for now.
	Resting  bool `json:"-"`
	revision int
}

// Record is the part of a request that is encrypted as an erasure's is.
func (r Request) Record() ErasureRecord {
	return ErasureRecord{Token: r.Token, Subject: r.Subject, IDs: r.IDs, ParentKeys: r.Marks, Key: r.Key}
}

const (
	requestColumns = `token::text, people, reference, not_before, requested_by, requested_at, subject, ids, marks, key, marked_at, cancelled_at,
		coalesce(plain_id, ''), coalesce(requested_in::text, ''), coalesce(rests_until > now(), false), revision`
	notBegun = `erasure IS NULL AND cancelled_at IS NULL`
	// forgetPeople is for a request whose IDs have gone into an erasure, or are no longer wanted.
	forgetPeople = `plain_id = NULL, ids = NULL, marks = NULL, key = '', problem = ''`
)

func scanRequest(row pgx.CollectableRow) (r Request, err error) {
	r.Queued = true
	err = row.Scan(&r.Token, &r.People, &r.Reference, &r.NotBefore, &r.RequestedBy, &r.RequestedAt, &r.Subject, &r.IDs, &r.Marks, &r.Key,
		&r.MarkedAt, &r.CancelledAt, &r.PlainID, &r.RequestedIn, &r.Resting, &r.revision)
	return r, err
}

// RequestStep picks the requests that are ready for one step. None picks a request that has begun.
type RequestStep string

// The steps, in their order.
const (
	ToMark  RequestStep = `cancelled_at IS NULL AND marked_at IS NULL`
	ToList  RequestStep = `listed_revision < revision AND plain_id IS NULL`
	ToBegin RequestStep = `cancelled_at IS NULL AND marked_at IS NOT NULL AND coalesce(not_before <= now(), true)`
)

// RequestsFor lists the requests that are ready for a step, oldest first. It leaves out one that an open transaction is cancelling.
func (l ErasureBook) RequestsFor(ctx context.Context, step RequestStep) (requests []Request, err error) {
	err = l.write(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT `+requestColumns+` FROM ebb.request WHERE erasure IS NULL AND `+string(step)+` ORDER BY requested_at, token FOR SHARE SKIP LOCKED`)
		requests, err = pgx.CollectRows(rows, scanRequest)
		return err
	})
	return requests, err
}

// WaitingRequests lists all that have neither begun nor been cancelled, oldest first.
func (l ErasureBook) WaitingRequests(ctx context.Context) ([]Request, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+requestColumns+` FROM ebb.request WHERE `+notBegun+` ORDER BY requested_at, token`)
	return pgx.CollectRows(rows, scanRequest)
}

// AddRequest records a new request whose IDs are encrypted.
func (l ErasureBook) AddRequest(ctx context.Context, r Request) error {
	return l.writeUnderKey(ctx, r.Key, func(tx pgx.Tx) error { return addRequest(ctx, tx, r) })
}

// AdoptRequest records a request that the archive lists. Where the ledger has it, only a cancellation or earlier marks count.
func (l ErasureBook) AdoptRequest(ctx context.Context, r Request) error {
	return l.write(ctx, func(tx pgx.Tx) error { return addRequest(ctx, tx, r) })
}

func addRequest(ctx context.Context, tx pgx.Tx, r Request) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb.request (token, people, reference, not_before, requested_by, requested_at, subject, ids, marks, key, marked_at, cancelled_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (token) DO UPDATE SET plain_id = NULL, ids = $8, marks = $9, key = $10, marked_at = $11, cancelled_at = $12, problem = '', revision = request.revision + 1
		WHERE request.erasure IS NULL AND request.cancelled_at IS NULL AND ($12 IS NOT NULL OR $11 < coalesce(request.marked_at, 'infinity'))`,
		r.Token, r.People, r.Reference, r.NotBefore, r.RequestedBy, r.RequestedAt, r.Subject, r.IDs, r.Marks, r.Key, r.MarkedAt, r.CancelledAt)
	return err
}

// SaveRequests stores the IDs and the marks of some requests in place of what the application gave. The first marks that are stored stand.
func (l ErasureBook) SaveRequests(ctx context.Context, key string, requests []Request) error {
	return l.writeUnderKey(ctx, key, func(tx pgx.Tx) error {
		for _, r := range requests {
			_, err := tx.Exec(ctx, `
				UPDATE ebb.request SET plain_id = NULL, ids = $2, marks = $3, key = $4, marked_at = $5, problem = '', rests_until = NULL, revision = revision + 1
				WHERE token = $1 AND marked_at IS NULL AND `+notBegun, r.Token, r.IDs, r.Marks, key, r.MarkedAt)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// BlockRequests says why some requests cannot go on, and has workers leave them alone for a while.
func (l ErasureBook) BlockRequests(ctx context.Context, tokens []string, problem string, rest time.Duration) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.request SET problem = $2, rests_until = now() + $3::interval WHERE token IN (
			SELECT token FROM ebb.request WHERE token = ANY($1::uuid[]) AND cancelled_at IS NULL AND (problem <> $2 OR $3::interval > '0') FOR UPDATE SKIP LOCKED)`,
		tokens, problem, rest)
	return err
}

// MarkListed records that the archive has a request as it was read. If it has changed since, it is to be listed again.
func (l ErasureBook) MarkListed(ctx context.Context, r Request) error {
	_, err := l.exec(ctx, `UPDATE ebb.request SET listed_revision = $2, problem = CASE WHEN marked_at IS NULL THEN problem ELSE '' END WHERE token = $1`, r.Token, r.revision)
	return err
}

// ErrRequestTaken means that a request was cancelled or begun since it was read, or is being so.
var ErrRequestTaken = errors.New("a request was cancelled or begun meanwhile")

// BeginRequests records the erasure that serves r.Requests, unless one of them is taken. The notes and againAfter may be nil.
func (l ErasureBook) BeginRequests(ctx context.Context, r ErasureRecord, notes []byte, againAfter *time.Time) error {
	return l.writeUnderKey(ctx, r.Key, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `SELECT FROM ebb.request WHERE token = ANY($1::uuid[]) AND `+notBegun+` FOR UPDATE SKIP LOCKED`, r.RequestTokens())
		if err != nil {
			return err
		}
		if int(tag.RowsAffected()) != len(r.Requests) {
			return ErrRequestTaken
		}
		if err := addErasure(ctx, tx, r, againAfter); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE ebb.erasure SET notes = $2 WHERE token = $1`, r.Token, notes)
		return err
	})
}

// RequestTokens lists the tokens of the requests that an erasure serves.
func (r ErasureRecord) RequestTokens() (tokens []string) {
	for _, terms := range r.Requests {
		tokens = append(tokens, terms.Token)
	}
	return tokens
}

// linkRequests has an erasure's requests show as begun. A ledger that came from a backup may lack them, or have them as waiting.
func linkRequests(ctx context.Context, tx pgx.Tx, erasure string) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO ebb.request (token, subject, people, reference, not_before, requested_by, requested_at, erasure)
		SELECT r.token, e.subject, r.people, coalesce(r.reference, ''), r.not_before, r.requested_by, r.requested_at, e.token
		FROM ebb.erasure e, jsonb_populate_recordset(NULL::ebb.request, e.requests) r WHERE e.token = $1
		ON CONFLICT (token) DO UPDATE SET erasure = excluded.erasure, cancelled_at = NULL, `+forgetPeople, erasure)
	return err
}

// noteUnmatched marks the requests of a finished erasure that found none of their people. One that was done before may have found them then.
func noteUnmatched(ctx context.Context, tx pgx.Tx, e Erasure, unmatched []int) error {
	var tokens []string
	first := 1
	for _, terms := range e.Requests {
		from, _ := slices.BinarySearch(unmatched, first)
		first += terms.People
		if to, _ := slices.BinarySearch(unmatched, first); to-from == terms.People {
			tokens = append(tokens, terms.Token)
		}
	}
	_, err := tx.Exec(ctx, `
		UPDATE ebb.request SET unmatched = NOT unmatched
		WHERE erasure = $1 AND unmatched <> (token IN (SELECT unnest($2::uuid[])) AND (unmatched OR $3))`, e.Token, tokens, e.AgainAfter == nil && !e.ArchiveOnly)
	return err
}

// CancelRequests withdraws those of some requests that have not begun, as ebb.cancel_erasure does for an application.
func (l ErasureBook) CancelRequests(ctx context.Context, tokens []string) error {
	_, err := l.exec(ctx, `UPDATE ebb.request SET cancelled_at = now(), revision = revision + 1, `+forgetPeople+` WHERE token = ANY($1::uuid[]) AND `+notBegun, tokens)
	return err
}

// QueuedErasures lists the open erasures that a worker is to start. One that someone has cancelled is left to the runs.
func (l ErasureBook) QueuedErasures(ctx context.Context) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT `+erasureColumns+` FROM ebb.erasure
		WHERE finished_at IS NULL AND requests @> '[{"queued": true}]' AND coalesce(rests_until <= now(), true) AND NOT EXISTS (
			SELECT FROM ebb.run WHERE run.token = erasure.token::text AND (run.status = 'cancelled' OR run.ended_at > now() - interval '10 minutes'))
		ORDER BY id`)
	return pgx.CollectRows(rows, scanErasure)
}

// The states of a request that has no erasure's status.
const (
	RequestReceived  = "received"
	RequestScheduled = "scheduled"
	RequestBlocked   = "blocked"
	RequestCancelled = "cancelled"
)

// RequestState is a row of the view ebb.erasure_requests.
type RequestState struct {
	Request     string     `json:"request"`
	Subject     string     `json:"subject"`
	Reference   string     `json:"reference,omitempty"`
	RequestedBy string     `json:"requested_by"`
	RequestedAt time.Time  `json:"requested_at"`
	NotBefore   *time.Time `json:"not_before,omitempty"`
	State       string     `json:"state"`
	Detail      string     `json:"detail,omitempty"`
	// Erasure is 0 until the request has begun.
	Erasure int64      `json:"erasure,omitempty"`
	EndedAt *time.Time `json:"ended_at,omitempty"`
}

// DueAt is when the request may begin.
func (r RequestState) DueAt() time.Time {
	return Terms{RequestedAt: r.RequestedAt, NotBefore: r.NotBefore}.DueAt()
}

// RequestStates lists the requests, oldest first: all, or only those that have not ended.
func (l ErasureBook) RequestStates(ctx context.Context, onlyOpen bool) ([]RequestState, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT request::text, subject, coalesce(reference, ''), requested_by, requested_at, not_before, state, coalesce(detail, ''), coalesce(erasure, 0), ended_at
		FROM ebb.erasure_requests WHERE NOT $1 OR ended_at IS NULL ORDER BY requested_at, request`, onlyOpen)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[RequestState])
}

// HasOpenRequests reports whether a worker may have anything to do about requests.
func (l ErasureBook) HasOpenRequests(ctx context.Context) (has bool, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM ebb.request WHERE erasure IS NULL AND (cancelled_at IS NULL OR listed_revision < revision))
			OR EXISTS (SELECT FROM ebb.erasure WHERE finished_at IS NULL AND requests <> '[]')`).Scan(&has)
	return has, err
}
