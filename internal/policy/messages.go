package policy

import "github.com/ebb/ebb/internal/yamlfile"

// Messages is reserved for the key stores.messages.
type Messages struct{}

func (r reader) messages(node *yamlfile.Node, _ Archive, _ Pace) (*Messages, []Rule, error) {
	return nil, nil, notSupported("stores.messages", node)
}
