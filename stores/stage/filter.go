package stage

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

const (
	// maxKeyBytes leaves room in an index entry for the names of the pool, the type and the target.
	maxKeyBytes = 2000
	// maxSegmentTypes bounds the statistics of one file. SAP's largest IDoc types have a few hundred.
	maxSegmentTypes = 10_000
	// noData is how SAP marks a field that it leaves unchanged.
	noData = "/"
)

type rawItem struct {
	rawType         *stage.RawType
	key, attributes []byte
}

// excerpt is what the filter left of some consecutive segments of one document.
type excerpt struct {
	document *idoc.Document
	// opens is true for a document's first excerpt, and taken if the model takes its message type.
	opens, taken bool
	// claims is true if the excerpt has the document's first item. A document with none is not
	// recorded, so that it loads once the model takes it.
	claims   bool
	segments int64
	items    []rawItem
	dropped  Dropped
}

type segmentType struct{ messageType, segment string }

type segmentUse struct{ sent, used int64 }

// filter turns one file's segments into raw items.
type filter struct {
	file  string
	model *stage.Model
	uses  map[segmentType]*segmentUse

	document *idoc.Document
	// types has the raw types that take the document's message type.
	types map[string]*stage.RawType
	// previous is the document's latest item.
	previous rawItem
	// used has the latest item's segment and its ancestors, which are counted as used already.
	used []*idoc.Segment
}

// begin starts a document, and returns its first excerpt.
func (f *filter) begin(document *idoc.Document) excerpt {
	if f.document == nil || f.document.MessageType != document.MessageType {
		f.types = map[string]*stage.RawType{}
		for i, raw := range f.model.Types {
			if raw.Takes(document.MessageType) {
				f.types[raw.Segment] = &f.model.Types[i]
			}
		}
	}
	f.document, f.previous = document, rawItem{}
	return excerpt{document: document, opens: true, taken: len(f.types) > 0}
}

// sift counts a segment in the excerpt, and adds its item if it gives one. It returns the item's size.
func (f *filter) sift(segment *idoc.Segment, into *excerpt) (int, error) {
	into.segments++
	f.useOf(segment).sent++
	raw := f.types[segment.Name]
	switch {
	case !into.taken:
		into.dropped.MessageType++
		return 0, nil
	case raw == nil:
		into.dropped.Segment++
		return 0, nil
	}
	f.markUsed(segment)
	item, keyed, err := itemOf(raw, segment)
	switch {
	case err != nil:
		return 0, &idoc.Error{File: f.file, Line: segment.Line, Message: err.Error()}
	case !keyed:
		into.dropped.NoKey++
	case raw == f.previous.rawType && bytes.Equal(item.attributes, f.previous.attributes):
		into.dropped.Duplicate++
	default:
		into.claims = into.claims || f.previous.rawType == nil
		f.previous, into.items = item, append(into.items, item)
	}
	return len(item.key) + len(item.attributes), nil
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

// itemOf writes the key as a JSON array and the attributes as a JSON object.
func itemOf(raw *stage.RawType, segment *idoc.Segment) (item rawItem, keyed bool, err error) {
	text := append(make([]byte, 0, 32*len(raw.Attributes)+32), '[')
	for i, name := range raw.Key {
		at := slices.IndexFunc(raw.Attributes, func(a stage.Attribute) bool { return a.Name == name })
		attribute := raw.Attributes[at]
		// With that part of the key empty, items of different parents would merge.
		if enclosing(segment, attribute.Segment) == nil {
			return item, false, fmt.Errorf("this %s is not inside a segment %s, from which its key takes %s: check the model", segment.Name, attribute.Segment, name)
		}
		value, _ := valueOf(attribute, segment)
		keyed = keyed || value != ""
		if i > 0 {
			text = append(text, ',')
		}
		text = appendJSON(text, value)
	}
	text = append(text, ']', '{')
	start := len(text) - 1
	if start > maxKeyBytes {
		return item, false, fmt.Errorf("the key of this %s is longer than %d bytes: check the model", segment.Name, maxKeyBytes)
	}
	for _, attribute := range raw.Attributes {
		value, present := valueOf(attribute, segment)
		if !present && !slices.Contains(raw.Key, attribute.Name) {
			continue
		}
		if len(text) > start+1 {
			text = append(text, ',')
		}
		text = appendJSON(append(appendJSON(text, attribute.Name), ':'), value)
	}
	text = append(text, '}')
	return rawItem{rawType: raw, key: text[:start], attributes: text[start:]}, keyed, nil
}

func valueOf(attribute stage.Attribute, segment *idoc.Segment) (value string, present bool) {
	segment = enclosing(segment, attribute.Segment)
	if segment != nil {
		value, present = segment.Field(attribute.Field)
		if value != noData {
			return value, present
		}
	}
	return "", false
}

// enclosing returns the segment itself or its nearest ancestor of that name, or nil.
func enclosing(segment *idoc.Segment, name string) *idoc.Segment {
	for segment != nil && segment.Name != name {
		segment = segment.Parent
	}
	return segment
}

// appendJSON quotes valid UTF-8. Keys are compared as this text, so its spelling must never change,
// which encoding/json does not promise.
func appendJSON(text []byte, value string) []byte {
	text = append(text, '"')
	for i := range len(value) {
		switch c := value[i]; {
		case c == '"' || c == '\\':
			text = append(text, '\\', c)
		case c < ' ':
			text = fmt.Appendf(text, `\u%04x`, c)
		default:
			text = append(text, c)
		}
	}
	return append(text, '"')
}
