package format

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"

	"github.com/ebb/ebb/internal/archive/storage"
)

// IndexFolder has one file for each rule with many segments: copies of their manifests, which save a search from fetching each.
const IndexFolder = "_index"

// IndexKey is the key of a rule's index.
func IndexKey(rule string) string { return path.Join(IndexFolder, rule+".json.gz") }

// Index maps the key of each manifest to its copy.
type Index map[string]*Manifest

// ReadIndex returns what is usable of a rule's index. One that is missing or damaged is as good as empty.
func ReadIndex(ctx context.Context, store storage.Reader, rule string) Index {
	data, err := storage.FetchAll(ctx, store, IndexKey(rule))
	if err != nil {
		return nil
	}
	packed, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	// Each extension is one more JSON object. Reading to the end is what checks the CRC.
	var index Index
	for objects := json.NewDecoder(packed); err == nil; {
		err = objects.Decode(&index)
	}
	if !errors.Is(err, io.EOF) {
		return nil
	}
	for key, m := range index {
		if m == nil || m.Format > Version || m.check(key) != nil {
			delete(index, key)
		}
	}
	return index
}

// PutIndex replaces a rule's index.
func PutIndex(ctx context.Context, store storage.Store, rule string, index Index) error {
	return putIndexAfter(ctx, store, rule, new(bytes.Buffer), index)
}

// ExtendIndex adds to a rule's index, without unpacking what it has.
func ExtendIndex(ctx context.Context, store storage.Store, rule string, more Index) error {
	data, err := storage.FetchAll(ctx, store, IndexKey(rule))
	if err != nil {
		return err
	}
	return putIndexAfter(ctx, store, rule, bytes.NewBuffer(data), more)
}

func putIndexAfter(ctx context.Context, store storage.Store, rule string, data *bytes.Buffer, index Index) error {
	packed := gzip.NewWriter(data)
	if err := errors.Join(json.NewEncoder(packed).Encode(index), packed.Close()); err != nil {
		return err
	}
	return store.Put(ctx, IndexKey(rule), bytes.NewReader(data.Bytes()))
}
