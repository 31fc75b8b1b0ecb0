package erase

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// freshFor is how long after its marks a request with no waiting time is taken to be about whoever has the ID.
const freshFor = 5 * time.Minute

// Begin makes erasures of the requests that are due. Those of one subject share one, unless they would hold each other up.
func (in Intake) Begin(ctx context.Context) error {
	due, err := in.book().RequestsFor(ctx, ledger.ToBegin)
	if err != nil || !slices.ContainsFunc(due, func(r ledger.Request) bool { return !r.Resting || !in.Polling }) {
		return err
	}
	key, err := currentKey(ctx, ledger.New(in.Pool), in.Policy)
	if err != nil {
		return in.block(ctx, due, err, 0)
	}
	if err := in.catchUp(ctx); err != nil {
		return in.block(ctx, due, err, blockedRest)
	}
	if due, err = in.book().RequestsFor(ctx, ledger.ToBegin); err != nil {
		return err
	}
	return in.inGroups(ctx, key, due, MaxIDs, func(r *Request, group []ledger.Request) error { return r.begin(ctx, group) })
}

// catchUp reads the archive's list. If this ledger came from a backup, a request may have been cancelled or done since.
func (in Intake) catchUp(ctx context.Context) error {
	if in.Policy.Archive.URL == "" {
		return nil
	}
	files, err := archive.OpenWriter(ctx, in.Policy, ledger.New(in.Pool))
	if err == nil {
		err = files.CheckOwner(ctx)
	}
	if err == nil {
		_, err = files.AdoptErasures(ctx)
	}
	return err
}

// batch is the requests that begin as one erasure.
type batch struct {
	terms []ledger.Terms
	*people
	// doubtedSince is set if some of the IDs have rows that are not recognised as their people's.
	doubtedSince *time.Time
}

// begin starts the requests that r was prepared for. One that must wait for a hold or a decision gets an erasure of its own.
func (r *Request) begin(ctx context.Context, group []ledger.Request) error {
	s := r.subject
	found, err := s.weigh(ctx)
	if err != nil {
		return err
	}
	slow, err := r.peopleWhoMustWait(ctx)
	if err != nil {
		return err
	}
	var now time.Time
	if err := r.pool.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
		return err
	}
	batches, first := []*batch{{people: newPeople(nil)}}, 0
	for _, each := range group {
		waited := now.Sub(*each.MarkedAt) > freshFor || each.NotBefore != nil && each.NotBefore.After(*each.MarkedAt)
		var doubted format.RowSet
		alone := false
		for person := range each.People {
			if e, hasRows := found[first+person]; waited && hasRows && !e.recognises() || !hasRows && s.sawStranger(first+person) {
				doubted.Add(person)
			}
			alone = alone || slow.Has(first+person) || doubted.Has(person)
		}
		first += each.People
		b := batches[0]
		if alone {
			b = &batch{people: newPeople(nil)}
			batches = append(batches, b)
		}
		if err := b.add(r, each, doubted); err != nil {
			return err
		}
	}
	for _, b := range batches {
		// The others of a batch that lost a request begin at the next try.
		if err := b.record(ctx, r); err != nil && !errors.Is(err, ledger.ErrRequestTaken) {
			return err
		}
	}
	return nil
}

// peopleWhoMustWait returns those who are under a hold, or have a deleted row on which someone must decide.
func (r *Request) peopleWhoMustWait(ctx context.Context) (format.RowSet, error) {
	a := &eraser{subject: r.subject, dryRun: true}
	people, err := a.heldPeople(ctx)
	if err == nil {
		err = a.openArchive(ctx)
	}
	if err != nil {
		return nil, err
	}
	parents, err := a.parentsInQuestion(ctx)
	for _, parent := range parents {
		people.Add(parent.person)
	}
	return people, err
}

func (b *batch) add(r *Request, request ledger.Request, doubted format.RowSet) error {
	who, err := peopleOf(r.key, ledger.Erasure{ErasureRecord: request.Record()})
	if err != nil {
		return err
	}
	b.join(who)
	b.terms = append(b.terms, request.Terms)
	if doubted.Count() > 0 {
		// As after a backup, those IDs are spent: the erasure takes what was archived before, and leaves the rest to a decision.
		b.doubtedSince, b.notes.AgainAfter = request.MarkedAt, *request.MarkedAt
		b.notes.spend(doubted, *request.MarkedAt)
	}
	return nil
}

func (b *batch) record(ctx context.Context, r *Request) error {
	if len(b.terms) == 0 {
		return nil
	}
	record := ledger.ErasureRecord{
		Token: newToken(), Subject: r.subject.Name, People: len(b.ids), Key: r.key.Fingerprint(), Requests: b.terms,
		RequestedBy: b.terms[0].RequestedBy, RequestedAt: endOfTime,
	}
	for _, terms := range b.terms {
		// An erasure's age counts from when it came due, since a wait that was asked for is no delay.
		if due := terms.DueAt(); due.Before(record.RequestedAt) {
			record.RequestedAt = due
		}
		if terms.RequestedBy != record.RequestedBy {
			record.RequestedBy = "several"
		}
	}
	record.IDs, record.ParentKeys = encrypt(r.key, record, b.ids), [][]byte{encrypt(r.key, record, parentKeys{marks: b.ring.of(marks)})}
	var notes []byte
	if b.doubtedSince != nil {
		notes = encrypt(r.key, record, b.notes)
	}
	return r.book.ErasureBook.BeginRequests(ctx, record, notes, b.doubtedSince)
}
