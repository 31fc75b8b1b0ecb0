package policy

import "github.com/ebb/ebb/internal/yamlfile"

// Calls is reserved for the key stores.calls.
type Calls struct{}

func (r reader) calls(node *yamlfile.Node) (*Calls, error) {
	return nil, notSupported("stores.calls", node)
}
