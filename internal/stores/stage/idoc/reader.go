package idoc

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A part ends early at either bound.
const (
	partSegments = 10_000
	partBytes    = 4 << 20
)

var controlFields = []string{"SNDPOR", "SNDPRN", "MANDT", "DOCNUM", "MESTYP", "CREDAT"}

type role int

const (
	roleEnvelope role = iota
	roleDocument
	roleSegment
	roleField
)

// element is an open XML element.
type element struct {
	name xml.Name
	role role
	// segment is the one that the element's children belong to. A document's is its control record.
	segment *Segment
	wanted  []string
}

// Reader reads one file.
type Reader struct {
	file    string
	source  io.Reader
	wanted  map[string][]string
	limit   tokenLimit
	decoder *xml.Decoder

	open      []element
	text      []byte
	digest    digest
	part      Part
	partSize  int
	ready     Part
	sawRoot   bool
	documents int
}

// NewReader reads source, which may be packed with gzip. File is its name in errors. Wanted lists
// the fields to keep for each segment type.
func NewReader(file string, source io.Reader, wanted map[string][]string) *Reader {
	return &Reader{file: file, source: source, wanted: wanted}
}

// Next returns the next part, or io.EOF once the whole file has proved well-formed. Every other
// error is an *Error.
func (r *Reader) Next() (Part, error) {
	for r.ready = (Part{}); r.ready.Document == nil; {
		if err := r.step(); err != nil {
			return Part{}, err
		}
	}
	return r.ready, nil
}

// First reads as far as the first control record. It returns nil if the file has a fault before that ends.
func First(source io.Reader) *Document {
	r := NewReader("", source, nil)
	for r.part.Document == nil {
		if r.step() != nil {
			return nil
		}
	}
	return r.part.Document
}

// step reads one token.
func (r *Reader) step() (err error) {
	if r.decoder == nil {
		if r.decoder, err = newDecoder(r.source, &r.limit); err != nil {
			return r.explain(err)
		}
	}
	// RawToken leaves out the work on namespaces, and with it the matching of tags, which end does.
	token, err := r.decoder.RawToken()
	r.limit.read = 0
	switch token := token.(type) {
	case xml.StartElement:
		err = r.start(token)
	case xml.EndElement:
		err = r.end(token.Name)
	case xml.CharData:
		err = r.characters(token)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return r.finish()
	}
	return r.explain(err)
}

func (r *Reader) start(tag xml.StartElement) error {
	name := tag.Name.Local
	if name == UnicodeControlRecord {
		name = ControlRecord
	}
	switch {
	case len(r.open) == MaxDepth:
		return fmt.Errorf("elements nest more than %d deep: check that this is IDoc XML", MaxDepth)
	case len(name)+len(tag.Name.Space) > MaxNameBytes:
		return fmt.Errorf("an element's name is longer than %d bytes: check that this is IDoc XML", MaxNameBytes)
	case len(r.open) == 0 && r.sawRoot:
		return fmt.Errorf("<%s> is a second root element: give each a file of its own", name)
	}
	r.sawRoot = true
	var parent element
	if len(r.open) > 0 {
		parent = r.open[len(r.open)-1]
	}
	opened := element{name: tag.Name}
	switch {
	case parent.role == roleEnvelope && name == "IDOC":
		opened.role = roleDocument
		r.digest.start()
	case parent.role == roleEnvelope:
	case parent.role == roleField:
		return fmt.Errorf(`<%s> holds elements, but is not marked as a segment: add SEGMENT="1"`, parent.name.Local)
	case name == ControlRecord && parent.segment != nil:
		return fmt.Errorf("a second %s in one document: give each an <IDOC> of its own", ControlRecord)
	case name == ControlRecord:
		opened.role, opened.segment = roleSegment, &Segment{Name: name, Line: r.line()}
		opened.wanted = slices.Concat(controlFields, r.wanted[name])
		r.open[len(r.open)-1].segment = opened.segment
	case !slices.ContainsFunc(tag.Attr, marksSegment) && parent.segment != nil:
		opened.role = roleField
	case r.part.Document == nil:
		return fmt.Errorf("<%s> comes before the end of the control record: start each <IDOC> with %s", name, ControlRecord)
	default:
		if len(r.part.Segments) >= partSegments || r.partSize >= partBytes {
			r.handOut()
		}
		opened.role, opened.wanted = roleSegment, r.wanted[name]
		opened.segment = &Segment{Name: name, Parent: parent.segment, Line: r.line()}
		r.part.Segments = append(r.part.Segments, opened.segment)
	}
	r.digest.open(name)
	r.open = append(r.open, opened)
	return nil
}

