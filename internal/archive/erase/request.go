// Package erase takes people out of the live tables and the archive, and keeps them out of restores.
// Their IDs are only ever parameters of statements, and are in no error and no report.
package erase

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// MaxIDs bounds one request, whose IDs travel with each of its transactions.
const MaxIDs = 100_000

// Request is a checked request to erase some people.
type Request struct {
	// Reference, if set, is kept in plain with the request and in its receipts.
	Reference string

	pool    *pgxpool.Pool
	policy  *policy.Policy
	key     secret.Key
	subject *subject
	// book is nil if the database has no ledger yet.
	book *ledger.Ledger
}

func refusal(format string, args ...any) error { return policy.Position{}.Errorf(format, args...) }

// Prepare checks the subject, the IDs, the key and the archive, and changes nothing. A mistake is a *policy.Error.
func Prepare(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, name string, ids []string) (r *Request, err error) {
	source, err := p.Subject(name)
	if err != nil {
		return nil, err
	}
	if len(ids) > MaxIDs {
		return nil, refusal("%d IDs are too many for one request: give up to %d at a time", len(ids), MaxIDs)
	}
	r = &Request{pool: pool, policy: p}
	if r.book, err = ledger.Existing(ctx, pool); err != nil {
		return nil, err
	}
	if r.key, err = currentKey(ctx, r.book, p); err != nil {
		return nil, err
	}
	if r.subject, err = bind(ctx, pool, p, source, newPeople(ids)); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.subject.checkTenantFor("erase"), r.subject.obstacle(), r.subject.checkAgainstRules(ctx)); err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return r, nil
	}
	return r, r.subject.checkSpellings(ctx)
}

func keyFromEnv() (secret.Key, error) {
	key, err := secret.FromEnv()
	if err != nil {
		return key, refusal("%v", err)
	}
	return key, nil
}

func wrongKey(key secret.Key, wanted string) error {
	return refusal("%s has the fingerprint %s, and the erasures so far were recorded under %s: set it to that key; "+
		"or, if the key was changed and an older backup has come back, run ebb key rotate again with both keys", secret.Variable, key.Fingerprint(), wanted)
}

// currentKey reads the key, and wants it to be that of all requests, or a run could not do them all again. The book may be nil.
func currentKey(ctx context.Context, book *ledger.Ledger, p *policy.Policy) (key secret.Key, err error) {
	if key, err = keyFromEnv(); err != nil {
		return key, err
	}
	var inUse []string
	if book != nil {
		if err = book.ErasureBook.RefuseReplacedKey(ctx, key.Fingerprint()); err == nil {
			inUse, err = book.ErasureBook.KeysInUse(ctx)
		}
	}
	if err == nil && len(inUse) == 0 && p.Archive.URL != "" {
		var files *archive.Reader
		if files, err = archive.OpenReader(ctx, p, nil); err == nil {
			inUse, err = files.ListedKeys(ctx)
		}
	}
	for _, other := range inUse {
		if other != key.Fingerprint() {
			return key, wrongKey(key, other)
		}
	}
	return key, err
}

func (r *Request) checkOwner(ctx context.Context, book *ledger.Ledger) error {
	if r.policy.Archive.URL == "" {
		return nil
	}
	files, err := archive.OpenReader(ctx, r.policy, book)
	if err != nil {
		return err
	}
	if err := files.CheckOwner(ctx); archive.IsRefusal(err) {
		return refusal("%v", err)
	}
	return nil
}

// Record puts the request into the ledger as an erasure, and returns its token. If an equal one is open, that is the one.
func (r *Request) Record(ctx context.Context, book *ledger.Ledger, by string) (token string, joined bool, err error) {
	if err := r.checkOwner(ctx, book); err != nil {
		return "", false, err
	}
	open, err := book.ErasureBook.OpenErasures(ctx)
	if err != nil {
		return "", false, err
	}
	for _, e := range open {
		known := r.Reference == "" || slices.ContainsFunc(e.Requests, func(t ledger.Terms) bool { return t.Reference == r.Reference })
		if e.Subject != r.subject.Name || e.ArchiveOnly || e.InDoubt() || !known {
			continue
		}
		who, err := peopleOf(r.key, e)
		if err != nil || !slices.Equal(who.ids, r.subject.ids) {
			continue
		}
		// The open request would leave whoever has been given a spent ID, and this one asks for them.
		if again, err := r.subject.hasNewRows(ctx, who.notes); err != nil || !again {
			return e.Token, true, err
		}
	}
	record := ledger.ErasureRecord{Token: newToken(), Subject: r.subject.Name, People: len(r.subject.ids), Key: r.key.Fingerprint(), RequestedBy: by}
	if err := r.pool.QueryRow(ctx, `SELECT now()`).Scan(&record.RequestedAt); err != nil {
		return "", false, err
	}
	if r.Reference != "" {
		record.Requests = []ledger.Terms{{Token: newToken(), People: record.People, Reference: r.Reference, RequestedBy: by, RequestedAt: record.RequestedAt}}
	}
	record.IDs = encrypt(r.key, record, r.subject.ids)
	return record.Token, false, book.ErasureBook.AddErasure(ctx, record)
}

func newToken() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
