package policy

import "github.com/ebb/ebb/internal/yamlfile"

// Stage is reserved for the key stores.stage.
type Stage struct{}

func (r reader) stage(node *yamlfile.Node, _ Archive, _ Pace) (*Stage, []Rule, error) {
	return nil, nil, notSupported("stores.stage", node)
}