func marksSegment(attribute xml.Attr) bool { return attribute.Name.Local == "SEGMENT" }

func (r *Reader) characters(text []byte) error {
	switch {
	case len(r.open) == 0 && len(bytes.TrimSpace(text)) > 0:
		return errors.New("text outside the root element: check that this is IDoc XML")
	case len(r.open) == 0 || r.open[len(r.open)-1].role != roleField:
	case len(r.text)+len(text) > MaxFieldBytes:
		return errTooLong
	default:
		r.text = append(r.text, text...)
	}
	return nil
}

func (r *Reader) end(name xml.Name) error {
	if len(r.open) == 0 {
		return fmt.Errorf("</%s> closes nothing: repair the file", name.Local)
	}
	closed := r.open[len(r.open)-1]
	r.open = r.open[:len(r.open)-1]
	r.digest.close(r.text)
	switch {
	case closed.name != name:
		return fmt.Errorf("<%s> is closed by </%s>: repair the file", closed.name.Local, name.Local)
	case closed.role == roleField:
		err := r.keep(name.Local)
		r.text = r.text[:0]
		return err
	case closed.role == roleSegment && closed.segment.Parent == nil:
		return r.identify(closed.segment)
	case closed.role == roleDocument && r.part.Document == nil:
		return fmt.Errorf("this <IDOC> has no control record: start it with %s", ControlRecord)
	case closed.role == roleDocument:
		r.handOut()
		r.ready.Digest, r.part.Document = r.digest.finish(), nil
	}
	return nil
}

// keep gives the field that has just ended to its segment, if it is wanted.
func (r *Reader) keep(name string) error {
	owner := r.open[len(r.open)-1]
	if !slices.Contains(owner.wanted, name) && !owner.segment.marksDeletion(name) {
		return nil
	}
	if _, twice := owner.segment.Field(name); twice {
		return fmt.Errorf("%s has field %s twice: remove one", owner.segment.Name, name)
	}
	if owner.segment.handedOut {
		return fmt.Errorf("field %s of %s comes after its child segments, in a document too large to hold: put it before them", name, owner.segment.Name)
	}
	owner.segment.fields = append(owner.segment.fields, field{name, string(r.text)})
	r.partSize += len(r.text)
	return nil
}

func (r *Reader) identify(control *Segment) error {
	values := make([]string, len(controlFields))
	for i, name := range controlFields {
		value, _ := control.Field(name)
		values[i] = strings.TrimSpace(value)
		if len(values[i]) > MaxNameBytes {
			return fmt.Errorf("%s is longer than %d bytes: shorten it", name, MaxNameBytes)
		}
	}
	document := &Document{Identity{values[0], values[1], values[2], values[3]}, values[4], ""}
	if day := strings.ReplaceAll(values[5], "-", ""); len(day) == 8 && isDigits(day) {
		document.Created = day
	}
	if document.Number == "" {
		return errors.New("the control record has no DOCNUM, by which a document is known: add it")
	}
	// A document that is sent again may have another status and time in its control record.
	if !document.Unnumbered() {
		r.digest.start()
		r.digest.open(document.MessageType)
	}
	r.part.Document = document
	r.documents++
	return nil
}

func (r *Reader) handOut() {
	for _, open := range r.open {
		if open.segment != nil {
			open.segment.handedOut = true
		}
	}
	r.ready, r.part.Segments, r.partSize = r.part, nil, 0
}

func (r *Reader) finish() error {
	switch {
	case len(r.open) > 0:
		return r.explain(io.ErrUnexpectedEOF)
	case r.documents == 0:
		return r.explain(errors.New("no <IDOC> element found: check that this is IDoc XML"))
	}
	return io.EOF
}

func (r *Reader) line() int {
	if r.decoder == nil {
		return 1
	}
	line, _ := r.decoder.InputPos()
	return line
}

func (r *Reader) explain(err error) error {
	message := err.Error()
	syntax, malformed := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), malformed && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		message = "the file is cut off: fetch it again"
	case !malformed:
	case strings.HasPrefix(syntax.Msg, "invalid UTF-8"):
		message = `not valid UTF-8: declare the encoding, as in <?xml version="1.0" encoding="ISO-8859-1"?>`
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		message = fmt.Sprintf("%.80s: only XML's own entities are read, so write the text itself, and & as &amp;", syntax.Msg)
	default:
		message = fmt.Sprintf("malformed XML (%.120s): repair the file", syntax.Msg)
	}
	return &Error{File: r.file, Line: r.line(), Message: message}
}
