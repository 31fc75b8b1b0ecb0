package policy

import "github.com/ebb/ebb/internal/yamlfile"

// Schedule is reserved for the key schedules.
type Schedule struct{}

func (r reader) schedules(node *yamlfile.Node, _ *Policy) ([]Schedule, error) {
	return nil, notSupported("schedules", node)
}
