// Package idoc streams the documents of an IDoc XML file in bounded memory. It never fetches or
// expands an entity.
package idoc

import (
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

// Identity tells one document from all others.
type Identity struct {
	SenderPort, SenderPartner, Client, Number string
}

// Document is what one control record says.
type Document struct {
	Identity
	MessageType string
}

// Unnumbered reports whether DOCNUM is all zeros, as senders other than SAP often leave it.
func (d *Document) Unnumbered() bool { return strings.TrimLeft(d.Number, "0") == "" }

// Segment is one segment, with only the fields that the caller asked for.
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

// Part is a document's segments in the order in which they open. A large document comes in several
// parts, which share their Document.
type Part struct {
	Document *Document
	Segments []*Segment
	// Digest stands for all segments and fields of an unnumbered document, in its last part.
	Digest string
}

// Error is a fault in the input.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }
