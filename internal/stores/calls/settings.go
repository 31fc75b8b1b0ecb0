package calls

import (
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
	"github.com/ebb/ebb/job"
)

var (
	callsKeys  = []string{"clients"}
	clientKeys = []string{"keep_responses", "keep_ids"}

	// clientPattern admits what fits into a table's name. The store's schema checks the same.
	clientPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
)

// Store reads the key stores.calls. It has no rules: its tables are rotated.
var Store = policy.StoreReader{Name: "calls", Read: read}

func read(r policy.Reader, node *yamlfile.Node, _ policy.Archive, _ policy.Pace) (policy.Store, error) {
	if _, err := node.Fields(callsKeys); err != nil {
		return policy.Store{}, err
	}
	if node.Get("clients") == nil {
		return policy.Store{}, node.Errorf("calls has no clients: write clients: {shop: {keep_responses: 2h, keep_ids: 1d}}")
	}
	clients, err := node.Get("clients").Entries()
	if err != nil {
		return policy.Store{}, err
	}
	// A rotation empties the idle table, and creates the tables of a new client.
	calls := policy.Store{Privileges: []string{"TRUNCATE", "CREATE"}}
	for _, client := range clients {
		if !clientPattern.MatchString(client.Name) {
			return policy.Store{}, client.Errorf(`%q cannot name a client: use up to 40 of a-z, 0-9, "-" and "_", with a letter or a digit first`, client.Name)
		}
		if _, err := client.Fields(clientKeys); err != nil {
			return policy.Store{}, err
		}
		responses, err := pair(r, client, "responses")
		if err != nil {
			return policy.Store{}, err
		}
		ids, err := pair(r, client, "ids")
		if err != nil {
			return policy.Store{}, err
		}
		calls.Pairs = append(calls.Pairs, responses, ids)
		calls.Jobs = append(calls.Jobs, rotationJob(responses), rotationJob(ids))
		if ids.Period < responses.Period {
			calls.Warnings = append(calls.Warnings, fmt.Sprintf("%s:%d: client %s keeps IDs for less time than responses, "+
				"so a repeat runs again once its response has gone: raise keep_ids", r.At(client).File, client.Get("keep_ids").Line, client.Name))
		}
	}
	return calls, nil
}

func pair(r policy.Reader, client *yamlfile.Node, kind string) (policy.Pair, error) {
	node := client.Get("keep_" + kind)
	if node == nil {
		return policy.Pair{}, client.Errorf("client %s has no keep_%s: add a period, such as 1d", client.Name, kind)
	}
	period, err := r.Duration(node)
	return policy.Pair{Client: client.Name, Kind: kind, Period: period}, err
}

func rotationJob(pair policy.Pair) policy.Job {
	input, _ := json.Marshal(job.RotateRequest{Client: pair.Client, Kind: pair.Kind, Wait: true}) // only text
	return policy.Job{Workflow: job.RotateJob, Input: input, Schedule: policy.Schedule{
		Name: "rotate:" + pair.Client + ":" + pair.Kind, Zone: time.UTC,
		Cron: "@every " + policy.Period{Rest: pair.Period}.String(), Every: pair.Period,
	}}
}
