package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// blockedRest is how long workers leave a request alone that could not go on.
	blockedRest = 30 * time.Second
	// markedTogether is the most people who can be marked at once with no fewer marks for each.
	markedTogether = marksInTable / mostMarked
)

// Intake works on the requests that have not begun. One that cannot go on gets the reason in the ledger, and holds up no other.
type Intake struct {
	Pool   *pgxpool.Pool
	Policy *policy.Policy
	// Polling spares the requests that were blocked a moment ago.
	Polling bool
}

func (in Intake) book() ledger.ErasureBook { return ledger.New(in.Pool).ErasureBook }

// TakeUp encrypts the IDs that applications have given, marks their people, and brings the archive's list up to date.
func (in Intake) TakeUp(ctx context.Context) error {
	requests, err := in.book().RequestsFor(ctx, ledger.ToMark)
	if err != nil {
		return err
	}
	if len(requests) > 0 {
		err = in.encryptAndMark(ctx, requests)
	}
	return cmp.Or(err, in.List(ctx))
}

func (in Intake) encryptAndMark(ctx context.Context, requests []ledger.Request) error {
	key, err := currentKey(ctx, ledger.New(in.Pool), in.Policy)
	if err != nil {
		return in.block(ctx, requests, err, 0) // another worker may have the key
	}
	// This comes first, so that a request which is refused keeps no plain ID either.
	var encrypted []ledger.Request
	for i := range requests {
		if r := &requests[i]; r.IDs == nil {
			r.Key, r.IDs = key.Fingerprint(), encrypt(key, r.Record(), []string{r.PlainID})
			encrypted = append(encrypted, *r)
		}
	}
	if err := in.book().SaveRequests(ctx, key.Fingerprint(), encrypted); err != nil {
		return err
	}
	return in.inGroups(ctx, key, requests, markedTogether, func(r *Request, group []ledger.Request) error {
		if err := r.mark(ctx, group); err != nil {
			return err
		}
		return in.book().SaveRequests(ctx, key.Fingerprint(), group)
	})
}

// List puts the new requests and cancellations into the archive's list, so that they outlast this database.
func (in Intake) List(ctx context.Context) error {
	if in.Policy.Archive.URL == "" {
		return nil
	}
	requests, err := in.book().RequestsFor(ctx, ledger.ToList)
	requests = slices.DeleteFunc(requests, func(r ledger.Request) bool {
		_, unknown := in.Policy.Subject(r.Subject)
		return unknown != nil && r.MarkedAt != nil // it is another policy's
	})
	if err != nil || len(requests) == 0 {
		return err
	}
	files, err := archive.OpenWriter(ctx, in.Policy, ledger.New(in.Pool))
	if err == nil {
		err = files.ListRequests(ctx, requests)
	}
	if err != nil {
		marked := slices.DeleteFunc(requests, func(r ledger.Request) bool { return r.MarkedAt == nil })
		return cmp.Or(in.block(ctx, marked, fmt.Errorf("it is not in the archive's list yet: %w", err), 0), err)
	}
	return nil
}

// block records why some requests cannot go on. It returns only a fault that says nothing about them.
func (in Intake) block(ctx context.Context, requests []ledger.Request, why error, rest time.Duration) error {
	if ctx.Err() != nil {
		return why
	}
	var tokens []string
	for _, r := range requests {
		tokens = append(tokens, r.Token)
	}
	return in.book().BlockRequests(ctx, tokens, postgres.Discreet(why).Error(), rest)
}

// inGroups has work done on the requests of each subject, with up to so many people at a time.
func (in Intake) inGroups(ctx context.Context, key secret.Key, requests []ledger.Request, most int, work func(*Request, []ledger.Request) error) error {
	bySubject := map[string][]ledger.Request{}
	for _, r := range requests {
		if !r.Resting || !in.Polling {
			bySubject[r.Subject] = append(bySubject[r.Subject], r)
		}
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(bySubject)) {
		left := bySubject[name]
		if _, unknown := in.Policy.Subject(name); unknown != nil {
			failures = append(failures, in.block(ctx, left, unknown, 0)) // another worker's policy may have it
			continue
		}
		if _, err := Prepare(ctx, in.Pool, in.Policy, name, nil); err != nil {
			failures = append(failures, in.block(ctx, left, err, blockedRest))
			continue
		}
		for len(left) > 0 {
			size, people := 1, left[0].People
			for ; size < len(left) && people+left[size].People <= most; size++ {
				people += left[size].People
			}
			failures, left = append(failures, in.inHalves(ctx, key, left[:size], work)), left[size:]
		}
	}
	return errors.Join(failures...)
}

