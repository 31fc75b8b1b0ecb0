package archive

import (
	"context"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// WaitingRequests lists the requests that have not begun: those of a ledger, which may be nil, and those that only the archive's list has.
func (r *Reader) WaitingRequests(ctx context.Context, book *ledger.Ledger) (waiting []ledger.Request, err error) {
	if book != nil {
		if waiting, err = book.ErasureBook.WaitingRequests(ctx); err != nil {
			return nil, err
		}
	}
	keys, err := r.requestKeys(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, request := range waiting {
		known[request.Token] = true
	}
	for _, key := range keys {
		if strings.HasSuffix(key, cancelledSuffix) {
			known[tokenOf(key)] = true
		}
	}
	isKnown := func(key string) bool { return known[tokenOf(key)] }
	if keys = slices.DeleteFunc(keys, isKnown); len(keys) == 0 {
		return waiting, nil
	}
	var states []ledger.RequestState
	if book != nil {
		if states, err = book.ErasureBook.RequestStates(ctx, false); err != nil {
			return nil, err
		}
	}
	for _, state := range states {
		known[state.Request] = true
	}
	for _, key := range slices.DeleteFunc(keys, isKnown) {
		if request, err := r.readRequest(ctx, key); err == nil {
			waiting = append(waiting, request)
		} else if !storage.IsAbsent(err) {
			return nil, err
		}
	}
	return waiting, nil
}
