// Package search finds, lists and checks what an archive holds. It changes nothing.
package search

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// openFiles is how many files are read at once. It hides the latency of an object store.
const openFiles = 8

// Reader finds units in a policy's archive. It changes nothing, and needs no ledger.
type Reader struct {
	*archive.Reader
	book    *ledger.Ledger
	pool    *pgxpool.Pool
	policy  *policy.Policy
	indexed bool
	// alone means that the ledger is not asked.
	alone bool
	// allowance is nil in a reader with no bounds.
	allowance *allowance
}

// NewReader opens a policy's archive. If the policy has none, the error is a *policy.Error.
func NewReader(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (*Reader, error) {
	opened, err := archive.OpenReader(ctx, p, ledger.New(pool))
	if err != nil {
		return nil, err
	}
	return ReaderOf(opened, pool, p), nil
}

// ReaderOf is NewReader for an archive that is open already.
func ReaderOf(files *archive.Reader, pool *pgxpool.Pool, p *policy.Policy) *Reader {
	return &Reader{Reader: files, book: ledger.New(pool), pool: pool, policy: p}
}

// WithoutLedger is the reader for a role that may not read the ledger. It goes by the files alone.
func (r *Reader) WithoutLedger() *Reader {
	other := *r
	other.alone = true
	return &other
}

// Segment is a segment as readers see it.
type Segment struct {
	*format.Manifest
	// Entry is nil if the ledger does not know the segment.
	Entry *ledger.Segment
}

// Offered returns the rows of a table that have left the database. Without the ledger's record, that is all.
func (s *Segment) Offered(slot int) format.RowSet {
	all := format.AllRows(s.Tables[slot].Rows)
	if s.Entry == nil || s.Entry.State == ledger.SegmentSealed && s.Entry.Removed == nil {
		return all
	}
	return all.Within(format.RemovedFrom(s.Entry.Removed, slot))
}

// Unsure reports whether the segment was in work when its ledger was lost, and so may hold rows that stayed.
func (s *Segment) Unsure() bool { return s.Entry == nil && !s.Sealed }

// Inventory is what the store and the ledger say of some rules' segments.
type Inventory struct {
	// Segments are those that count, in the order in which they were read from the database.
	Segments []*Segment
	// Replaced have a copy among segments, and are unknown to the ledger.
	Replaced []*Segment
	// Entries are the ledger's records, if it owns the archive.
	Entries []ledger.Segment
	// FromIndex counts the manifests that did not have to be fetched.
	FromIndex int
	// keys are the files that were listed.
	keys   []string
	Faults []*format.Fault
}

// ownsArchive reports whether the database has a ledger, and that ledger owns the archive.
// It fails if the ledger knows of an archive and the policy's URL has none.
func (r *Reader) ownsArchive(ctx context.Context) (bool, error) {
	if r.alone {
		return false, nil
	}
	if book, err := ledger.Existing(ctx, r.pool); book == nil {
		return false, err
	}
	return r.IsOwner(ctx)
}

// Survey reads the manifests of some rules, or lists the whole archive and reads all if there are none.
func (r *Reader) Survey(ctx context.Context, rules ...string) (*Inventory, error) {
	s := &Inventory{}
	folders := []string{""}
	if len(rules) > 0 {
		folders = nil
	}
	for _, rule := range rules {
		folders = append(folders, path.Join(format.ManifestsFolder, rule))
	}
	for _, folder := range folders {
		keys, err := r.Store.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		s.keys = append(s.keys, keys...)
	}
	// The ledger is read second: it learns of a file before the file is there.
	owns, err := r.ownsArchive(ctx)
	if owns {
		s.Entries, err = r.book.Inventory.Segments(ctx, rules)
	}
	if err != nil {
		return nil, err
	}
	if err := r.readManifests(ctx, s); err != nil {
		return nil, err
	}
	if err := r.followReplacements(ctx, s.Segments); err != nil {
		return nil, err
	}
	s.dropReplaced()
	slices.SortFunc(s.Segments, func(a, b *Segment) int {
		return cmp.Or(a.ReadAt.Compare(b.ReadAt), strings.Compare(a.Segment, b.Segment))
	})
	return s, nil
}

func (r *Reader) readManifests(ctx context.Context, s *Inventory) error {
	wanted, listed := map[string]*ledger.Segment{}, map[string]bool{}
	for _, key := range s.keys {
		if matched, _ := path.Match(format.ManifestKey("*", "*"), key); matched {
			wanted[key], listed[key] = nil, true
		}
	}
	for i, entry := range s.Entries {
		if entry.State == ledger.SegmentWriting || entry.State == ledger.SegmentDiscarded {
			delete(wanted, entry.Files[0])
		} else if listed[entry.Files[0]] || r.Expects(entry) {
			wanted[entry.Files[0]] = &s.Entries[i]
		}
	}
	var keys []string
	for key := range wanted {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	segments, copies := make([]*Segment, len(keys)), r.fromIndexes(ctx, s.Entries, listed)
	s.FromIndex = len(copies)
	faults, err := InParallel(ctx, len(keys), func(ctx context.Context, i int) (err error) {
		segment := &Segment{Manifest: copies[keys[i]], Entry: wanted[keys[i]]}
		switch {
		case segment.Manifest != nil:
		case segment.Entry != nil:
			segment.Manifest, err = r.ManifestOf(ctx, *segment.Entry)
		default:
			segment.Manifest, err = format.ReadManifest(ctx, r.Store, keys[i])
		}
		if err == nil {
			segments[i] = segment
		}
		return format.OrMissing(keys[i], err)
	})
	s.Segments, s.Faults = slices.DeleteFunc(segments, func(s *Segment) bool { return s == nil }), faults
	return err
}

// dropReplaced keeps one of a segment and its replacements: the one that the ledger knows, or else the latest.
func (s *Inventory) dropReplaced() {
	best := map[string]*Segment{}
	for _, segment := range s.Segments {
		other := best[segment.Origin()]
		if other == nil || segment.Entry != nil || other.Entry == nil && segment.Replaces != "" {
			best[segment.Origin()] = segment
		}
	}
	s.Segments = slices.DeleteFunc(s.Segments, func(segment *Segment) bool {
		replaced := best[segment.Origin()] != segment
		if replaced {
			s.Replaced = append(s.Replaced, segment)
		}
		return replaced
	})
}

// InParallel does count pieces of work. A file's fault ends only its own piece.
func InParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) ([]*format.Fault, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openFiles)
	faults := make([]*format.Fault, count)
	for i := range count {
		group.Go(func() error {
			err := ctx.Err()
			if err == nil {
				err = work(ctx, i)
			}
			if errors.As(err, &faults[i]) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(faults, func(f *format.Fault) bool { return f == nil }), err
}
