package stage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
	"github.com/ebb/ebb/internal/yamlfile"
)

const (
	// In XML, SAP writes the slash of a namespace as "_-".
	element = `[A-Za-z_][\w-]*`
	// Parentheses need no quotes inside YAML's braces, as square brackets would.
	selector = `(` + element + `)((?:\(` + element + `=[^()'"]*\))*)`
)

var (
	selectorPattern  = regexp.MustCompile(`^` + selector + `$`)
	fieldPattern     = regexp.MustCompile(`^(?:` + selector + `\.)?(` + element + `)$`)
	qualifierPattern = regexp.MustCompile(`\((` + element + `)=([^()]*)\)`)
)

// Selector picks the segments of one name that have all of its qualifiers.
type Selector struct {
	Segment    string
	Qualifiers []Qualifier
}

// Qualifier is a field's value, without the spaces around it. A field that is left out counts as empty.
type Qualifier struct{ Field, Value string }

// Source is a field of a raw type's own segment, an ancestor, an earlier segment or the control record.
type Source struct {
	Selector
	Field string
}

// Picks reports whether the segment is one of the selector's.
func (s Selector) Picks(segment *idoc.Segment) bool {
	if segment.Name != s.Segment {
		return false
	}
	for _, qualifier := range s.Qualifiers {
		if value, _ := segment.Field(qualifier.Field); strings.TrimSpace(value) != qualifier.Value {
			return false
		}
	}
	return true
}

func (s Selector) String() string {
	text := s.Segment
	for _, qualifier := range s.Qualifiers {
		text += "(" + qualifier.Field + "=" + qualifier.Value + ")"
	}
	return text
}

func (s Source) String() string { return s.Selector.String() + "." + s.Field }

func newSelector(segment, qualifiers string) Selector {
	if segment == idoc.UnicodeControlRecord {
		segment = idoc.ControlRecord
	}
	s := Selector{Segment: segment}
	for _, match := range qualifierPattern.FindAllStringSubmatch(qualifiers, -1) {
		s.Qualifiers = append(s.Qualifiers, Qualifier{match[1], strings.TrimSpace(match[2])})
	}
	slices.SortFunc(s.Qualifiers, func(a, b Qualifier) int { return strings.Compare(a.Field, b.Field) })
	return s
}

func readSelector(node *yamlfile.Node) (Selector, error) {
	text, err := node.Text()
	if err != nil {
		return Selector{}, err
	}
	match := selectorPattern.FindStringSubmatch(text)
	if match == nil || match[1] == idoc.ControlRecord || match[1] == idoc.UnicodeControlRecord {
		return Selector{}, node.Errorf("%q is not a segment: write its XML element's name, such as E1MARAM, or with a qualifier E1EDKA1(PARVW=AG)", text)
	}
	return newSelector(match[1], match[2]), nil
}

// parseSource takes a bare field as one of the segment that own picks.
func parseSource(node *yamlfile.Node, text string, own Selector) (Source, error) {
	match := fieldPattern.FindStringSubmatch(text)
	switch {
	case match == nil:
		return Source{}, node.Errorf("%q is not a field: write MATNR for the segment's own, E1EDK01.BELNR for an ancestor's or an earlier segment's, "+
			"or with a qualifier E1EDKA1(PARVW=AG).PARTN", text)
	case match[1] == "":
		return Source{own, match[3]}, nil
	}
	return Source{newSelector(match[1], match[2]), match[3]}, nil
}
