package stage

import (
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var typeKeys = []string{"segment", "message_types", "attributes", "canonical", "key", "may_be_empty", "deleted_by", "update"}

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
			if earlier.String() == raw.String() && (len(raw.MessageTypes) == 0 || slices.ContainsFunc(raw.MessageTypes, earlier.Takes)) {
				return node.Errorf("the type on line %d already takes segment %s: merge the two, or give them different message_types or qualifiers", nodes[i].Line, raw.Selector)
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
	if raw.Selector, err = readSelector(node.Get("segment")); err != nil {
		return raw, err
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
		source, err := parseSource(entry, text, raw.Selector)
		names, raw.Attributes = append(names, entry.Name), append(raw.Attributes, Attribute{entry.Name, source})
		return err
	})
	if err != nil {
		return raw, err
	}
	if raw.Key, err = among(node.Get("key"), "attribute", names); err != nil {
		return raw, err
	}
	if optional := node.Get("may_be_empty"); optional != nil {
		if raw.MayBeEmpty, err = among(optional, "key attribute", raw.Key); err != nil {
			return raw, err
		}
	}
	if update := node.Get("update"); update != nil {
		word, err := update.Choice([]string{"merge", "replace"})
		if err != nil {
			return raw, err
		}
		raw.Replaces = word == "replace"
	}
	if deletedBy := node.Get("deleted_by"); deletedBy != nil {
		if word, _ := deletedBy.Text(); word == "none" {
			raw.IgnoresDeletions = true
		} else {
			raw.DeletedBy, err = readSources(deletedBy, raw.Selector)
		}
	}
	return raw, err
}

func readSources(node *yamlfile.Node, own Selector) ([]Source, error) {
	texts, err := words(node)
	if err != nil {
		return nil, err
	}
	sources := make([]Source, len(texts))
	for i, text := range texts {
		if slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(text)) {
			return nil, node.Errorf("deleted_by names a field: write MSGFN, or none")
		}
		if sources[i], err = parseSource(node, text, own); err != nil {
			return nil, err
		}
	}
	return sources, nil
}
