package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// builder turns the library's syntax tree into Nodes, and copies an anchor's content for each alias.
type builder struct {
	anchors map[string]ast.Node
	// targets pins each alias to the anchor that it first saw, since a name may be given again.
	targets map[*ast.AliasNode]ast.Node
	// aliases is how many aliases are being expanded.
	aliases      int
	values, text int
}

// build converts source, which is called name and is introduced on the given line.
func (b *builder) build(source ast.Node, name string, line, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, tooDeep(line)
	}
	if b.values++; b.values > maxValues || b.text > maxText {
		return nil, tooManyValues(line)
	}
	node := &Node{Name: name, Line: line}
	switch source := source.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		anchored, err := b.build(source.Value, name, line, depth)
		// Known only once it is complete, an anchor cannot contain itself.
		if b.aliases == 0 {
			b.anchors[source.Name.GetToken().Value] = source.Value
		}
		return anchored, err
	case *ast.AliasNode:
		return b.expand(source, name, line, depth)
	case *ast.MappingNode:
		return node, b.fillMapping(node, source.Values, depth)
	case *ast.SequenceNode:
		node.kind = kindList
		for _, value := range source.Values {
			item, err := b.build(value, "an entry of "+name, value.GetToken().Position.Line, depth+1)
			if err != nil {
				return nil, err
			}
			node.items = append(node.items, item)
		}
	case *ast.LiteralNode:
		node.kind, node.text = kindText, source.Value.Value
		node.Folded = source.Start.Type == token.FoldedType && spansLines(source.Value.Token)
	case *ast.StringNode:
		node.kind, node.text = kindText, source.Value
		node.Folded = spansLines(source.Token)
		node.DoubleQuoted = source.Token.Type == token.DoubleQuoteType
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		node.kind, node.text = kindText, source.GetToken().Value
	default:
		return nil, node.Errorf("%s is YAML of a kind that is not supported: put the value in quotes", name)
	}
	b.text += len(node.text)
	return node, nil
}

func spansLines(scalar *token.Token) bool {
	return strings.Contains(strings.TrimSpace(scalar.Origin), "\n")
}

func (b *builder) expand(alias *ast.AliasNode, name string, line, depth int) (*Node, error) {
	target, known := b.targets[alias]
	if !known {
		anchor := alias.Value.GetToken().Value
		if target, known = b.anchors[anchor]; !known {
			return nil, errorAt(line, "alias *%s has no anchor: define &%[1]s above it", anchor)
		}
		b.targets[alias] = target
	}
	b.aliases++
	defer func() { b.aliases-- }()
	return b.build(target, name, line, depth)
}

func (b *builder) fillMapping(node *Node, entries []*ast.MappingValueNode, depth int) error {
	if len(entries) > maxKeys {
		return tooManyKeys(node.Line)
	}
	node.kind = kindMapping
	lines := map[string]int{}
	var merged []*Node
	for _, entry := range entries {
		line := entry.Key.GetToken().Position.Line
		key, err := keyText(entry.Key)
		if err != nil {
			return err
		}
		if first, twice := lines[key]; twice {
			return errorAt(line, "key %q is given twice, first on line %d: remove one", key, first)
		}
		lines[key] = line
		b.text += len(key)
		value, err := b.build(entry.Value, key, line, depth+1)
		if err != nil {
			return err
		}
		value.KeyDoubleQuoted = entry.Key.GetToken().Type == token.DoubleQuoteType
		switch {
		case !entry.Key.IsMergeKey():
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

func keyText(key ast.MapKeyNode) (string, error) {
	switch key := key.(type) {
	case *ast.StringNode:
		return key.Value, nil
	case *ast.MergeKeyNode:
		return "<<", nil
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.NullNode:
		return key.GetToken().Value, nil
	}
	return "", errorAt(key.GetToken().Position.Line, "a key must be plain text, without an anchor or alias")
}
