package receipt

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var firstKey, secondKey = keyOf("1"), keyOf("2")

func keyOf(letter string) ed25519.PrivateKey {
	key, _ := secret.Parse(strings.Repeat(letter, secret.Size))
	return signingKey(key)
}

// fixture is a ledger and an archive in a folder.
type fixture struct {
	*pgtest.DB
	t     *testing.T
	book  *ledger.Ledger
	store storage.Store
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	return fixture{db, t, ledger.New(db.Pool), openFolder(t, t.TempDir())}
}

func openFolder(t *testing.T, dir string) storage.Store {
	store, err := storage.Open(t.Context(), dir)
	require.NoError(t, err)
	return store
}

// happen records a hold of each name.
func (f fixture) happen(names ...string) {
	for _, name := range names {
		require.NoError(f.t, f.book.ReceiptBook.AddEvent(f.t.Context(), ledger.Event{Kind: ledger.EventHold, Detail: ledger.EventDetail{Hold: &ledger.Hold{Name: name}}}))
	}
}

// writer has a ledger of its own, as each process does. Those that share one would wait for each other.
func (f fixture) writer(store storage.Store, key ed25519.PrivateKey) *writer {
	book := ledger.New(f.Pool)
	return &writer{archive.NewWriter(store, nil, book), book, Options{MayBegin: true}, key, ""}
}

// write records some holds, and writes all that waits.
func (f fixture) write(key ed25519.PrivateKey, names ...string) {
	f.t.Helper()
	f.happen(names...)
	require.NoError(f.t, f.writer(f.store, key).writeAll(f.t.Context()))
}

func (f fixture) path(key string) string { return filepath.Join(f.store.URL(), key) }

func (f fixture) file(key string) []byte {
	data, err := os.ReadFile(f.path(key))
	require.NoError(f.t, err)
	return data
}

func (f fixture) replace(key string, data []byte) {
	require.NoError(f.t, os.WriteFile(f.path(key), data, 0o600))
}

// faults lists the faults as "3 missing" or "head damaged".
func (f fixture) faults(trust Trust) (faults []string) {
	verdict, err := Verify(f.t.Context(), f.store, trust)
	require.NoError(f.t, err)
	for _, fault := range verdict.Faults {
		faults = append(faults, fmt.Sprint(strings.TrimLeft(strings.TrimSuffix(filepath.Base(fault.Path), ".json"), "0"), " ", fault.Kind))
	}
	return faults
}

// holds names the hold of each receipt, in order.
func (f fixture) holds() (names []string) {
	listing, err := List(f.t.Context(), f.store, 0)
	require.NoError(f.t, err)
	for _, e := range listing.Receipts {
		names = append(names, strings.Fields(e.Summary)[0])
	}
	return names
}

func (f fixture) requireChain(names ...string) {
	f.t.Helper()
	require.Equal(f.t, names, f.holds())
	require.Empty(f.t, f.faults(Trust{}))
	require.Zero(f.t, f.Int(`SELECT count(*) FROM ebb.event`))
}

func trusting(keys ...ed25519.PrivateKey) (trust Trust) {
	for _, key := range keys {
		trust.PublicKeys = append(trust.PublicKeys, publicText(key))
	}
	return trust
}

// watched calls a hook before each request to a store, and after each Put.
type watched struct {
	storage.Store
	hook func(request string) error
}

func (w watched) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	if err := w.hook("put " + key); err != nil {
		return err
	}
	if err := w.Store.Put(ctx, key, content); err != nil {
		return err
	}
	return w.hook("stored " + key)
}

func (w watched) Fetch(ctx context.Context, key string) (*os.File, error) {
	if err := w.hook("fetch " + key); err != nil {
		return nil, err
	}
	return w.Store.Fetch(ctx, key)
}

func (w watched) List(ctx context.Context, folder string) ([]string, error) {
	if err := w.hook("list " + folder); err != nil {
		return nil, err
	}
	return w.Store.List(ctx, folder)
}

// atRequest does something at a store's nth request, and reports whether there was one.
func atRequest(store storage.Store, n int, do func() error) (_ storage.Store, reached *bool) {
	reached = new(false)
	return watched{store, func(string) error {
		if n--; n != 0 {
			return nil
		}
		*reached = true
		return do()
	}}, reached
}
