package stage

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
)

const (
	largestBatch = 10_000
	mostAttempts = 1000
)

var (
	sharedKeys   = []string{"types", "batch_size", "timeout", "attempts"}
	tableKeys    = []string{"table", "version_column", "database_env"}
	endpointKeys = []string{"url", "url_env", "headers_env"}

	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (m *Model) readTarget(node *yamlfile.Node) error {
	fields, err := node.Fields(slices.Concat(sharedKeys, tableKeys, endpointKeys))
	if err != nil {
		return err
	}
	target := Target{Name: node.Name, Types: m.canonicalTypes(), BatchSize: 500, Timeout: 30 * time.Second, Attempts: 8}
	isTable, places := node.Get("table") != nil, 0
	for _, field := range fields {
		var number int64
		switch field.Name {
		case "table", "url", "url_env":
			places++
		case "types":
			target.Types, err = among(field, "canonical type", target.Types)
		case "timeout":
			target.Timeout, err = duration(field)
		case "batch_size":
			number, err = field.Int(1, largestBatch)
			target.BatchSize = int(number)
		case "attempts":
			number, err = field.Int(1, mostAttempts)
			target.Attempts = int(number)
		default:
			if slices.Contains(tableKeys, field.Name) != isTable {
				err = field.Errorf("%s is for the other kind of target: remove it", field.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	switch {
	case places != 1:
		return node.Errorf("target %q must say where items go: give it one of table, url and url_env", node.Name)
	case isTable:
		target.Table, err = m.readTable(node, target.Types)
	default:
		target.Endpoint, err = readEndpoint(node)
	}
	m.Targets = append(m.Targets, target)
	return err
}

func (m *Model) readTable(node *yamlfile.Node, types []string) (*Table, error) {
	if len(types) > 1 {
		return nil, node.Errorf("a table takes one canonical type: give target %q one, as in types: [%s]", node.Name, types[0])
	}
	table := &Table{VersionColumn: "version"}
	text, err := node.Get("table").Text()
	if err != nil {
		return nil, err
	}
	if table.Name, err = policy.ParseTableName(text, policy.Position{File: m.File, Line: node.Get("table").Line}); err != nil {
		return nil, err
	}
	if column := node.Get("version_column"); column != nil {
		if table.VersionColumn, err = column.Text(); err != nil {
			return nil, err
		}
	}
	table.Attributes = m.AttributesOf(types[0])
	table.Key = m.Types[slices.IndexFunc(m.Types, func(raw RawType) bool { return raw.Canonical == types[0] })].Key
	if slices.Contains(table.Attributes, table.VersionColumn) {
		return nil, node.Errorf("%s has an attribute %q, like the column for an item's version: name another with version_column", types[0], table.VersionColumn)
	}
	table.DatabaseEnv, err = variable(node.Get("database_env"))
	return table, err
}

// readEndpoint never repeats a value in an error, since it could be a secret in the wrong place.
func readEndpoint(node *yamlfile.Node) (endpoint *Endpoint, err error) {
	endpoint = &Endpoint{HeadersEnv: map[string]string{}}
	if endpoint.URLEnv, err = variable(node.Get("url_env")); err != nil {
		return nil, err
	}
	if place := node.Get("url"); place != nil {
		if endpoint.URL, err = place.Text(); err != nil {
			return nil, err
		}
		switch parsed := ParseURL(endpoint.URL); {
		case strings.Contains(endpoint.URL, "${"):
			return nil, place.Errorf("url takes no variables: name one that holds the whole URL with url_env")
		case parsed == nil:
			return nil, place.Errorf("url is not an http:// or https:// URL: correct it")
		case parsed.User != nil:
			return nil, place.Errorf("url must not hold a user or a password: use headers_env or url_env")
		}
	}
	return endpoint, eachNamed(node.Get("headers_env"), "header", func(header *yamlfile.Node) (err error) {
		endpoint.HeadersEnv[header.Name], err = variable(header)
		return err
	})
}

// ParseURL returns nil unless text is an HTTP URL with a host.
func ParseURL(text string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil
	}
	return parsed
}

// variable reads the name of an environment variable. The key may be absent.
func variable(node *yamlfile.Node) (string, error) {
	if node == nil {
		return "", nil
	}
	name, err := node.Text()
	if err == nil && !variablePattern.MatchString(name) {
		return "", node.Errorf("%s takes the name of an environment variable, not its value: write one like SHOP_TOKEN", node.Name)
	}
	return name, err
}
