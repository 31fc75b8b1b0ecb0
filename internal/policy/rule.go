package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	ruleKeys = []string{
		"name", "table", "age", "age_unit", "time_zone", "keep", "action", "where", "unless", "children",
		"branch", "after", "max_rows", "tombstone", "search", "partitions", "switch", "maintain", "pace",
		"schemas", "unset_ages", "kept_by", "archive", "cascade", "unlink", "keep_last", "age_epoch", "age_shift", "to", "set", "done", "omit", "brake", "undo", "subject", "reason",
	}
	actions          = actionNames()
	branches         = []string{string(BranchControl), string(BranchData)}
	partitionChoices = []string{"drop"}
	unsetChoices     = []string{"keep", "expire"}
	maintainChoices  = []string{"vacuum", "reindex"}

	// labelPattern admits the names of rules and search fields, which go into paths and workflow IDs.
	labelPattern = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,62}$`)
)

func (r Reader) rule(node *yamlfile.Node, pace Pace) (Rule, error) {
	fields, err := node.Fields(ruleKeys)
	if err != nil {
		return Rule{}, err
	}
	rule := Rule{Branch: BranchData, Pace: pace, At: r.At(node)}
	for _, field := range fields {
		if err := r.setRuleKey(&rule, field); err != nil {
			return Rule{}, err
		}
	}
	return rule, checkRule(&rule, node)
}

func (r Reader) setRuleKey(rule *Rule, node *yamlfile.Node) (err error) {
	var word string
	switch node.Name {
	case "name":
		if rule.Name, err = node.Text(); err == nil {
			err = checkLabel("rule", rule.Name, node)
		}
	case "subject":
		rule.Subject, err = node.Text()
	case "reason":
		rule.Reason, err = node.Text()
	case "table":
		rule.Table, err = r.table(node)
	case "age":
		rule.Age.Column, rule.Age.Expression, err = r.age(node)
	case "age_unit":
		rule.Age.Unit, rule.Age.Key, err = ageUnit(node)
	case "age_epoch":
		rule.Age.Epoch, err = ageEpoch(node)
	case "age_shift":
		rule.Age.Shift, err = ageShift(node)
	case "cascade":
		word, err = node.Choice([]string{"true", "false"})
		rule.Cascade = word == "true"
	case "omit":
		rule.Omit, err = r.columns(node)
	case "unlink":
		rule.Unlink, err = r.tables(node)
	case "keep_last":
		rule.KeepLast, err = r.keepLast(node)
	case "to":
		rule.To, err = r.target(node)
	case "schemas":
		err = rule.setSchemas(node)
	case "set":
		rule.Set, err = r.Assignments(node)
	case "done":
		rule.Done, err = r.done(node)
	case "time_zone":
		rule.Age.TimeZone, err = timeZone(node)
	case "unset_ages":
		word, err = node.Choice(unsetChoices)
		rule.Age.UnsetExpires = word == "expire"
	case "brake":
		word, err = node.Choice([]string{"on", "off"})
		rule.NoBrake = word == "off"
	case "undo":
		rule.Undo, err = r.undo(node)
	case "kept_by":
		rule.KeptBy, err = r.tables(node)
	case "archive":
		rule.ArchiveKeep, err = r.ruleArchive(node)
	case "keep":
		rule.Keep, err = r.keep(node)
	case "action":
		word, err = node.Choice(actions)
		rule.Action = Action(word)
	case "where":
		rule.Where, err = r.fragment(node)
	case "unless":
		rule.Unless, err = r.fragment(node)
	case "children":
		rule.Children, err = r.children(node)
	case "branch":
		word, err = node.Choice(branches)
		rule.Branch = Branch(word)
	case "after":
		rule.After, err = words(node, (*yamlfile.Node).Text)
	case "max_rows":
		rule.MaxRows = new(int64)
		*rule.MaxRows, err = node.Int(0, maxCount)
	case "tombstone":
		rule.Tombstone, err = r.tombstone(node)
	case "search":
		rule.Search, err = r.Search(node)
	case "partitions":
		rule.DropPartitions, rule.Ahead, err = readPartitions(node)
	case "switch":
		rule.SwitchAbove, rule.SwitchPublished, err = ReadSwitch(node)
	case "maintain":
		rule.Maintain, err = maintain(node)
	case "pace":
		rule.Pace, err = r.Pace(node, rule.Pace)
	}
	return err
}

// checkRule looks for keys that are missing or that contradict each other.
func checkRule(rule *Rule, node *yamlfile.Node) error {
	missing := func(key, remedy string) error {
		return node.Errorf("rule %q has no %s: add %s", rule.Name, key, remedy)
	}
	switch {
	case rule.Name == "":
		return node.Errorf("this rule has no name: add one")
	case node.Get("table") == nil:
		return missing("table", "the table whose rows expire")
	case node.Get("keep") == nil:
		return missing("keep", "a period such as 30d, or forever")
	case !rule.Keep.Forever && node.Get("age") == nil && (!rule.Keep.Period.IsZero() || rule.Keep.PerRow != nil):
		return missing("age", "the column that says how old a row is")
	case !rule.Keep.Forever && node.Get("age") == nil && rule.Where == nil:
		return missing("age and no where, so every row would be due", "one of them")
	case !rule.Keep.Forever && rule.Action == "":
		return missing("action", "action: delete, archive, move, redact or erase")
	case node.Get("age_unit") != nil && rule.Age.TimeZone != "":
		return node.Get("time_zone").Errorf("age_unit is for an integer age and time_zone for a timestamp or date: remove one")
	case rule.Search != nil && rule.Action != ActionArchive:
		return node.Get("search").Errorf("search finds archived units: remove it, or write action: archive")
	case rule.ArchiveKeep != nil && rule.Action != ActionArchive:
		return node.Get("archive").Errorf("archive says how long archived units stay: remove it, or write action: archive")
	case rule.SwitchAbove > 0 && rule.Action != ActionDelete:
		return node.Get("switch").Errorf("a switch drops rows unseen, so it is for delete rules: remove it, or write action: delete")
	case rule.Tombstone != nil && rule.Tombstone.Table.String() == rule.Table.String():
		return rule.Tombstone.Table.At.Errorf("the tombstone goes into the rule's own table: name another one")
	}
	return cmp.Or(checkAgeKeys(rule, node), checkActionKeys(rule, node), checkTarget(rule, node), checkOmit(rule), checkUndo(rule, node))
}

func checkLabel(what, label string, node *yamlfile.Node) error {
	if !labelPattern.MatchString(label) {
		return node.Errorf(`%q cannot name a %s: use up to 63 of a-z, A-Z, 0-9, "-", "_" and ".", with no dot first`, label, what)
	}
	return nil
}

// words reads one word or a list of different ones.
func words(node *yamlfile.Node, read func(*yamlfile.Node) (string, error)) ([]string, error) {
	items := []*yamlfile.Node{node}
	if node.IsList() {
		var err error
		if items, err = node.List(); err != nil {
			return nil, err
		}
	}
	if len(items) > maxRules {
		return nil, node.Errorf("%s has more than %d entries: shorten it", node.Name, maxRules)
	}
	var all []string
	for _, item := range items {
		word, err := read(item)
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

// tables reads one table or a list of different ones.
func (r Reader) tables(node *yamlfile.Node) (tables []TableName, err error) {
	_, err = words(node, func(item *yamlfile.Node) (string, error) {
		table, err := r.table(item)
		tables = append(tables, table)
		return table.String(), err
	})
	return tables, err
}

func maintain(node *yamlfile.Node) (Maintain, error) {
	steps, err := words(node, func(item *yamlfile.Node) (string, error) { return item.Choice(maintainChoices) })
	return Maintain{Vacuum: slices.Contains(steps, "vacuum"), Reindex: slices.Contains(steps, "reindex")}, err
}

// Search reads a mapping of search fields.
func (r Reader) Search(node *yamlfile.Node) ([]SearchField, error) {
	entries, err := node.Entries()
	if err != nil {
		return nil, err
	}
	var fields []SearchField
	for _, entry := range entries {
		if err := checkLabel("search field", entry.Name, entry); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(fields, func(field SearchField) bool { return strings.EqualFold(field.Name, entry.Name) }) {
			return nil, entry.Errorf("search field %q is given twice, ignoring case: rename one", entry.Name)
		}
		value, err := r.fragment(entry)
		if err != nil {
			return nil, err
		}
		fields = append(fields, SearchField{Name: entry.Name, Value: *value})
	}
	return fields, nil
}
