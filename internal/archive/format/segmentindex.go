package format

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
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
func ReadIndex(ctx context.Context, store storage.Store, rule string) Index {
	data, err := storage.FetchAll(ctx, store, IndexKey(rule))
	if err != nil {
		return nil
	}
	packed, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	// Reading to the end is what checks the CRC.
	var text bytes.Buffer
	var index Index
	if _, err := text.ReadFrom(packed); err != nil || json.Unmarshal(text.Bytes(), &index) != nil {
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
	var data bytes.Buffer
	packed := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(packed).Encode(index), packed.Close()); err != nil {
		return err
	}
	return store.Put(ctx, IndexKey(rule), bytes.NewReader(data.Bytes()))
}
