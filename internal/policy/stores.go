package policy

import "github.com/ebb/ebb/internal/yamlfile"

var storeKeys = []string{"messages", "calls", "stage"}

// Stores has the settings of the stores in use. One that is not in use is nil.
type Stores struct {
	Messages *Messages
	Calls    *Calls
	Stage    *Stage
}

// stores adds the rules that the stores expand to, after the user's own, and returns each one's source.
func (r reader) stores(node *yamlfile.Node, policy *Policy, pace Pace) (sources []*yamlfile.Node, err error) {
	fields, err := node.Fields(storeKeys)
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		var rules []Rule
		switch field.Name {
		case "messages":
			policy.Stores.Messages, rules, err = r.messages(field, policy.Archive, pace)
		case "calls":
			policy.Stores.Calls, err = r.calls(field)
		case "stage":
			policy.Stores.Stage, rules, err = r.stage(field, policy.Archive, pace)
		}
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			policy.Rules, sources = append(policy.Rules, rule), append(sources, field)
		}
	}
	return sources, nil
}
