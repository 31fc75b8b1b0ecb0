package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

const maxRules = 1000

var policyKeys = []string{"archive", "notify", "pace", "replication", "rules", "schedules", "stores", "subjects"}

// Load reads and checks the policy file at path, which may use the given stores. Every error is an *Error.
func Load(path string, stores ...StoreReader) (*Policy, error) { return LoadWith(path, nil, stores...) }

// LoadWith is Load with variables that take the place of the whole environment, unless they are nil.
func LoadWith(path string, variables map[string]string, stores ...StoreReader) (*Policy, error) {
	data, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Position{File: path}.Errorf("no such policy file: create it, or give the path of yours")
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, Position{File: path}.Errorf("cannot read the policy file (%v): give the path of a readable file", err)
	}
	policy, err := Reader{file: path, stores: stores, variables: variables}.policy(data)
	return policy, InFile(path, err)
}

// Parse checks data as the policy file of that name. Every error is an *Error.
func Parse(file string, data []byte, stores ...StoreReader) (*Policy, error) {
	policy, err := Reader{file: file, stores: stores}.policy(data)
	return policy, InFile(file, err)
}

// Reader turns the YAML of one file into a Policy.
type Reader struct {
	file   string
	stores []StoreReader
	// variables is nil where the environment counts.
	variables map[string]string
}

// At returns the position of a node.
func (r Reader) At(node *yamlfile.Node) Position {
	return Position{File: r.file, Line: node.Line}
}

func (r Reader) policy(data []byte) (*Policy, error) {
	root, err := yamlfile.Parse("the policy", data)
	if err != nil {
		return nil, err
	}
	if _, err := root.Fields(policyKeys); err != nil {
		return nil, err
	}
	policy := &Policy{File: r.file, Text: root.File}
	if node := root.Get("archive"); node != nil {
		if policy.Archive, err = r.archive(node); err != nil {
			return nil, err
		}
	}
	pace, rulesAtOnce, err := r.filePace(root.Get("pace"))
	if err != nil {
		return nil, err
	}
	policy.Pace, policy.RulesAtOnce = pace, rulesAtOnce
	nodes, err := ruleNodes(root)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		rule, err := r.rule(node, pace)
		if err != nil {
			return nil, err
		}
		policy.Rules = append(policy.Rules, rule)
	}
	if node := root.Get("stores"); node != nil {
		sources, err := r.expandStores(node, policy, pace)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, sources...)
	}
	if err := policy.check(nodes); err != nil {
		return nil, err
	}
	if policy.Subjects, err = r.subjects(root.Get("subjects"), policy.Rules); err != nil {
		return nil, err
	}
	if err := policy.findEntries(); err != nil {
		return nil, err
	}
	if node := root.Get("schedules"); node != nil {
		if policy.Schedules, err = r.schedules(node, policy); err != nil {
			return nil, err
		}
	}
	if policy.Notify, err = readWebhooks(root.Get("notify")); err != nil {
		return nil, err
	}
	if policy.Replication, err = readReplication(root.Get("replication")); err != nil {
		return nil, err
	}
	if policy.Hash, err = policy.hash(); err != nil {
		return nil, err
	}
	policy.Edition = policy.edition()
	if err := policy.setTenantsAside(); err != nil {
		return nil, err
	}
	return policy, nil
}

func ruleNodes(root *yamlfile.Node) ([]*yamlfile.Node, error) {
	list := root.Get("rules")
	if list == nil && (root.Get("stores") != nil || root.Get("subjects") != nil) {
		return nil, nil
	}
	if list == nil {
		return nil, root.Errorf("the policy has no rules: add a list under rules")
	}
	nodes, err := list.List()
	switch {
	case err != nil:
		return nil, err
	case len(nodes) == 0:
		return nil, list.Errorf("the policy has no rules: add one")
	case len(nodes) > maxRules:
		return nil, nodes[maxRules].Errorf("more than %d rules: split the policy", maxRules)
	}
	return nodes, nil
}

// hash leaves positions out through their JSON tags.
func (p *Policy) hash() (string, error) {
	meaning, err := json.Marshal(Policy{Archive: p.Archive, Rules: p.Rules, Subjects: p.Subjects, Replication: p.Replication})
	if err != nil {
		return "", Position{File: p.File}.Errorf("cannot hash the policy: %v", err)
	}
	sum := sha256.Sum256(meaning)
	return hex.EncodeToString(sum[:8]), nil
}

// edition leaves out the archive's folder, and the options in a bucket's URL.
func (p *Policy) edition() string {
	meaning := struct {
		Archive  Archive
		Rules    []Rule
		Pairs    []Pair
		Subjects []Subject `json:",omitzero"`
	}{Archive: p.Archive, Rules: p.Rules, Subjects: p.Subjects}
	meaning.Archive.URL = ""
	if !filepath.IsAbs(p.Archive.URL) {
		meaning.Archive.URL, _, _ = strings.Cut(p.Archive.URL, "?")
	}
	for _, store := range p.Stores {
		meaning.Pairs = append(meaning.Pairs, store.Pairs...)
	}
	text, _ := json.Marshal(meaning) // the policy's hash has encoded the same types
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
