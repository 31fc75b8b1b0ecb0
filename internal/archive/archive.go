// Package archive writes units to Parquet files, proves them, and only then removes their rows.
//
// Each caller takes the least that it needs. A Reader changes nothing, a Writer changes files and the
// ledger's record of them, and only an Archiver removes rows from the database.
package archive

import (
	"context"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// Reader reads an archive's files, and compares them with the ledger.
type Reader struct {
	Store storage.Reader
	book  *ledger.Ledger
	// policy may be nil.
	policy *policy.Policy
}

// OpenReader opens a policy's archive for reading.
func OpenReader(ctx context.Context, p *policy.Policy, book *ledger.Ledger) (*Reader, error) {
	store, err := openStore(ctx, p)
	return &Reader{Store: store, book: book, policy: p}, err
}

// openStore returns a *policy.Error if the policy has no archive.
func openStore(ctx context.Context, p *policy.Policy) (storage.Store, error) {
	if p.Archive.URL == "" {
		return nil, policy.Position{}.Errorf("%s names no archive: add archive: {url: …}", p.File)
	}
	return storage.Open(ctx, p.Archive.URL)
}

// HasRule reports whether this is one of the policy's archive rules, whose segments should be here wherever they were written.
func (r *Reader) HasRule(name string) bool { return r.policy != nil && r.policy.Archives(name) }

// Expects reports whether a segment belongs in this archive. The ledger may also have those of another policy's.
func (r *Reader) Expects(segment ledger.Segment) bool {
	return segment.Archive == r.Store.URL() || r.HasRule(segment.Rule)
}

// ManifestOf reads a segment's manifest back from the store, and checks it against the ledger.
func (r *Reader) ManifestOf(ctx context.Context, segment ledger.Segment) (*format.Manifest, error) {
	m, err := format.ReadManifest(ctx, r.Store, segment.Files[0])
	if err == nil && m.Checksum() != segment.Checksum {
		return nil, format.Damaged(segment.Files[0], "it does not list the files that were written")
	}
	return m, err
}

// Writer also changes the archive: its owner, its records of holds and erasures, and the segments that it has.
type Writer struct {
	*Reader
	// Store is the Reader's, with the methods that write.
	Store storage.Store
}

// OpenWriter opens a policy's archive. No other place is ever written to, whatever URLs the ledger remembers.
func OpenWriter(ctx context.Context, p *policy.Policy, book *ledger.Ledger) (*Writer, error) {
	store, err := openStore(ctx, p)
	return NewWriter(store, p, book), err
}

// NewWriter is OpenWriter for a store that is open already. The policy may be nil.
func NewWriter(store storage.Store, p *policy.Policy, book *ledger.Ledger) *Writer {
	return &Writer{Reader: &Reader{Store: store, book: book, policy: p}, Store: store}
}

// Archiver takes a rule's units into new segments, in the steps Write, Verify and Delete.
type Archiver struct {
	files *Writer
	// keep is the period that new segments record: a period as a policy writes it, or "forever".
	keep string
}

// NewArchiver returns the archiver for one of the policy's rules.
func NewArchiver(files *Writer, rule *policy.Rule) *Archiver {
	return &Archiver{files: files, keep: files.policy.Archive.KeepText(rule)}
}
