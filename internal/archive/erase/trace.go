package erase

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Trace is one request that names a person. It has no ID.
type Trace struct {
	// Erasure is 0, and Token the request's, until that has begun.
	Erasure     int64      `json:"erasure,omitempty"`
	Token       string     `json:"token"`
	Subject     string     `json:"subject"`
	Status      string     `json:"status"`
	Reference   string     `json:"reference,omitempty"`
	RequestedBy string     `json:"requested_by"`
	RequestedAt time.Time  `json:"requested_at"`
	NotBefore   *time.Time `json:"not_before,omitempty"`
	FinishedAt  *time.Time `json:"finished_at,omitempty"`
	// Matched means that a row had the ID, and Dismissed that someone has left its later rows to another person.
	Matched   bool `json:"matched"`
	Dismissed bool `json:"dismissed,omitempty"`
}

// candidates are the stored IDs of one subject, each with what is known of its request.
type candidates struct {
	ids    []string
	traces []Trace
}

// Traces lists the erasures of one person, and then the requests that have yet to begin. The book may be nil.
func Traces(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, p *policy.Policy, name, id string) ([]Trace, error) {
	source, err := p.Subject(name)
	if err != nil {
		return nil, err
	}
	if _, err := bind(ctx, pool, p, source, newPeople([]string{id})); err != nil || book == nil {
		return nil, postgres.Discreet(err)
	}
	about := func(stored string) bool { return overlaps(p, name, stored) }
	// A request that begins meanwhile is in one of the two, if they are read in this order.
	var waiting, all candidates
	if err := waiting.addRequests(ctx, book, about); err != nil {
		return nil, err
	}
	if err := all.addErasures(ctx, book, about); err != nil {
		return nil, err
	}
	all.ids, all.traces = append(all.ids, waiting.ids...), append(all.traces, waiting.traces...)
	var found []Trace
	for first := 0; first < len(all.ids); first += MaxIDs {
		same, err := sameIDs(ctx, pool, p, source, id, all.ids[first:min(len(all.ids), first+MaxIDs)])
		if err != nil {
			return nil, postgres.Discreet(err)
		}
		for _, i := range same {
			found = append(found, all.traces[first+i])
		}
	}
	return slices.Compact(found), nil
}

func (c *candidates) addErasures(ctx context.Context, book *ledger.Ledger, about func(string) bool) error {
	entries, err := book.ErasureBook.Erasures(ctx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !about(e.Subject) {
			continue
		}
		ids, err := storedIDs(e.ErasureRecord)
		if err != nil {
			return err
		}
		if len(e.Requests) == 0 {
			e.Requests = []ledger.Terms{{People: len(ids), RequestedBy: e.RequestedBy, RequestedAt: e.RequestedAt}}
		}
		person := 0
		for _, terms := range e.Requests {
			for end := min(len(ids), person+terms.People); person < end; person++ {
				trace := traceOf(e.Subject, string(e.Report.Status), terms)
				trace.Erasure, trace.Token, trace.FinishedAt = e.ID, e.Token, e.FinishedAt
				trace.Matched, trace.Dismissed = format.RowSet(e.Matched).Has(person), slices.Contains(e.Dismissed, person+1)
				c.ids, c.traces = append(c.ids, ids[person]), append(c.traces, trace)
			}
		}
	}
	return nil
}

func (c *candidates) addRequests(ctx context.Context, book *ledger.Ledger, about func(string) bool) error {
	requests, err := book.ErasureBook.WaitingRequests(ctx)
	if err != nil {
		return err
	}
	for _, r := range requests {
		if !about(r.Subject) {
			continue
		}
		ids, status := []string{r.PlainID}, ledger.RequestReceived
		if r.IDs != nil {
			if ids, err = storedIDs(r.Record()); err != nil {
				return err
			}
		}
		if r.MarkedAt != nil {
			status = ledger.RequestScheduled
		}
		c.ids, c.traces = append(c.ids, ids...), append(c.traces, slices.Repeat([]Trace{traceOf(r.Subject, status, r.Terms)}, len(ids))...)
	}
	return nil
}

func storedIDs(record ledger.ErasureRecord) ([]string, error) {
	key, err := keyFromEnv()
	if err != nil {
		return nil, err
	}
	return idsOf(key, record)
}

func traceOf(subject, status string, terms ledger.Terms) Trace {
	return Trace{
		Token: terms.Token, Subject: subject, Status: status,
		Reference: terms.Reference, RequestedBy: terms.RequestedBy, RequestedAt: terms.RequestedAt, NotBefore: terms.NotBefore,
	}
}

// sameIDs returns the places of the stored IDs that some table of the subject takes for the given one. One that does not fit is nobody's.
func sameIDs(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, source *policy.Subject, id string, stored []string) (same []int, err error) {
	s, err := bind(ctx, pool, p, source, newPeople(append([]string{id}, stored...)))
	if _, misfit := errors.AsType[*policy.Error](err); misfit {
		half := len(stored) / 2
		if half == 0 {
			return nil, nil
		}
		if same, err = sameIDs(ctx, pool, p, source, id, stored[:half]); err != nil {
			return nil, err
		}
		later, err := sameIDs(ctx, pool, p, source, id, stored[half:])
		for _, i := range later {
			same = append(same, half+i)
		}
		return same, err
	}
	if err != nil {
		return nil, err
	}
	for _, at := range s.places {
		for value, people := range at.people {
			if !slices.Contains(people, 0) && (!at.ignoresCase() || !strings.EqualFold(at.values[value][0], id)) {
				continue
			}
			for _, person := range people {
				if person > 0 {
					same = append(same, person-1)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(same))), nil
}
