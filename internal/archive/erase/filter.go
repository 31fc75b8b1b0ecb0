package erase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Filter knows the archived rows that the unfinished erasures have yet to remove or change.
type Filter struct {
	archive *archiveView
	open    []openRequest
}

type openRequest struct {
	*subject
	entry ledger.Erasure
}

// NewFilter reads the unfinished erasures of the ledger and of the archive's list. It returns nil if there are none, and then needs no key.
func NewFilter(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (f *Filter, err error) {
	reader, err := search.NewReader(ctx, pool, p)
	if err != nil {
		return nil, err
	}
	entries, err := unfinished(ctx, pool, p, reader)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	f = &Filter{}
	if f.archive, err = newArchiveView(ctx, pool, reader, nil); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		bound, err := bindEntry(ctx, pool, p, entry)
		if err != nil {
			return nil, fmt.Errorf("an erasure is not finished, so a restore must know its people: %w", postgres.Discreet(err))
		}
		f.open = append(f.open, openRequest{bound, entry})
	}
	return f, nil
}

func bindEntry(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, entry ledger.Erasure) (*subject, error) {
	source, err := p.Subject(entry.Subject)
	if err != nil {
		return nil, err
	}
	key, err := keyFromEnv()
	if err != nil {
		return nil, err
	}
	who, err := peopleToWithhold(key, entry)
	if err != nil {
		return nil, err
	}
	s, err := bind(ctx, pool, p, source, who)
	if err != nil {
		return nil, err
	}
	err = s.addGoneKeys(ctx, s.links)
	s.loadParentKeys()
	return s, err
}

// peopleToWithhold spends no ID where rows may wait for a review, since those may well be the person's.
func peopleToWithhold(key secret.Key, entry ledger.Erasure) (*people, error) {
	who, err := peopleOf(key, entry)
	if err == nil && (entry.InDoubt() || len(entry.Report.Undecided) > 0) {
		who.notes = newNotes()
	}
	return who, err
}

// unfinished also lists a request that the ledger has finished and the archive has not, as when the files came from a backup.
func unfinished(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, reader *search.Reader) (entries []ledger.Erasure, err error) {
	book, err := ledger.Existing(ctx, pool)
	var known []ledger.ErasureState
	if book != nil {
		known, err = book.ErasureBook.ErasureStates(ctx)
	}
	if err != nil {
		return nil, err
	}
	finished, err := reader.ListedErasures(ctx)
	if err != nil {
		return nil, err
	}
	for _, state := range known {
		done, listed := finished[state.Token]
		delete(finished, state.Token)
		// A finished request that this archive has never heard of, for a subject that the policy lacks, was another policy's.
		if _, unknown := p.Subject(state.Subject); state.Finished && (done || !listed && unknown != nil) {
			continue
		}
		entry, err := book.ErasureBook.Erasure(ctx, state.Token)
		if err != nil {
			return nil, err
		}
		if !done {
			entry.CleanBefore = time.Time{}
		}
		entry.ArchiveOnly, entries = entry.ArchiveOnly || state.Finished, append(entries, entry)
	}
	for token, done := range finished {
		if done {
			continue
		}
		record, err := reader.ReadErasure(ctx, token, false)
		if err != nil {
			return nil, err
		}
		entries = append(entries, ledger.Erasure{ErasureRecord: record})
	}
	return entries, nil
}

// FindParents gathers the keys that an erasure would, where some picks have children that lie apart from their parents.
func (f *Filter) FindParents(ctx context.Context, picks []*search.Pick) (gathered bool, _ error) {
	for _, request := range f.open {
		var apart []*link
		for _, l := range request.links {
			for i := 0; i < len(picks) && !slices.Contains(apart, l); i++ {
				orphans, err := f.archive.orphanTables(ctx, picks[i].Manifest, l)
				if err != nil {
					return false, err
				}
				if len(orphans) > 0 {
					apart = append(apart, l)
				}
			}
		}
		if len(apart) == 0 {
			continue
		}
		gathered = true
		if err := f.archive.gatherKeys(ctx, request.subject, apart); err != nil {
			return false, err
		}
	}
	return gathered, nil
}

// Forbidden returns the rows of each of a segment's tables that must not go back, or nil if there are none.
func (f *Filter) Forbidden(ctx context.Context, segment *search.Segment) ([]format.RowSet, error) {
	forbidden := make(rowSets, len(segment.Tables))
	for _, request := range f.open {
		if entry := request.entry; segment.ReadAt.Before(entry.CleanBefore) || entry.ArchiveOnly && segment.ReadAt.After(entry.CrossedAt) {
			continue
		}
		if err := f.add(ctx, request.subject, segment, forbidden); err != nil {
			return nil, fmt.Errorf("an erasure is not finished, and segment %s may have its people: %w", segment.Segment, err)
		}
	}
	if forbidden.count() == 0 {
		return nil, nil
	}
	return forbidden, nil
}

func (f *Filter) add(ctx context.Context, of *subject, segment *search.Segment, forbidden rowSets) error {
	v, err := f.archive.judge(ctx, of, segment, nil)
	defer v.close()
	if err != nil {
		return err
	}
	for slot, rows := range v.wanted {
		forbidden.add(slot, rows)
	}
	for _, r := range v.redactions {
		changes, err := v.changes(ctx, r, r.rows)
		if err != nil {
			return err
		}
		forbidden.add(r.slot, changes.rows())
	}
	return nil
}
