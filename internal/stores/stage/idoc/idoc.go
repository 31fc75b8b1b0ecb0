// Package idoc streams the documents of an IDoc XML file in bounded memory. It never fetches or
// expands an entity.
package idoc

import (
	"cmp"
	"fmt"
	"strings"
)

// The limits. SAP's own are 30 bytes for a name and 1,000 characters for a whole segment.
const (
	MaxDepth      = 64
	MaxFieldBytes = 256 << 10
	MaxNameBytes  = 128
)

// ControlRecord is the element that opens each document.
const ControlRecord = "EDI_DC40"

// UnicodeControlRecord is how a Unicode port spells ControlRecord.
const UnicodeControlRecord = ControlRecord + "_U"

// DeletionCode marks a segment that the sender has deleted.
const DeletionCode = "003"

// Identity is a document's sender and number.
type Identity struct {
	SenderPort, SenderPartner, Client, Number string
}

// Sender is the identity without its number.
func (id Identity) Sender() Identity {
	id.Number = ""
	return id
}

// Compare orders identities as text.
func (id Identity) Compare(other Identity) int {
	return cmp.Or(cmp.Compare(id.SenderPort, other.SenderPort), cmp.Compare(id.SenderPartner, other.SenderPartner),
		cmp.Compare(id.Client, other.Client), cmp.Compare(id.Number, other.Number))
}

// Document is what one control record says.
type Document struct {
	Identity
	MessageType string
	// Created is CREDAT as YYYYMMDD, or empty.
	Created string
}

// Rank sorts one sender's documents, and is empty if DOCNUM is no count. The day comes first, because numbers
// start again after a system refresh. Pools store the result, so its spelling must never change.
func (d *Document) Rank() string {
	number := strings.TrimLeft(d.Number, "0")
	if number == "" || !isDigits(number) {
		return ""
	}
	return fmt.Sprintf("%08s%03d%s", d.Created, len(number), number)
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// Unnumbered reports whether DOCNUM is all zeros, as senders other than SAP often leave it.
func (d *Document) Unnumbered() bool { return strings.TrimLeft(d.Number, "0") == "" }

// Segment is one segment, with only the fields that the caller asked for and those that mark a deletion.
type Segment struct {
	Name string
	// Parent of a top-level segment is the control record, which has none.
	Parent *Segment
	Line   int

	fields []field
	// handedOut means that the caller may be reading the fields.
	handedOut bool
}

type field struct{ name, value string }

// Field returns a field's text as it was sent.
func (s *Segment) Field(name string) (value string, present bool) {
	for _, f := range s.fields {
		if f.name == name {
			return f.value, true
		}
	}
	return "", false
}

// marksDeletion reports whether DeletionCode in this field deletes the segment. In an order's header, ACTION means something else.
func (s *Segment) marksDeletion(field string) bool {
	return field == "MSGFN" || field == "ACTION" && s.Name == "E1EDP01"
}

// Deletion returns the field, as SEGMENT.FIELD, that marks the segment or an ancestor as deleted. It is empty if none does.
func (s *Segment) Deletion() string {
	for ; s != nil; s = s.Parent {
		for _, f := range s.fields {
			if s.marksDeletion(f.name) && strings.TrimSpace(f.value) == DeletionCode {
				return s.Name + "." + f.name
			}
		}
	}
	return ""
}

// Part is a document's segments in the order in which they open. A large document comes in several
// parts, which share their Document.
type Part struct {
	Document *Document
	Segments []*Segment
	// Digest stands for all segments and fields of the document, in its last part. It has 32 characters.
	Digest string
}

// Error is a fault in the input.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }
