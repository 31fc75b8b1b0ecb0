package stage

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
)

const (
	defaultCompositionSize = 100_000
	// A composition is one transaction.
	largestComposition = 5_000_000
	longestWait        = 7 * 24 * time.Hour
)

var (
	modelKeys = []string{"max_composition_size", "types", "targets", "pools"}
	poolKeys  = []string{"targets", "compose", "publish"}
)

// OfPolicy reads the model that a policy names. Every error is a *policy.Error.
func OfPolicy(p *policy.Policy) (*Model, error) {
	if p.Store(Store.Name) == nil {
		return nil, policy.Position{File: p.File}.Errorf("the policy has no staging pools: add stores: {stage: {model: stage.yaml}}")
	}
	return Read(p.Store(Store.Name).File)
}

// Read reads and checks a model file. Every error is a *policy.Error.
func Read(path string) (*Model, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return nil, policy.Position{File: path}.Errorf("cannot read the model (%v): check stores.stage.model", err)
	}
	return Parse(path, data)
}

// Parse checks data as the model file of that name. Every error is a *policy.Error.
func Parse(file string, data []byte) (*Model, error) {
	m := &Model{File: file, MaxCompositionSize: defaultCompositionSize}
	root, err := yamlfile.Parse("the model", data)
	if err == nil {
		err = m.read(root)
	}
	if err != nil {
		return nil, policy.InFile(file, err)
	}
	return m, nil
}

func (m *Model) read(root *yamlfile.Node) (err error) {
	if err := checkKeys(root, modelKeys, "types"); err != nil {
		return err
	}
	if node := root.Get("max_composition_size"); node != nil {
		if m.MaxCompositionSize, err = node.Int(1, largestComposition); err != nil {
			return err
		}
	}
	if err := m.readTypes(root.Get("types")); err != nil {
		return err
	}
	if err := eachNamed(root.Get("targets"), "target", m.readTarget); err != nil {
		return err
	}
	return eachNamed(root.Get("pools"), "pool", m.readPool)
}

func (m *Model) readPool(node *yamlfile.Node) error {
	fields, err := node.Fields(poolKeys)
	if err != nil {
		return err
	}
	pool := Pool{Name: node.Name, Targets: m.targetNames()}
	for _, field := range fields {
		switch field.Name {
		case "targets":
			pool.Targets, err = among(field, "target", m.targetNames())
		case "compose":
			pool.Compose, err = trigger(field, "on_load")
		case "publish":
			pool.Publish, err = trigger(field, "on_compose")
		}
		if err != nil {
			return err
		}
	}
	if pool.Publish != (Trigger{}) && len(pool.Targets) == 0 {
		return node.Get("publish").Errorf("pool %q has no target to publish to: add one under targets", pool.Name)
	}
	m.Pools = append(m.Pools, pool)
	return nil
}

func trigger(node *yamlfile.Node, atOnce string) (Trigger, error) {
	text, err := node.Text()
	switch {
	case err != nil, text == "manual":
		return Trigger{}, err
	case text == atOnce:
		return Trigger{AtOnce: true}, nil
	case !strings.ContainsAny(text, "0123456789"):
		return Trigger{}, node.Errorf("%s cannot be %q: write manual, %s, or a sleep time such as 30s", node.Name, text, atOnce)
	}
	sleep, err := duration(node)
	return Trigger{Sleep: sleep}, err
}

func duration(node *yamlfile.Node) (time.Duration, error) {
	text, err := node.Text()
	if err != nil {
		return 0, err
	}
	period, err := policy.ParsePeriod(text)
	if err != nil {
		return 0, node.Errorf("%v", err)
	}
	length := time.Duration(period.Days)*24*time.Hour + period.Rest
	if period.Months > 0 || length == 0 || length > longestWait {
		return 0, node.Errorf("%s cannot be %s: give a time from 1s to 7d", node.Name, text)
	}
	return length, nil
}

// checkKeys checks that a mapping has only known keys, and all the needed ones.
func checkKeys(node *yamlfile.Node, known []string, needed ...string) error {
	if _, err := node.Fields(known); err != nil {
		return err
	}
	for _, key := range needed {
		if node.Get(key) == nil {
			return node.Errorf("%s has no %s: add that key", node.Name, key)
		}
	}
	return nil
}

// eachNamed reads the entries of a mapping whose keys are names. The mapping may be absent.
func eachNamed(node *yamlfile.Node, what string, read func(*yamlfile.Node) error) error {
	if node == nil {
		return nil
	}
	entries, err := node.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !namePattern.MatchString(entry.Name) {
			return entry.Errorf("%q is not a valid %s name: %s", entry.Name, what, nameRule)
		}
		if err := read(entry); err != nil {
			return err
		}
	}
	return nil
}

// words reads one word, or a list of at least one with no repeats.
func words(node *yamlfile.Node) (all []string, err error) {
	items := []*yamlfile.Node{node}
	if node.IsList() {
		items, _ = node.List()
		if len(items) == 0 {
			return nil, node.Errorf("%s is empty: give it a value", node.Name)
		}
	}
	for _, item := range items {
		word, err := item.Text()
		if err != nil {
			return nil, err
		}
		if slices.Contains(all, word) {
			return nil, item.Errorf("%s lists %q twice: remove one", node.Name, word)
		}
		all = append(all, word)
	}
	return all, nil
}

// among reads words that must be known.
func among(node *yamlfile.Node, what string, known []string) ([]string, error) {
	all, err := words(node)
	for _, word := range all {
		if !slices.Contains(known, word) {
			return nil, node.Errorf("%s names unknown %s %q%s", node.Name, what, word, hint(word, known))
		}
	}
	return all, err
}
