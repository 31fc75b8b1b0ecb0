package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

const (
	// maxKeyBytes leaves room in an index entry for the names of the pool, the type and the target.
	maxKeyBytes = 2000
	// noData is how SAP marks a field that it leaves unchanged.
	noData = "/"
)

// effect is what a raw item does to its canonical item.
type effect string

const (
	merges   effect = ""
	replaces effect = "replace"
	deletes  effect = "delete"
)

type rawItem struct {
	mapping         *mapping
	effect          effect
	key, attributes []byte
	ignoredDeletion bool
}

// mapping is a raw type at work on one file.
type mapping struct {
	*stage.RawType
	// fields follows Attributes, and keyAt has the key's places in it.
	fields    []*field
	keyAt     []int
	deletedBy []*field
	// cleared has the attributes of all raw types of the canonical type, without the key's.
	cleared []string
	// offered is true once a document of its message types has come, and met once a segment has.
	offered, met bool
}

// field finds one source's values.
type field struct {
	stage.Source
	isKey, occurred bool
	// latest is the last segment so far that the selector picked, in the document latestIn.
	latest   *idoc.Segment
	latestIn *idoc.Document
}

func newMapping(model *stage.Model, raw *stage.RawType) *mapping {
	m := &mapping{RawType: raw, keyAt: make([]int, len(raw.Key))}
	for i, attribute := range raw.Attributes {
		part := slices.Index(raw.Key, attribute.Name)
		if part >= 0 {
			m.keyAt[part] = i
		}
		m.fields = append(m.fields, &field{Source: attribute.Source, isKey: part >= 0})
	}
	for _, source := range raw.DeletedBy {
		m.deletedBy = append(m.deletedBy, &field{Source: source})
	}
	m.cleared = slices.DeleteFunc(model.AttributesOf(raw.Canonical), func(name string) bool { return slices.Contains(raw.Key, name) })
	return m
}

// holder returns the segment that has the field for an item of this segment, or nil: the segment
// itself, its nearest ancestor, or else the latest earlier one.
func (f *field) holder(document *idoc.Document, segment *idoc.Segment) *idoc.Segment {
	for s := segment; s != nil; s = s.Parent {
		if f.Picks(s) {
			return s
		}
	}
	if f.latestIn != document {
		return nil
	}
	// One line of an order must not get what belongs to the line before it.
	if enclosing(segment.Parent, f.Segment) != nil {
		return nil
	}
	for outer := f.latest.Parent; outer != nil; outer = outer.Parent {
		if own := enclosing(segment, outer.Name); own != nil && own != outer {
			return nil
		}
	}
	return f.latest
}

// enclosing returns the segment itself or its nearest ancestor of that name, or nil.
func enclosing(segment *idoc.Segment, name string) *idoc.Segment {
	for segment != nil && segment.Name != name {
		segment = segment.Parent
	}
	return segment
}

// valueIn reads the field from its holder, which may be nil.
func (f *field) valueIn(holder *idoc.Segment) (value string, sent bool) {
	if holder != nil {
		value, sent = holder.Field(f.Field)
		f.occurred = f.occurred || sent
	}
	return value, sent
}

// itemOf writes the key as a JSON array and the attributes as a JSON object. Deleted is the
// document's latest deletion of the canonical type.
func (m *mapping) itemOf(document *idoc.Document, segment *idoc.Segment, deleted rawItem) (item rawItem, keyed bool, err error) {
	text := append(make([]byte, 0, 32*len(m.fields)+32), '[')
	missing := ""
	for i, at := range m.keyAt {
		holder := m.fields[at].holder(document, segment)
		// With that part of the key empty, items of different parents would merge.
		if holder == nil {
			return item, false, fmt.Errorf("this %s is not inside a segment %s, from which its key takes %s, and follows none: check the model",
				segment.Name, m.fields[at].Selector, m.Key[i])
		}
		value, _ := m.fields[at].valueIn(holder)
		if value == noData {
			value = ""
		}
		keyed = keyed || value != ""
		if strings.TrimSpace(value) == "" && !slices.Contains(m.MayBeEmpty, m.Key[i]) {
			missing = m.Key[i]
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = appendJSON(text, value)
	}
	if keyed && missing != "" {
		return item, false, fmt.Errorf("the key of this %s has no %s, so different items could merge: mend the document, or give the type may_be_empty: [%[2]s]",
			segment.Name, missing)
	}
	text = append(text, ']')
	start := len(text)
	if start > maxKeyBytes {
		return item, false, fmt.Errorf("the key of this %s is longer than %d bytes: check the model", segment.Name, maxKeyBytes)
	}
	item.mapping = m
	switch {
	// The rest of a deleted item's segments, which other types take, must not bring it back.
	case m.isDeletion(document, segment), deleted.mapping != m && string(deleted.key) == string(text):
		item.effect = deletes
	case m.Replaces:
		item.effect = replaces
	}
	if mark := segment.Deletion(); mark != "" && keyed && item.effect != deletes && len(m.deletedBy) == 0 {
		if !m.IgnoresDeletions {
			return item, false, fmt.Errorf("%s is %s, a deletion, and the model does not say what that does to this %s: give its type deleted_by: %[1]s, or deleted_by: none to load it as a change",
				mark, idoc.DeletionCode, segment.Name)
		}
		item.ignoredDeletion = true
	}
	text = m.appendAttributes(text, document, segment, item.effect)
	item.key, item.attributes = text[:start], text[start:]
	return item, keyed, nil
}

func (m *mapping) isDeletion(document *idoc.Document, segment *idoc.Segment) bool {
	return slices.ContainsFunc(m.deletedBy, func(f *field) bool {
		value, _ := f.valueIn(f.holder(document, segment))
		return strings.TrimSpace(value) == idoc.DeletionCode
	})
}

func (m *mapping) appendAttributes(text []byte, document *idoc.Document, segment *idoc.Segment, does effect) []byte {
	text = append(text, '{')
	for i, f := range m.fields {
		value, sent := f.valueIn(f.holder(document, segment))
		switch name := m.Attributes[i].Name; {
		case f.isKey && value == noData:
			text = append(appendJSON(text, name), `:"",`...)
		case f.isKey, sent && value != noData && does != deletes:
			text = append(appendJSON(append(appendJSON(text, name), ':'), value), ',')
		case !sent && does == replaces:
			text = append(appendJSON(text, name), ":null,"...)
		}
	}
	if does == deletes {
		for _, name := range m.cleared {
			text = append(appendJSON(text, name), ":null,"...)
		}
	}
	// A key has an attribute, so there is a last comma.
	text[len(text)-1] = '}'
	return text
}

// noteFields records for each mapped field whether it occurred. A segment that never came stands for its fields.
func (m *mapping) noteFields(occurred map[string]bool) {
	if m.offered {
		occurred[m.String()] = occurred[m.String()] || m.met
	}
	if !m.met {
		return
	}
	for _, f := range slices.Concat(m.fields, m.deletedBy) {
		name := f.String()
		if f.Selector.String() != m.String() {
			name += " for " + m.String()
		}
		occurred[name] = occurred[name] || f.occurred
	}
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
