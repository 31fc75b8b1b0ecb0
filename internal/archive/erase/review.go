package erase

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/engine/ledger"
)

// Undecided is a question that an erasure waits for: whether the rows that an erased ID has again are the erased person's,
// or, if Row is set, whether a row that others have deleted was the person's to the end.
type Undecided struct {
	Erasure int64  `json:"erasure"`
	Subject string `json:"subject"`
	// ID is empty for a row that may have been any of the erasure's people's.
	ID string `json:"id"`
	// Row has the deleted row's table, and the columns and values by which its children hang on it.
	Row    string `json:"row,omitempty"`
	record ledger.ErasureRecord
	parent markedParent
}

// ListUndecided decrypts the IDs on which someone has to decide.
func ListUndecided(ctx context.Context, book *ledger.Ledger) ([]Undecided, error) {
	found := []Undecided{}
	open, err := book.ErasureBook.OpenErasures(ctx)
	if err != nil || len(open) == 0 {
		return found, err
	}
	key, err := keyFromEnv()
	if err != nil {
		return nil, err
	}
	for _, entry := range open {
		who, err := peopleOf(key, entry)
		if err != nil {
			return nil, err
		}
		add := func(parent markedParent, row string) {
			id := who.ids[parent.person]
			if parent.Anyones {
				id = ""
			}
			found = append(found, Undecided{entry.ID, entry.Subject, id, row, entry.ErasureRecord, parent})
		}
		for _, place := range entry.Report.Undecided {
			if !slices.Contains(entry.Dismissed, place) {
				add(markedParent{person: place - 1}, "")
			}
		}
		for _, parent := range who.markedParents() {
			if parent.Standing == inQuestion {
				add(parent, strings.TrimPrefix(strings.TrimPrefix(parent.Name, lapsedPrefix), keptKeys)+" "+strings.Join(parent.Key, " "))
			}
		}
	}
	slices.SortFunc(found, func(a, b Undecided) int {
		return cmp.Or(cmp.Compare(a.Erasure, b.Erasure), cmp.Compare(a.parent.person, b.parent.person), cmp.Compare(a.Row, b.Row))
	})
	return found, nil
}

// Decision answers the questions about some IDs of a subject, or about all if there are none.
type Decision struct {
	Subject string
	IDs     []string
	// Row, if set, narrows it to one deleted row.
	Row string
	// Theirs says that deleted rows were the people's to the end. Otherwise, all that is in question is someone else's.
	Theirs bool
}

func (d Decision) answers(u Undecided) bool {
	return u.Subject == d.Subject && (len(d.IDs) == 0 || slices.Contains(d.IDs, u.ID)) && (d.Row == "" || d.Row == u.Row) && (!d.Theirs || u.Row != "")
}

// Record stores the decision for the erasures' next attempts, and returns what it has answered.
func (d Decision) Record(ctx context.Context, book *ledger.Ledger) ([]Undecided, error) {
	answered, err := ListUndecided(ctx, book)
	if err != nil {
		return nil, err
	}
	answered = slices.DeleteFunc(answered, func(u Undecided) bool { return !d.answers(u) })
	for i, id := range d.IDs {
		if !slices.ContainsFunc(answered, func(u Undecided) bool { return u.ID == id }) {
			return nil, refusal("the ID in place %d of those given is not an undecided %s to whom this answer applies: ebb erasures review lists those", i+1, d.Subject)
		}
	}
	for _, u := range answered {
		if err := d.record(ctx, book.ErasureBook, u); err != nil {
			return nil, err
		}
	}
	return answered, nil
}

func (d Decision) record(ctx context.Context, book ledger.ErasureBook, u Undecided) error {
	if u.Row == "" {
		return book.DismissPeople(ctx, u.record.Token, []int{u.parent.person + 1})
	}
	key, err := keyFromEnv()
	if err != nil {
		return err
	}
	answer := surelyOthers
	if d.Theirs {
		answer = surelyOwn
	}
	return book.AddErasureMarks(ctx, u.record, encrypt(key, u.record, parentKeys{marks: {u.parent.revised(answer)}}))
}
