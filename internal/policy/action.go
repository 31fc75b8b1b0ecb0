package policy

import "github.com/ebb/ebb/internal/yamlfile"

// Action is what a rule does with due rows.
type Action string

// The actions. A rule that keeps its rows forever may have none.
const (
	ActionDelete  Action = "delete"
	ActionArchive Action = "archive"
	ActionMove    Action = "move"
	ActionRedact  Action = "redact"
	ActionErase   Action = "erase"
)

// actionTraits is all that the policy knows of an action.
type actionTraits struct {
	action Action
	// inSegments means that the archive job does it, preserves that its rows live on elsewhere, and inPlace that they stay in their table.
	inSegments, preserves, inPlace bool
	// asks means that it only asks for work which another job does.
	asks bool
	// keys are those that no other action takes. Without the first, a rule is refused with the words in lacks, if there are any.
	keys  []string
	lacks string
}

var allActions = []actionTraits{
	{action: ActionDelete},
	{action: ActionArchive, inSegments: true, preserves: true},
	{action: ActionMove, preserves: true, keys: []string{"to"}, lacks: "where its rows go: add to: SCHEMA"},
	{action: ActionRedact, inPlace: true, keys: []string{"set", "done"}, lacks: "what to change: add set: {COLUMN: null}"},
	{action: ActionErase, asks: true, keys: []string{"subject"}, lacks: "whom its rows stand for: add subject: NAME"},
}

// removalKeys say how rows go, so a rule that keeps its rows has no use for them.
var removalKeys = []string{"children", "cascade", "unlink", "kept_by", "tombstone", "partitions"}

func actionNames() (names []string) {
	for _, traits := range allActions {
		names = append(names, string(traits.action))
	}
	return names
}

// traits are zero for a word that is no action.
func (a Action) traits() actionTraits {
	for _, traits := range allActions {
		if traits.action == a {
			return traits
		}
	}
	return actionTraits{}
}

// Batched reports whether the action is done in batches with no segment, by the delete job.
func (a Action) Batched() bool { return a.traits().action != "" && !a.traits().inSegments }

// Preserves reports whether the rows that the action removes live on elsewhere.
func (a Action) Preserves() bool { return a.traits().preserves }

// Redacts reports whether the rule changes columns and keeps the rows. Such a rule owns none.
func (r *Rule) Redacts() bool { return r.Action.traits().inPlace }

// Asks reports whether the rule only asks for its due rows' people to be erased.
func (r *Rule) Asks() bool { return r.Action.traits().asks }

// checkActionKeys looks for a key that the rule's action lacks, or has no use for.
func checkActionKeys(rule *Rule, node *yamlfile.Node) error {
	for _, other := range allActions {
		for _, name := range other.keys {
			if key := node.Get(name); key != nil && rule.Action != other.action {
				return key.Errorf("%s has no meaning here: remove it, or write action: %s", name, other.action)
			}
		}
	}
	switch own := rule.Action.traits(); {
	case own.lacks != "" && node.Get(own.keys[0]) == nil:
		return node.Errorf("rule %q does not say %s", rule.Name, own.lacks)
	case !own.inPlace && !own.asks:
		return nil
	case rule.Keep.Forever && own.inPlace:
		return node.Get("keep").Errorf("a %s rule owns no rows, so it cannot keep them forever: give it a period, or remove the action", rule.Action)
	}
	for _, name := range removalKeys {
		if key := node.Get(name); key != nil && rule.Asks() {
			return key.Errorf("%s has no meaning here, since the subject says what goes: remove it", name)
		} else if key != nil {
			return key.Errorf("%s is about removing rows, and a %s rule keeps them: remove it", name, rule.Action)
		}
	}
	return nil
}
