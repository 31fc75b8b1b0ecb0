package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// erasuresFolder has a file for each request, and a second once it is finished. So a listing tells their states.
const erasuresFolder = "_erasures"

const requestedSuffix, finishedSuffix = ".requested.json", ".finished.json"

func erasureKey(token string, finished bool) string {
	if finished {
		return path.Join(erasuresFolder, token+finishedSuffix)
	}
	return path.Join(erasuresFolder, token+requestedSuffix)
}

// IsErasureKey reports whether a file is in the list of erasures.
func IsErasureKey(key string) bool { return isErasureRecord(key) || isRequestKey(key) }

func isErasureRecord(key string) bool {
	return path.Dir(key) == erasuresFolder && (strings.HasSuffix(key, requestedSuffix) || strings.HasSuffix(key, finishedSuffix))
}

// ListedErasures says of each token in the archive's list whether its request is finished.
func (r *Reader) ListedErasures(ctx context.Context) (map[string]bool, error) {
	keys, err := r.Store.List(ctx, erasuresFolder)
	finished := map[string]bool{}
	for _, key := range keys {
		if token := tokenOf(key); isErasureRecord(key) {
			finished[token] = finished[token] || strings.HasSuffix(key, finishedSuffix)
		}
	}
	return finished, err
}

// ListsMoreThanLedger reports whether the list has an erasure or a request that the ledger, which may be nil, lacks.
func (r *Reader) ListsMoreThanLedger(ctx context.Context) (bool, error) {
	// The list is read first, since it is written second.
	keys, err := r.Store.List(ctx, erasuresFolder)
	keys = slices.DeleteFunc(keys, func(key string) bool { return !IsErasureKey(key) })
	if err != nil || len(keys) == 0 || r.book == nil {
		return len(keys) > 0, err
	}
	erasures, err := r.book.ErasureBook.ErasureStates(ctx)
	if err != nil {
		return false, err
	}
	requests, err := r.book.ErasureBook.RequestStates(ctx, false)
	known := map[string]bool{}
	for _, erasure := range erasures {
		known[erasure.Token] = true
	}
	for _, request := range requests {
		known[request.Request] = true
	}
	return slices.ContainsFunc(keys, func(key string) bool { return !known[tokenOf(key)] }), err
}

// ReadErasure reads one entry of the list.
func (r *Reader) ReadErasure(ctx context.Context, token string, finished bool) (record ledger.ErasureRecord, err error) {
	key := erasureKey(token, finished)
	data, err := storage.FetchAll(ctx, r.Store, key)
	if err != nil {
		return record, fmt.Errorf("cannot read the archive's list of erasures: %w", err)
	}
	if json.Unmarshal(data, &record) != nil || record.Token != token || len(record.IDs) == 0 {
		return record, format.Damaged(key, "it is not the record of an erasure")
	}
	return record, nil
}

// ListErasure puts a request into the list. Older copies of this database are refused from then on, until they have read it.
func (w *Writer) ListErasure(ctx context.Context, record ledger.ErasureRecord) error {
	if err := w.MarkOwned(ctx); err != nil {
		return err
	}
	if err := w.putListed(ctx, erasureKey(record.Token, record.FinishedAt != nil), record); err != nil || record.FinishedAt == nil || len(record.Requests) == 0 {
		return err
	}
	// The erasure's record now stands for its requests. One that had no time to wait may never have been listed.
	keys, err := w.requestKeys(ctx)
	tokens := record.RequestTokens()
	for _, key := range keys {
		if err == nil && slices.Contains(tokens, tokenOf(key)) {
			if err = w.Store.Remove(ctx, key); errors.Is(err, storage.ErrStillThere) {
				err = nil
			}
		}
	}
	return err
}

// AdoptErasures opens in the ledger each listed request that it lacks, and counts them. Only the owner may.
func (w *Writer) AdoptErasures(ctx context.Context) (adopted int, err error) {
	if adopted, err = w.adoptErasures(ctx); err != nil {
		return 0, err
	}
	return adopted, w.adoptRequests(ctx)
}

func (w *Writer) adoptErasures(ctx context.Context) (adopted int, err error) {
	listed, err := w.ListedErasures(ctx)
	if err != nil || len(listed) == 0 {
		return 0, err
	}
	known, err := w.book.ErasureBook.ErasureStates(ctx)
	if err != nil {
		return 0, err
	}
	for _, state := range known {
		delete(listed, state.Token)
	}
	if len(listed) == 0 {
		return 0, nil
	}
	if err := w.CheckOwner(ctx); err != nil {
		return 0, err
	}
	for _, token := range slices.Sorted(maps.Keys(listed)) {
		record, err := w.ReadErasure(ctx, token, listed[token])
		if err == nil {
			err = w.book.ErasureBook.AdoptErasure(ctx, record)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(listed), nil
}
