package policy

import (
	"fmt"
	"regexp"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	callsKeys  = []string{"clients"}
	clientKeys = []string{"keep_responses", "keep_ids"}

	// clientPattern admits what fits into a table's name. The store's schema checks the same.
	clientPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
)

// Calls is the key stores.calls. It has no rules: its tables are rotated.
type Calls struct {
	// Pairs has each client's responses and then its IDs, in the file's order.
	Pairs []Pair
	// Warnings name settings that are allowed but unwise, each with its line.
	Warnings []string
}

// Pair is two tables that take turns, so that an entry lives between one period and two.
type Pair struct {
	Client string
	// Kind is "responses" or "ids".
	Kind   string
	Period time.Duration
}

func (r reader) calls(node *yamlfile.Node) (*Calls, error) {
	if _, err := node.Fields(callsKeys); err != nil {
		return nil, err
	}
	if node.Get("clients") == nil {
		return nil, node.Errorf("calls has no clients: write clients: {shop: {keep_responses: 2h, keep_ids: 1d}}")
	}
	clients, err := node.Get("clients").Entries()
	if err != nil {
		return nil, err
	}
	calls := &Calls{}
	for _, client := range clients {
		if !clientPattern.MatchString(client.Name) {
			return nil, client.Errorf(`%q cannot name a client: use up to 40 of a-z, 0-9, "-" and "_", with a letter or a digit first`, client.Name)
		}
		if _, err := client.Fields(clientKeys); err != nil {
			return nil, err
		}
		responses, err := r.pair(client, "responses")
		if err != nil {
			return nil, err
		}
		ids, err := r.pair(client, "ids")
		if err != nil {
			return nil, err
		}
		calls.Pairs = append(calls.Pairs, responses, ids)
		if ids.Period < responses.Period {
			calls.Warnings = append(calls.Warnings, fmt.Sprintf("%s:%d: client %s keeps IDs for less time than responses, "+
				"so a repeat runs again once its response has gone: raise keep_ids", r.file, client.Get("keep_ids").Line, client.Name))
		}
	}
	return calls, nil
}

func (r reader) pair(client *yamlfile.Node, kind string) (Pair, error) {
	node := client.Get("keep_" + kind)
	if node == nil {
		return Pair{}, client.Errorf("client %s has no keep_%s: add a period, such as 1d", client.Name, kind)
	}
	period, err := r.lag(node)
	return Pair{Client: client.Name, Kind: kind, Period: period}, err
}
