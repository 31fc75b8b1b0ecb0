package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// requestsFolder has the requests that have not begun. A cancellation has a name of its own, so that no slow writer can undo it.
const requestsFolder = erasuresFolder + "/requests"

const waitingSuffix, cancelledSuffix = ".waiting.json", ".cancelled.json"

func requestKey(token string, cancelled bool) string {
	if cancelled {
		return path.Join(requestsFolder, token+cancelledSuffix)
	}
	return path.Join(requestsFolder, token+waitingSuffix)
}

func isRequestKey(key string) bool {
	return path.Dir(key) == requestsFolder && (strings.HasSuffix(key, waitingSuffix) || strings.HasSuffix(key, cancelledSuffix))
}

func tokenOf(key string) string {
	token, _, _ := strings.Cut(path.Base(key), ".")
	return token
}

func (r *Reader) requestKeys(ctx context.Context) ([]string, error) {
	keys, err := r.Store.List(ctx, requestsFolder)
	return slices.DeleteFunc(keys, func(key string) bool { return !isRequestKey(key) }), err
}

func (r *Reader) readRequest(ctx context.Context, key string) (request ledger.Request, err error) {
	data, err := storage.FetchAll(ctx, r.Store, key)
	if err != nil {
		return request, fmt.Errorf("cannot read the archive's list of erasures: %w", err)
	}
	if json.Unmarshal(data, &request) != nil || requestKey(request.Token, request.CancelledAt != nil) != key || request.CancelledAt == nil && len(request.IDs) == 0 {
		return request, format.Damaged(key, "it is not the record of a request")
	}
	return request, nil
}

func (w *Writer) putListed(ctx context.Context, key string, record any) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return w.Store.Put(ctx, key, bytes.NewReader(append(data, '\n')))
}

// ListRequests puts some requests, or their cancellations, into the list. Older copies of this database are refused from then on.
func (w *Writer) ListRequests(ctx context.Context, requests []ledger.Request) error {
	if len(requests) == 0 {
		return nil
	}
	if err := w.MarkOwned(ctx); err != nil {
		return err
	}
	for _, request := range requests {
		cancelled := request.CancelledAt != nil
		err := w.putListed(ctx, requestKey(request.Token, cancelled), request)
		if err == nil && cancelled {
			err = w.Store.Remove(ctx, requestKey(request.Token, false))
		}
		// A locked file may stay, since the cancellation counts before it.
		if err == nil || errors.Is(err, storage.ErrStillThere) {
			err = w.book.ErasureBook.MarkListed(ctx, request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adoptRequests gives the ledger the listed requests and cancellations that it lacks. The erasures must have been adopted, or a request could begin twice.
func (w *Writer) adoptRequests(ctx context.Context) error {
	keys, err := w.requestKeys(ctx)
	if err != nil || len(keys) == 0 {
		return err
	}
	states, err := w.book.ErasureBook.RequestStates(ctx, false)
	if err != nil {
		return err
	}
	known := map[string]ledger.RequestState{}
	for _, state := range states {
		known[state.Request] = state
	}
	listed := slices.Sorted(slices.Values(keys))
	keys = slices.DeleteFunc(keys, func(key string) bool {
		state := known[tokenOf(key)]
		if state.State == ledger.RequestCancelled {
			_, has := slices.BinarySearch(listed, requestKey(state.Request, true))
			return has
		}
		return state.Erasure != 0 || state.State == ledger.RequestScheduled && strings.HasSuffix(key, waitingSuffix)
	})
	if len(keys) == 0 {
		return nil
	}
	if err := w.CheckOwner(ctx); err != nil {
		return err
	}
	// A cancellation sorts before its request.
	for _, key := range slices.Sorted(slices.Values(keys)) {
		request, err := w.readRequest(ctx, key)
		switch {
		case err != nil:
		case known[request.Token].State == ledger.RequestCancelled:
			// The cancellation has gone to another policy's archive, or these files came from a backup.
			request.IDs, request.Marks, request.Key, request.CancelledAt = nil, nil, "", known[request.Token].EndedAt
			err = w.ListRequests(ctx, []ledger.Request{request})
		default:
			err = w.book.ErasureBook.AdoptRequest(ctx, request)
		}
		if err != nil && !storage.IsAbsent(err) {
			return err
		}
	}
	return nil
}

// ListedKeys returns the fingerprints under which the list has something encrypted.
func (r *Reader) ListedKeys(ctx context.Context) (fingerprints []string, err error) {
	err = r.eachListed(ctx, func(record ledger.ErasureRecord, _ string, _ *ledger.Request) error {
		if !slices.Contains(fingerprints, record.Key) {
			fingerprints = append(fingerprints, record.Key)
		}
		return nil
	})
	return fingerprints, err
}

// ChangeKey encrypts anew each file of the list that is under the old key. Each names its key, so this can be cut short and repeated.
func (w *Writer) ChangeKey(ctx context.Context, change ledger.KeyChange, recrypt ledger.Recrypt) error {
	if err := w.MarkOwned(ctx); err != nil {
		return err
	}
	return w.eachListed(ctx, func(record ledger.ErasureRecord, key string, request *ledger.Request) error {
		if record.Key != change.OldKey {
			return nil
		}
		record, err := record.Under(change.NewKey, recrypt)
		switch {
		case err != nil:
			return err
		case request == nil:
			return w.putListed(ctx, key, record)
		}
		request.Key, request.IDs, request.Marks = record.Key, record.IDs, record.ParentKeys
		return w.putListed(ctx, key, request)
	})
}

// eachListed reads each file of the list that has IDs. The request is nil for an erasure's.
func (r *Reader) eachListed(ctx context.Context, see func(record ledger.ErasureRecord, key string, request *ledger.Request) error) error {
	keys, err := r.Store.List(ctx, erasuresFolder)
	for i := 0; err == nil && i < len(keys); i++ {
		switch key := keys[i]; {
		case isRequestKey(key) && strings.HasSuffix(key, waitingSuffix):
			var request ledger.Request
			if request, err = r.readRequest(ctx, key); err == nil {
				err = see(request.Record(), key, &request)
			}
		case isErasureRecord(key):
			var record ledger.ErasureRecord
			if record, err = r.ReadErasure(ctx, tokenOf(key), strings.HasSuffix(key, finishedSuffix)); err == nil {
				err = see(record, key, nil)
			}
		}
	}
	return err
}
