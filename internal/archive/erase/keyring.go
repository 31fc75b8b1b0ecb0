package erase

import (
	"slices"
	"strings"
	"sync"
)

// parentKeys has keys of erased rows, under the name of their table and columns. The rows' children
// may lie in another segment or in a live table, and are found by these.
type parentKeys map[string][][]string

// keyring gathers the parent keys of one request.
type keyring struct {
	mu   sync.Mutex
	keys parentKeys
	seen map[string]bool
}

func newKeyring() *keyring { return &keyring{keys: parentKeys{}, seen: map[string]bool{}} }

func (r *keyring) add(more parentKeys) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, keys := range more {
		for _, key := range keys {
			if text := name + "\x00" + strings.Join(key, "\x00"); !r.seen[text] {
				r.seen[text], r.keys[name] = true, append(r.keys[name], key)
			}
		}
	}
}

func (r *keyring) of(name string) [][]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.keys[name])
}

func (r *keyring) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.seen)
}
