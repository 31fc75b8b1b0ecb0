package stage

import (
	"cmp"
	"maps"
	"slices"
)

// Report says what a load read and took in. Segments is RawItems plus all that is Dropped,
// unless several types pick one segment.
type Report struct {
	// Documents counts all that were read, including the next two kinds.
	Documents int64 `json:"documents"`
	// RepeatedDocuments had been loaded into the pool before.
	RepeatedDocuments int64 `json:"repeated_documents"`
	// OtherDocuments are of a message type that the model does not take.
	OtherDocuments int64 `json:"other_documents"`
	// Segments leaves out control records.
	Segments int64   `json:"segments"`
	RawItems int64   `json:"raw_items"`
	Dropped  Dropped `json:"dropped"`
	// Unused lists what the sender could stop sending, the most frequent first.
	Unused []UnusedSegment `json:"unused_segments"`
	// Action is the composition that the load queued, if the pool composes on load.
	Action int64 `json:"-"`

	// IgnoredDeletions counts the items that are marked as deleted, and were loaded as changes under deleted_by: none.
	IgnoredDeletions int64 `json:"ignored_deletions,omitempty"`
	// AbsentFields names the fields and segments that the model maps, and that never occurred.
	AbsentFields []string `json:"absent_fields,omitempty"`
	// MisorderedFiles had a document that came after a later one for the same item, and was put in its place.
	MisorderedFiles []string `json:"misordered_files,omitempty"`

	// occurred lets Add judge the fields of several files together.
	occurred map[string]bool
}

func (r *Report) addFields(occurred map[string]bool) {
	if r.occurred == nil {
		r.occurred = map[string]bool{}
	}
	for name, did := range occurred {
		r.occurred[name] = r.occurred[name] || did
	}
	r.AbsentFields = slices.DeleteFunc(slices.Sorted(maps.Keys(r.occurred)), func(name string) bool { return r.occurred[name] })
}

// Dropped counts the segments that gave no raw item, each under one reason.
type Dropped struct {
	// RepeatedDocument segments are in a document that had been loaded before.
	RepeatedDocument int64 `json:"repeated_document"`
	// MessageType segments are in a document that the model does not take.
	MessageType int64 `json:"message_type"`
	// Segment counts those whose type is not in the model, or that no qualifier picks.
	Segment int64 `json:"segment"`
	// Duplicate segments gave the same item as the one just before.
	Duplicate int64 `json:"duplicate"`
	// NoKey segments have no value in any attribute of their key.
	NoKey int64 `json:"no_key"`
}

// UnusedSegment is a segment type that gave no item, and that no item lay beneath.
type UnusedSegment struct {
	MessageType string `json:"message_type"`
	Segment     string `json:"segment"`
	Count       int64  `json:"count"`
}

func (d *Dropped) add(other Dropped) {
	d.RepeatedDocument += other.RepeatedDocument
	d.MessageType += other.MessageType
	d.Segment += other.Segment
	d.Duplicate += other.Duplicate
	d.NoKey += other.NoKey
}

// Add adds the report of a later load into the same pool.
func (r *Report) Add(other Report) {
	r.Documents += other.Documents
	r.RepeatedDocuments += other.RepeatedDocuments
	r.OtherDocuments += other.OtherDocuments
	r.Segments += other.Segments
	r.RawItems += other.RawItems
	r.Dropped.add(other.Dropped)
	r.Action = max(r.Action, other.Action)
	r.IgnoredDeletions += other.IgnoredDeletions
	r.addFields(other.occurred)
	r.MisorderedFiles = append(r.MisorderedFiles, other.MisorderedFiles...)
	for _, unused := range other.Unused {
		at := slices.IndexFunc(r.Unused, func(u UnusedSegment) bool { return u.MessageType == unused.MessageType && u.Segment == unused.Segment })
		if at < 0 {
			r.Unused = append(r.Unused, unused)
		} else {
			r.Unused[at].Count += unused.Count
		}
	}
	r.sortUnused()
}

func (r *Report) sortUnused() {
	slices.SortFunc(r.Unused, func(a, b UnusedSegment) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.MessageType, b.MessageType), cmp.Compare(a.Segment, b.Segment))
	})
}
