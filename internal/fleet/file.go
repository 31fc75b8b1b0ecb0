// Package fleet reads the file that lists databases, and says how each of them stands. It changes nothing.
package fleet

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
	"github.com/ebb/ebb/job"
)

var (
	fileKeys     = []string{"databases", "temporal_ui"}
	databaseKeys = []string{"policy", "database_env", "task_queue", "key_env", "env", "temporal_ui"}

	// namePattern admits the names of databases, which go into URLs.
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,62}$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// sharedVariable finds the variables that the process reads for all databases alike, and those that would hold a secret.
	sharedVariable = regexp.MustCompile(`^(EBB_|PG[A-Z]+$|AWS_|AZURE_|GOOGLE_|TEMPORAL_API_KEY$|TEMPORAL_TLS_CLIENT_KEY_DATA$)`)
)

// Load reads a fleet's file. It opens no database and no policy, so that a fault in one leaves the others alone. Every error is a *policy.Error.
func Load(path string) (Fleet, error) {
	data, err := yamlfile.Read(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, policy.Position{File: path}.Errorf("cannot read the fleet's file (%v): give the path of a readable file", err)
	}
	fleet, err := parse(path, data)
	return fleet, policy.InFile(path, err)
}

func parse(path string, data []byte) (fleet Fleet, err error) {
	root, err := yamlfile.Parse("the fleet", data)
	if err != nil {
		return nil, err
	}
	if root.Get("rules") != nil {
		return nil, root.Errorf("this is a policy: a fleet's file lists databases, each with the path of its policy")
	}
	if _, err := root.Fields(fileKeys); err != nil {
		return nil, err
	}
	if root.Get("databases") == nil {
		return nil, root.Errorf("the fleet has no databases: add databases: {NAME: {policy: FILE, database_env: VARIABLE}}")
	}
	var ui string
	if node := root.Get("temporal_ui"); node != nil {
		if ui, err = webAddress(node); err != nil {
			return nil, err
		}
	}
	entries, err := root.Get("databases").Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		db, err := readDatabase(entry, filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(fleet, func(other *Database) bool {
			return other.urlVariable == db.urlVariable && other.TaskQueue == db.TaskQueue
		}); i >= 0 {
			return nil, entry.Errorf("%s has the same database_env and task_queue as %s: give it its own, or remove it", db.Name, fleet[i].Name)
		}
		db.TemporalUI, fleet = cmp.Or(db.TemporalUI, ui), append(fleet, db)
	}
	return fleet, nil
}

func readDatabase(node *yamlfile.Node, folder string) (*Database, error) {
	if !namePattern.MatchString(node.Name) {
		return nil, node.Errorf(`%q cannot name a database: use up to 63 of a-z, A-Z, 0-9, "-", "_" and ".", with no dot first`, node.Name)
	}
	fields, err := node.Fields(databaseKeys)
	if err != nil {
		return nil, err
	}
	db := &Database{Name: node.Name, TaskQueue: job.DefaultTaskQueue, Timeout: DefaultTimeout, variables: map[string]string{}}
	for _, field := range fields {
		switch field.Name {
		case "policy":
			db.PolicyFile, err = policyPath(field, folder)
		case "database_env":
			db.urlVariable, err = variableName(field)
		case "key_env":
			db.keyVariable, err = variableName(field)
		case "task_queue":
			db.TaskQueue, err = field.Text()
		case "temporal_ui":
			db.TemporalUI, err = webAddress(field)
		case "env":
			err = readVariables(field, db.variables)
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case db.PolicyFile == "":
		return nil, node.Errorf("database %s has no policy: add the path of its policy file", db.Name)
	case db.urlVariable == "":
		return nil, node.Errorf("database %s has no database_env: add the name of the variable that holds its URL", db.Name)
	}
	return db, nil
}

// policyPath counts from the fleet's file, and is absolute so that a command which names it works in any folder.
func policyPath(node *yamlfile.Node, folder string) (string, error) {
	path, err := node.Text()
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(path, "~") || strings.Contains(path, "${"):
		return "", node.Errorf("policy does not expand ~ or variables: give a path from this file's folder, or an absolute one")
	case !filepath.IsAbs(path):
		path = filepath.Join(folder, path)
	}
	return filepath.Abs(path)
}

// variableName never repeats a wrong value, which may be the secret itself.
func variableName(node *yamlfile.Node) (string, error) {
	name, err := node.Text()
	if err == nil && (!variablePattern.MatchString(name) || len(name) >= 32 && !strings.Contains(name, "_")) {
		return "", node.Errorf("%s takes the name of an environment variable, such as SHOP_URL, with no $: keep the value itself out of this file", node.Name)
	}
	return name, err
}

func readVariables(node *yamlfile.Node, variables map[string]string) error {
	entries, err := node.Entries()
	for i := 0; err == nil && i < len(entries); i++ {
		switch entry := entries[i]; {
		case !variablePattern.MatchString(entry.Name):
			err = entry.Errorf("%q is no variable's name: use letters, digits and _", entry.Name)
		case sharedVariable.MatchString(entry.Name):
			err = entry.Errorf("%s cannot be set for one database: use database_env, key_env or the options of archive.url, or set it in the environment for all", entry.Name)
		default:
			variables[entry.Name], err = entry.Text()
		}
	}
	return err
}

func webAddress(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
	if err == nil && !IsWebAddress(text) {
		err = node.Errorf("%s is not the address of Temporal's Web UI: write it like https://temporal.example.com, with no password", node.Name)
	}
	return text, err
}

// IsWebAddress reports whether a text can be a Database's TemporalUI.
func IsWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && address.User == nil && !strings.ContainsAny(text, "?#")
}
