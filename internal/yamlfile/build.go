package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// builder turns the library's tree into Nodes, and copies an anchor's content for each alias.
type builder struct {
	source       *source
	values, text int
}

// build converts from, which is called name and is introduced on the given line.
func (b *builder) build(from *yaml.Node, name string, line, depth int) (*Node, error) {
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	b.values++
	b.text += len(name) + len(from.Value)
	node := &Node{Name: name, Line: line}
	switch {
	case depth > maxDepth:
		return nil, node.Errorf("nested more than %d levels deep: flatten it", maxDepth)
	case b.values > maxValues || b.text > maxText:
		return nil, node.Errorf("more than %d values or %d MiB of text, with aliases expanded: split the file", maxValues, maxText>>20)
	case from.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(b.source.from(from), "!"):
		// The parser drops a lone "!", which would turn `! disputed` into its opposite.
		return nil, node.Errorf(`YAML reads "!" as the start of a tag, and tags are not supported: remove it or quote the value`)
	case from.Kind == yaml.MappingNode:
		return node, b.fillMapping(node, from.Content, depth)
	case from.Kind == yaml.SequenceNode:
		node.kind = kindList
		for _, value := range from.Content {
			item, err := b.build(value, "an entry of "+name, value.Line, depth+1)
			if err != nil {
				return nil, err
			}
			node.items = append(node.items, item)
		}
	case from.Tag != "!!null":
		folded, cutAtOperator := b.source.layout(from)
		if cutAtOperator {
			// No one starts a comment with "#>", but PostgreSQL has the operators #> and #>>.
			return nil, node.Errorf(`YAML reads " #>" as the start of a comment: put the whole value in quotes`)
		}
		node.kind, node.text = kindText, unmask(from.Value)
		node.Folded, node.DoubleQuoted = folded, from.Style == yaml.DoubleQuotedStyle
	default:
		node.Null = from.Value != ""
	}
	return node, nil
}

// fillMapping takes the library's list of keys and values, in which they alternate.
func (b *builder) fillMapping(node *Node, content []*yaml.Node, depth int) error {
	if len(content) > 2*maxKeys {
		return node.Errorf("a mapping has more than %d keys: shorten it", maxKeys)
	}
	node.kind = kindMapping
	lines := map[string]int{}
	var merged []*Node
	for i := 0; i < len(content); i += 2 {
		key := content[i]
		if key.Kind != yaml.ScalarNode || key.Style&yaml.TaggedStyle != 0 {
			return errorAt(key.Line, "a key must be plain text: write key: value")
		}
		name := unmask(key.Value)
		if first, twice := lines[name]; twice {
			return errorAt(key.Line, "key %q is given twice, first on line %d: remove one", name, first)
		}
		lines[name] = key.Line
		value, err := b.build(content[i+1], name, key.Line, depth+1)
		if err != nil {
			return err
		}
		value.KeyDoubleQuoted = key.Style == yaml.DoubleQuotedStyle
		switch {
		case key.Tag != "!!merge":
			node.items = append(node.items, value)
		case value.kind == kindList:
			merged = value.items
		default:
			merged = []*Node{value}
		}
	}
	// A mapping's own keys win over merged ones, and an earlier merge over a later one.
	for _, other := range merged {
		if other.kind != kindMapping {
			return other.Errorf("<< merges mappings only: give it the alias of one")
		}
		for _, value := range other.items {
			if _, taken := lines[value.Name]; !taken {
				lines[value.Name] = value.Line
				node.items = append(node.items, value)
			}
		}
	}
	return nil
}
