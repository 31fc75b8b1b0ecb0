package stage

import (
	"bytes"
	"slices"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

// maxSegmentTypes bounds the statistics of one file. SAP's largest IDoc types have a few hundred.
const maxSegmentTypes = 10_000

// excerpt is what the filter left of some consecutive segments of one document.
type excerpt struct {
	document *idoc.Document
	// opens is true for a document's first excerpt, and taken if the model takes its message type.
	opens, taken bool
	// claims is true if the excerpt has the document's first item. A document with none is not
	// recorded, so that it loads once the model takes it.
	claims bool
	// digest is set in the last excerpt of a document.
	digest string
	// ignoredDeletions counts the items that are marked as deleted, of a type with deleted_by: none.
	ignoredDeletions int64

	segments int64
	items    []rawItem
	dropped  Dropped
}

type segmentType struct{ messageType, segment string }

type segmentUse struct{ sent, used int64 }

// readers is what the model does with one segment type.
type readers struct {
	mappings []*mapping
	// fields may need the segment for a later one.
	fields []*field
}

// filter turns one file's segments into raw items.
type filter struct {
	file     string
	mappings []*mapping
	uses     map[segmentType]*segmentUse

	document *idoc.Document
	// readers has the segment types that the model names for the document's message type.
	readers map[string]readers
	// previous is the document's latest item, and deleted its latest deletion of each canonical type.
	previous rawItem
	deleted  map[string]rawItem
	// used has the latest named segment and its ancestors, which are counted as used already.
	used []*idoc.Segment
}

func newFilter(file string, model *stage.Model) *filter {
	f := &filter{file: file, uses: map[segmentType]*segmentUse{}, deleted: map[string]rawItem{}}
	for i := range model.Types {
		f.mappings = append(f.mappings, newMapping(model, &model.Types[i]))
	}
	return f
}

// begin starts a document, and returns its first excerpt.
func (f *filter) begin(document *idoc.Document) excerpt {
	if f.document == nil || f.document.MessageType != document.MessageType {
		f.readers = map[string]readers{}
		for _, m := range f.mappings {
			if m.Takes(document.MessageType) {
				f.offer(m)
			}
		}
	}
	f.document, f.previous = document, rawItem{}
	clear(f.deleted)
	return excerpt{document: document, opens: true, taken: len(f.readers) > 0}
}

func (f *filter) offer(m *mapping) {
	m.offered = true
	own := f.readers[m.Segment]
	own.mappings = append(own.mappings, m)
	f.readers[m.Segment] = own
	for _, field := range slices.Concat(m.fields, m.deletedBy) {
		if field.Segment != m.Segment || !slices.Equal(field.Qualifiers, m.Qualifiers) {
			other := f.readers[field.Segment]
			other.fields = append(other.fields, field)
			f.readers[field.Segment] = other
		}
	}
}

// sift counts a segment in the excerpt, and adds the items that it gives. It returns their size.
func (f *filter) sift(segment *idoc.Segment, into *excerpt) (size int, err error) {
	into.segments++
	f.useOf(segment).sent++
	if !into.taken {
		into.dropped.MessageType++
		return 0, nil
	}
	readers, named := f.readers[segment.Name]
	if named {
		f.markUsed(segment)
	}
	for _, field := range readers.fields {
		if field.Picks(segment) {
			field.latest, field.latestIn = segment, f.document
		}
	}
	picked := false
	for _, m := range readers.mappings {
		if !m.Picks(segment) {
			continue
		}
		picked, m.met = true, true
		item, keyed, err := m.itemOf(f.document, segment, f.deleted[m.Canonical])
		if err != nil {
			return 0, &idoc.Error{File: f.file, Line: segment.Line, Message: err.Error()}
		}
		size += len(item.key) + len(item.attributes)
		switch {
		case !keyed:
			into.dropped.NoKey++
		case m == f.previous.mapping && item.effect == f.previous.effect && bytes.Equal(item.attributes, f.previous.attributes):
			into.dropped.Duplicate++
		default:
			f.add(item, into)
		}
	}
	if !picked {
		into.dropped.Segment++
	}
	return size, nil
}

func (f *filter) add(item rawItem, into *excerpt) {
	into.claims = into.claims || f.previous.mapping == nil
	f.previous, into.items = item, append(into.items, item)
	m := item.mapping
	earlier := f.deleted[m.Canonical]
	sameItem := bytes.Equal(earlier.key, item.key)
	switch {
	case item.effect == deletes && !sameItem:
		f.deleted[m.Canonical] = item
	case item.effect == deletes:
	case sameItem:
		delete(f.deleted, m.Canonical) // the type that deleted it has sent it anew
	}
	if item.ignoredDeletion {
		into.ignoredDeletions++
	}
}

func (f *filter) useOf(segment *idoc.Segment) *segmentUse {
	kind := segmentType{f.document.MessageType, segment.Name}
	use := f.uses[kind]
	if use == nil {
		use = new(segmentUse)
		if len(f.uses) < maxSegmentTypes {
			f.uses[kind] = use
		}
	}
	return use
}

// markUsed counts the ancestors too, since a sender cannot leave them out and keep the segment.
func (f *filter) markUsed(segment *idoc.Segment) {
	counted := -1
	for s := segment; s.Parent != nil && counted < 0; s = s.Parent {
		counted = slices.Index(f.used, s)
		if counted < 0 {
			f.useOf(s).used++
		}
	}
	f.used = f.used[:0]
	for s := segment; s.Parent != nil; s = s.Parent {
		f.used = append(f.used, s)
	}
}
