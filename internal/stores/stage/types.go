package stage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
	"github.com/ebb/ebb/internal/yamlfile"
)

// In XML, SAP writes the slash of a namespace as "_-".
const element = `[A-Za-z_][\w-]*`

var (
	typeKeys = []string{"segment", "message_types", "attributes", "canonical", "key"}

	segmentPattern = regexp.MustCompile(`^` + element + `$`)
	fieldPattern   = regexp.MustCompile(`^(?:(` + element + `)\.)?(` + element + `)$`)
)

func (m *Model) readTypes(list *yamlfile.Node) error {
	nodes, err := list.List()
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return list.Errorf("types is empty: add a segment to load")
	}
	for _, node := range nodes {
		raw, err := readType(node)
		if err != nil {
			return err
		}
		for i, earlier := range m.Types {
			if earlier.Segment == raw.Segment && (len(raw.MessageTypes) == 0 || slices.ContainsFunc(raw.MessageTypes, earlier.Takes)) {
				return node.Errorf("the type on line %d already takes segment %s: merge the two, or give them different message_types", nodes[i].Line, raw.Segment)
			}
			if earlier.Canonical == raw.Canonical && !slices.Equal(earlier.Key, raw.Key) {
				return node.Get("key").Errorf("%s has the key [%s] on line %d: give it the same one here",
					raw.Canonical, strings.Join(earlier.Key, ", "), nodes[i].Get("key").Line)
			}
		}
		m.Types = append(m.Types, raw)
	}
	return nil
}

func readType(node *yamlfile.Node) (raw RawType, err error) {
	if err := checkKeys(node, typeKeys, "segment", "attributes", "canonical", "key"); err != nil {
		return raw, err
	}
	if raw.Segment, err = node.Get("segment").Text(); err != nil {
		return raw, err
	}
	if !segmentPattern.MatchString(raw.Segment) || raw.Segment == idoc.ControlRecord {
		return raw, node.Get("segment").Errorf("%q is not a segment: write its XML element's name, such as E1MARAM", raw.Segment)
	}
	if raw.Canonical, err = node.Get("canonical").Text(); err != nil {
		return raw, err
	}
	if !namePattern.MatchString(raw.Canonical) {
		return raw, node.Get("canonical").Errorf("%q cannot name a canonical type: %s", raw.Canonical, nameRule)
	}
	if types := node.Get("message_types"); types != nil {
		if raw.MessageTypes, err = words(types); err != nil {
			return raw, err
		}
	}
	var names []string
	err = eachNamed(node.Get("attributes"), "attribute", func(entry *yamlfile.Node) error {
		text, err := entry.Text()
		if err != nil {
			return err
		}
		match := fieldPattern.FindStringSubmatch(text)
		if match == nil {
			return entry.Errorf("%q is not a field: write MATNR for the segment's own, or E1MARAM.MATNR for an ancestor's", text)
		}
		names = append(names, entry.Name)
		raw.Attributes = append(raw.Attributes, Attribute{Name: entry.Name, Segment: cmp.Or(match[1], raw.Segment), Field: match[2]})
		return nil
	})
	if err != nil {
		return raw, err
	}
	raw.Key, err = among(node.Get("key"), "attribute", names)
	return raw, err
}