// inHalves has work done on a group, and halves one that is refused until the requests that cause it stand alone.
func (in Intake) inHalves(ctx context.Context, key secret.Key, group []ledger.Request, work func(*Request, []ledger.Request) error) error {
	r, err := in.prepare(ctx, key, group)
	if err == nil {
		err = r.subject.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error { return r.subject.checkAnchors(ctx, tx) })
	}
	_, refused := errors.AsType[*policy.Error](err)
	if err == nil {
		err = work(r, group)
	}
	switch half := len(group) / 2; {
	case err == nil:
		return nil
	case refused && half > 0:
		return cmp.Or(in.inHalves(ctx, key, group[:half], work), in.inHalves(ctx, key, group[half:], work))
	}
	return in.block(ctx, group, err, blockedRest)
}

// prepare checks the people of some requests as one, in the requests' order and with the marks that those have.
func (in Intake) prepare(ctx context.Context, key secret.Key, group []ledger.Request) (*Request, error) {
	all := newPeople(nil)
	for _, each := range group {
		who, err := peopleOf(key, ledger.Erasure{ErasureRecord: each.Record()})
		if err != nil {
			return nil, refusal("%v", err)
		}
		all.join(who)
	}
	r, err := Prepare(ctx, in.Pool, in.Policy, group[0].Subject, all.ids)
	if err == nil {
		r.subject.ring.add(parentKeys{marks: all.ring.of(marks)})
	}
	return r, err
}

// shiftMarks renumbers some marks for a list in which their people stand this much later.
func shiftMarks(some [][]string, by int) parentKeys {
	shifted := parentKeys{}
	for _, mark := range some {
		shifted[marks] = append(shifted[marks], []string{strconv.Itoa(personOf(mark) + by), mark[1]})
	}
	return shifted
}

// join puts other people after these, with their marks.
func (p *people) join(others *people) {
	p.ring.add(shiftMarks(others.ring.of(marks), len(p.ids)))
	p.ids = append(p.ids, others.ids...)
}

// marksOfEach gives each of some requests its part of the marks of all their people.
func marksOfEach(group []ledger.Request, all [][]string) []parentKeys {
	var owners, places []int
	own := make([]parentKeys, len(group))
	for i, each := range group {
		own[i] = parentKeys{}
		for place := range each.People {
			owners, places = append(owners, i), append(places, place)
		}
	}
	for _, mark := range all {
		person := personOf(mark)
		own[owners[person]][marks] = append(own[owners[person]][marks], markOf(places[person], mark[1]))
	}
	return own
}

// mark gives each of the requests that r was prepared for the marks of the rows that its people have now.
func (r *Request) mark(ctx context.Context, group []ledger.Request) error {
	var now time.Time
	var found [][]string
	var doubted []bool
	s := r.subject
	err := s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) (err error) {
		if found, err = s.newParentMarks(ctx, tx); err != nil {
			return err
		}
		for _, st := range s.stepsThat((*step).isEntry) {
			if err := s.markRows(ctx, tx, st, false, func(row markedRow) { found = append(found, row.marks()...) }); err != nil {
				return err
			}
		}
		if err := s.findAnchors(ctx, tx, func(person int, mark string) { found = append(found, markOf(person, mark)) }); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
			return err
		}
		doubted, err = s.mayHaveChangedHands(ctx, tx, group, now)
		return err
	})
	if err != nil {
		return postgres.Discreet(err)
	}
	for i, own := range marksOfEach(group, found) {
		each := &group[i]
		each.Marks, each.MarkedAt = [][]byte{encrypt(r.key, each.Record(), own)}, &now
		if doubted[i] {
			each.Marks, each.MarkedAt = nil, new(each.RequestedAt)
		}
	}
	return nil
}

// Schedule records the request for a worker or a run to begin once a time has come, and returns its token. Intake.List is to follow.
func (r *Request) Schedule(ctx context.Context, book *ledger.Ledger, by string, notBefore time.Time) (token string, err error) {
	if err := r.checkOwner(ctx, book); err != nil {
		return "", err
	}
	group := []ledger.Request{{
		Terms:   ledger.Terms{Token: newToken(), People: len(r.subject.ids), Reference: r.Reference, NotBefore: &notBefore, RequestedBy: by},
		Subject: r.subject.Name, Key: r.key.Fingerprint(),
	}}
	if err := r.mark(ctx, group); err != nil {
		return "", err
	}
	request := group[0]
	request.IDs, request.RequestedAt = encrypt(r.key, request.Record(), r.subject.ids), *request.MarkedAt
	return request.Token, book.ErasureBook.AddRequest(ctx, request)
}
