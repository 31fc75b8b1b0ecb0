package policy

import (
	"regexp"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/yamlfile"
)

// Replication says how ebb treats logical subscribers and change capture.
type Replication struct {
	// ConsumersCope lets ebb make, alter and drop tables that a publication carries to a slot.
	ConsumersCope bool
	// Message is the prefix of a logical message that begins each transaction, and Origin the origin of those that remove rows.
	Message, Origin string
}

var (
	replicationKeys = []string{"new_tables", "message", "origin"}
	newTableChoices = []string{"allow", "refuse"}
	labelName       = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,63}$`)
)

// Label is that of a transaction of a run.
func (r Replication) Label(rule, action string, run int64) postgres.Label {
	return postgres.Label{Prefix: r.Message, Origin: r.Origin, Message: postgres.Message{Rule: rule, Action: action, Run: run}}
}

// ReplicationOf leaves the origin out for a rule whose changes must reach every copy. So must a store's, which takes its keys again.
func (p *Policy) ReplicationOf(rule *Rule) Replication {
	settings := p.Replication
	if rule != nil && (rule.Redacts() || rule.Action == ActionErase || rule.Origin != "") {
		settings.Origin = ""
	}
	return settings
}

func readReplication(node *yamlfile.Node) (settings Replication, err error) {
	if node == nil {
		return settings, nil
	}
	if _, err := node.Fields(replicationKeys); err != nil {
		return settings, err
	}
	if choice := node.Get("new_tables"); choice != nil {
		word, err := choice.Choice(newTableChoices)
		if err != nil {
			return settings, err
		}
		settings.ConsumersCope = word == "allow"
	}
	if settings.Message, err = readLabelName(node.Get("message")); err != nil {
		return settings, err
	}
	settings.Origin, err = readLabelName(node.Get("origin"))
	return settings, err
}

func readLabelName(node *yamlfile.Node) (string, error) {
	if node == nil {
		return "", nil
	}
	name, err := node.Text()
	switch {
	case err != nil:
		return "", err
	case !labelName.MatchString(name):
		return "", node.Errorf("%q cannot be used here: write a name of up to 63 ASCII letters, digits, -, _ and ., such as ebb", name)
	case switchWord.MatchString(name):
		return "", node.Errorf("%s would be taken for a name, and not for a switch: write a name such as ebb, or remove the key", name)
	}
	return name, nil
}

var switchWord = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|any)$`)
