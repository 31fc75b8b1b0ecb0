package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Due lists the open requests that a run of the policy is to work on. It first opens those that a backup may have undone.
func Due(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) ([]ledger.Erasure, error) {
	book := ledger.New(pool)
	if len(p.Subjects) > 0 && p.Archive.URL != "" {
		if err := compareLists(ctx, book, p); err != nil {
			return nil, err
		}
	}
	if len(p.Subjects) > 0 {
		if err := lookInRefilledTables(ctx, pool, p); err != nil {
			return nil, err
		}
	}
	return book.ErasureBook.OpenErasures(ctx)
}

// compareLists opens the requests that only the archive has, and those that it does not have as finished.
func compareLists(ctx context.Context, book *ledger.Ledger, p *policy.Policy) error {
	files, err := archive.OpenWriter(ctx, p, book)
	if err != nil {
		return err
	}
	if _, err := files.AdoptErasures(ctx); err != nil {
		return err
	}
	// The ledger is read first, since it is written second.
	known, err := book.ErasureBook.ErasureStates(ctx)
	if err != nil || len(known) == 0 {
		return err
	}
	finished, err := files.ListedErasures(ctx)
	for i := 0; err == nil && i < len(known); i++ {
		if _, unknown := p.Subject(known[i].Subject); unknown == nil && known[i].Finished && !finished[known[i].Token] {
			if err = files.CheckOwner(ctx); err == nil {
				err = book.ErasureBook.ReopenErasure(ctx, known[i].Token)
			}
		}
	}
	return err
}

// lookInRefilledTables opens the requests whose IDs have rows again, once a subject's table has been made or filled anew.
func lookInRefilledTables(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) error {
	book := ledger.New(pool)
	refilled, err := book.ErasureBook.RefilledTables(ctx)
	refilled = slices.DeleteFunc(refilled, func(table ledger.RefilledTable) bool {
		_, unknown := p.Subject(table.Subject)
		return unknown != nil
	})
	if err != nil || len(refilled) == 0 {
		return err
	}
	entries, err := book.ErasureBook.Erasures(ctx)
	if err != nil {
		return err
	}
	bySubject := map[string][]ledger.Erasure{}
	for _, entry := range entries {
		if entry.Notes != nil && slices.ContainsFunc(refilled, func(table ledger.RefilledTable) bool { return table.Subject == entry.Subject }) {
			bySubject[entry.Subject] = append(bySubject[entry.Subject], entry)
		}
	}
	var tokens []string
	for _, requests := range bySubject {
		more, err := withRows(ctx, pool, p, requests)
		if err != nil {
			return err
		}
		tokens = append(tokens, more...)
	}
	return book.ErasureBook.EraseAgain(ctx, tokens, refilled)
}

// withRows picks those of one subject's requests whose IDs have rows to erase. It asks for many requests at once.
func withRows(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, requests []ledger.Erasure) (tokens []string, err error) {
	source, _ := p.Subject(requests[0].Subject) // the caller has found it
	key, err := keyFromEnv()
	if err != nil {
		return nil, err
	}
	var ids, owners []string
	for _, request := range requests {
		own, err := idsOf(key, request.ErasureRecord)
		if err != nil {
			return nil, err
		}
		ids, owners = append(ids, own...), append(owners, slices.Repeat([]string{request.Token}, len(own))...)
	}
	for first := 0; first < len(ids); first += MaxIDs {
		s, err := bind(ctx, pool, p, source, newPeople(ids[first:min(len(ids), first+MaxIDs)]))
		if err != nil {
			return nil, err
		}
		found, err := s.weigh(ctx)
		if err != nil {
			return nil, postgres.Discreet(err)
		}
		for person := range found {
			tokens = append(tokens, owners[first+person])
		}
	}
	return tokens, nil
}
