package archive

import (
	"context"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// WaitingRequests lists the requests that have not begun: the ledger's, and those that only the archive's list has.
func (r *Reader) WaitingRequests(ctx context.Context) ([]ledger.Request, error) {
	waiting, err := r.book.ErasureBook.WaitingRequests(ctx)
	if err != nil {
		return nil, err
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
	states, err := r.book.ErasureBook.RequestStates(ctx, false)
	if err != nil {
		return nil, err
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
