package erase

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
)

// parentKeys has keys of erased rows, under the name of their table and columns. The rows' children
// may lie in another segment or in a live table, and are found by these.
type parentKeys map[string][][]string

// Besides the keys of deleted parents, a keyring has these, each under a name that begins so.
const (
	// keptKeys are those of parents that stay while their children go.
	keptKeys = "#kept "
	// redactedKeys are the primary keys of such parents, which may have lost their ID since.
	redactedKeys = "#redacted "
	// waitingKeys are those of rows that still waited when their ID was spent.
	waitingKeys = "#waiting "
	// marks recognise erased rows. Each is a person's place in the list, and a hash.
	marks = "#marks"
	// largeObjects were named by erased rows, and writtenTables got rows from the erasure's triggers.
	largeObjects  = "#objects"
	writtenTables = "#written"
)

// keyring gathers the parent keys of one request.
type keyring struct {
	mu   sync.Mutex
	keys parentKeys
	seen map[string]bool
}

func newKeyring() *keyring { return &keyring{keys: parentKeys{}, seen: map[string]bool{}} }

// add returns those of the keys that are new.
func (r *keyring) add(more parentKeys) parentKeys {
	r.mu.Lock()
	defer r.mu.Unlock()
	fresh := parentKeys{}
	for name, keys := range more {
		for _, key := range keys {
			if !r.seen[textOf(name, key)] {
				r.seen[textOf(name, key)], r.keys[name], fresh[name] = true, append(r.keys[name], key), append(fresh[name], key)
			}
		}
	}
	return fresh
}

func textOf(name string, key []string) string { return name + "\x00" + strings.Join(key, "\x00") }

func (r *keyring) has(name string, key ...string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[textOf(name, key)]
}

func (r *keyring) of(name string) [][]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.keys[name])
}

func (r *keyring) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.seen)
}

// countFor counts the keys by which some links find rows.
func (r *keyring) countFor(links []*link) (n int) {
	for _, l := range links {
		n += len(r.of(l.keyName()))
	}
	return n
}

func (keys parentKeys) addJSON(text []byte) {
	var found map[string][]string
	_ = json.Unmarshal(text, &found) // the server wrote it
	for name, key := range found {
		if key != nil {
			keys[name] = append(keys[name], key)
		}
	}
}
