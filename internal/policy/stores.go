package policy

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

// StoreReader reads one key under stores. Read gets the policy's archive and pace.
type StoreReader struct {
	Name string
	Read func(Reader, *yamlfile.Node, Archive, Pace) (Store, error)
}

// Store is what one store's settings expand to.
type Store struct {
	Name  string
	Rules []Rule
	Pairs []Pair
	// Schedules run some of Rules, unless a schedule of the user's names them. Jobs run the store's own
	// workflows. The names of both have a colon, which no schedule in a file can have.
	Schedules []Schedule
	Jobs      []Job
	// Privileges are those that its jobs need on its tables, besides reading and writing rows.
	Privileges []string
	// File is the path of a further file of settings, or empty.
	File string
	// Warnings name settings that are allowed but unwise.
	Warnings []string
}

// Pair is two tables that take turns, so that an entry lives between one period and two.
type Pair struct {
	Client string
	Kind   string
	Period time.Duration
}

// Job is a workflow that runs on a schedule.
type Job struct {
	Schedule
	Workflow string
	Input    json.RawMessage
}

// Store returns the store of that name, or nil if the policy does not use it.
func (p *Policy) Store(name string) *Store {
	if i := slices.IndexFunc(p.Stores, func(s Store) bool { return s.Name == name }); i >= 0 {
		return &p.Stores[i]
	}
	return nil
}

// expandStores adds the stores' rules after the user's own, and returns the node that each came from.
func (r Reader) expandStores(node *yamlfile.Node, policy *Policy, pace Pace) (sources []*yamlfile.Node, err error) {
	var names []string
	for _, store := range r.stores {
		names = append(names, store.Name)
	}
	fields, err := node.Fields(names)
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		store, err := r.stores[slices.Index(names, field.Name)].Read(r, field, policy.Archive, pace)
		if err != nil {
			return nil, err
		}
		store.Name = field.Name
		policy.Stores = append(policy.Stores, store)
		for _, rule := range store.Rules {
			rule.Origin = store.Name
			policy.Rules, sources = append(policy.Rules, rule), append(sources, field)
		}
	}
	return sources, nil
}
