package erasures

import (
	"context"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// Requests are some requests as they stand after a command.
type Requests struct {
	Requests []ledger.RequestState `json:"requests"`
}

// Named reads the requests that have this token or this reference.
func Named(ctx context.Context, book *ledger.Ledger, name string) (Requests, error) {
	all, err := book.ErasureBook.RequestStates(ctx, false)
	return Requests{slices.DeleteFunc(all, func(r ledger.RequestState) bool {
		return !strings.EqualFold(r.Request, name) && (r.Reference != name || name == "")
	})}, err
}

// Cancel withdraws the requests that have this token or this reference. Those that have begun stay as they are.
func Cancel(ctx context.Context, book *ledger.Ledger, name string) (Requests, error) {
	named, err := Named(ctx, book, name)
	if err != nil {
		return named, err
	}
	if len(named.Requests) == 0 {
		// What was given may be a person's ID, and is not repeated.
		return named, policy.Position{}.Errorf("no request has that token or reference: ebb erasures lists the ones that have not begun")
	}
	var tokens []string
	for _, r := range named.Requests {
		tokens = append(tokens, r.Request)
	}
	if err := book.ErasureBook.CancelRequests(ctx, tokens); err != nil {
		return named, err
	}
	return Named(ctx, book, name)
}
