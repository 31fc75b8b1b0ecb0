package archive

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// openFiles is how many files are read at once. It hides the latency of an object store.
const openFiles = 8

// Reader finds units in a policy's archive. It changes nothing, and needs no ledger.
type Reader struct {
	Archive
	pool   *pgxpool.Pool
	policy *policy.Policy
}

// NewReader opens a policy's archive. If the policy has none, the error is a *policy.Error.
func NewReader(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (*Reader, error) {
	if p.Archive.URL == "" {
		return nil, policy.Position{}.Errorf("%s names no archive: add archive: {url: …}", p.File)
	}
	opened, err := Open(ctx, p.Archive.URL, ledger.New(pool))
	if err != nil {
		return nil, err
	}
	return &Reader{Archive: *opened, pool: pool, policy: p}, nil
}

// Segment is a segment as readers see it.
type Segment struct {
	*Manifest
	// entry is nil if the ledger does not know the segment.
	entry *ledger.Segment
}

// offered returns the rows of a table that have left the database, as far as anyone knows.
func (s *Segment) offered(slot int) RowSet {
	all := allRows(s.Tables[slot].Rows)
	if s.entry == nil || s.entry.State == ledger.SegmentSealed && s.entry.Removed == nil {
		return all
	}
	return all.within(RowSet(removedFrom(s.entry.Removed, slot)))
}

// Unsure reports whether the segment was in work when its ledger was lost, and so may hold rows that stayed.
func (s *Segment) Unsure() bool { return s.entry == nil && !s.Sealed }

// survey is what the store and the ledger say of some rules' segments.
type survey struct {
	// segments are those that count, in the order in which they were read from the database.
	segments []*Segment
	// replaced have a copy among segments, and are unknown to the ledger.
	replaced []*Segment
	// entries are the ledger's records, if it owns the archive.
	entries []ledger.Segment
	// keys are the files that were listed.
	keys   []string
	faults []*Fault
}

// ownsArchive reports whether there is a ledger whose word counts for this archive.
func (r *Reader) ownsArchive(ctx context.Context) (bool, error) {
	version, err := dbschema.Ledger.Version(ctx, r.pool)
	if err != nil || version == 0 {
		return false, err
	}
	if err := dbschema.Ledger.Migrate(ctx, r.pool); err != nil {
		return false, err
	}
	err = r.CheckOwner(ctx)
	if _, foreign := errors.AsType[notOwner](err); foreign {
		return false, nil
	}
	return err == nil, err
}

// survey reads the manifests of some rules, or lists the whole archive and reads all if there are none.
func (r *Reader) survey(ctx context.Context, rules ...string) (*survey, error) {
	s := &survey{}
	folders := []string{""}
	if len(rules) > 0 {
		folders = nil
	}
	for _, rule := range rules {
		folders = append(folders, path.Join(manifestsFolder, rule))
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
		s.entries, err = r.Ledger.Segments(ctx, rules)
	}
	if err != nil {
		return nil, err
	}
	if err := r.readManifests(ctx, s); err != nil {
		return nil, err
	}
	s.dropReplaced()
	slices.SortFunc(s.segments, func(a, b *Segment) int {
		return cmp.Or(a.ReadAt.Compare(b.ReadAt), strings.Compare(a.Segment, b.Segment))
	})
	return s, nil
}

func (r *Reader) readManifests(ctx context.Context, s *survey) error {
	wanted := map[string]*ledger.Segment{}
	for _, key := range s.keys {
		if matched, _ := path.Match(manifestKey("*", "*"), key); matched {
			wanted[key] = nil
		}
	}
	for i, entry := range s.entries {
		_, listed := wanted[entry.Files[0]]
		if entry.State == ledger.SegmentWriting || entry.State == ledger.SegmentDiscarded {
			delete(wanted, entry.Files[0])
		} else if listed || entry.Archive == r.Store.URL() {
			wanted[entry.Files[0]] = &s.entries[i]
		}
	}
	var keys []string
	for key := range wanted {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	segments := make([]*Segment, len(keys))
	faults, err := inParallel(ctx, len(keys), func(ctx context.Context, i int) (err error) {
		segment := &Segment{entry: wanted[keys[i]]}
		if segment.entry != nil {
			segment.Manifest, err = r.manifestOf(ctx, *segment.entry)
		} else {
			segment.Manifest, err = readManifest(ctx, r.Store, keys[i])
		}
		if err == nil {
			segments[i] = segment
		}
		return orMissing(keys[i], err)
	})
	s.segments, s.faults = slices.DeleteFunc(segments, func(s *Segment) bool { return s == nil }), faults
	return err
}

// origin names the segment in which the rows were first written.
func (m *Manifest) origin() string { return cmp.Or(m.Replaces, m.Segment) }

// dropReplaced keeps one of a segment and its replacements: the one that the ledger knows, or else the latest.
func (s *survey) dropReplaced() {
	best := map[string]*Segment{}
	for _, segment := range s.segments {
		other := best[segment.origin()]
		if other == nil || segment.entry != nil || other.entry == nil && segment.Replaces != "" {
			best[segment.origin()] = segment
		}
	}
	s.segments = slices.DeleteFunc(s.segments, func(segment *Segment) bool {
		replaced := best[segment.origin()] != segment
		if replaced {
			s.replaced = append(s.replaced, segment)
		}
		return replaced
	})
}

// inParallel does count pieces of work. A file's fault ends only its own piece.
func inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) ([]*Fault, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openFiles)
	faults := make([]*Fault, count)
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
	return slices.DeleteFunc(faults, func(f *Fault) bool { return f == nil }), err
}
