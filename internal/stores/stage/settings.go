package stage

import (
	"path/filepath"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
)

// RawItemsRule is in every policy that cleans up items and actions.
const RawItemsRule = "stage-raw-items"

var (
	stageKeys        = []string{"model", "cleanup"}
	stageCleanupKeys = []string{"keep", "action", "keep_documents"}
)

// stageCleanup is the key stores.stage.cleanup.
type stageCleanup struct {
	items, documents policy.Keep
	action           policy.Action
}

// Store reads the key stores.stage. It leaves the model file unread, since a mistake there must stop no rule.
var Store = policy.StoreReader{Name: "stage", Read: readSettings}

func readSettings(r policy.Reader, node *yamlfile.Node, _ policy.Archive, pace policy.Pace) (policy.Store, error) {
	if _, err := node.Fields(stageKeys); err != nil {
		return policy.Store{}, err
	}
	if node.Get("model") == nil {
		return policy.Store{}, node.Errorf("stage has no model: add one, such as model: stage.yaml")
	}
	model, err := node.Get("model").Text()
	if err != nil {
		return policy.Store{}, err
	}
	if !filepath.IsAbs(model) {
		model = filepath.Join(filepath.Dir(r.At(node).File), model)
	}
	node = node.Get("cleanup")
	if node == nil {
		return policy.Store{File: model}, nil
	}
	cleanup, err := readCleanup(r, node)
	if err != nil {
		return policy.Store{}, err
	}
	return policy.Store{File: model, Rules: cleanup.rules(r.At(node), pace)}, nil
}

func readCleanup(r policy.Reader, node *yamlfile.Node) (cleanup stageCleanup, err error) {
	cleanup = stageCleanup{documents: policy.Keep{Forever: true}, action: policy.ActionDelete}
	if !node.IsMapping() {
		cleanup.items, err = r.FixedKeep(node)
		return cleanup, err
	}
	fields, err := node.Fields(stageCleanupKeys)
	if err != nil {
		return cleanup, err
	}
	if node.Get("keep") == nil {
		return cleanup, node.Errorf("cleanup has no keep: add a period, such as keep: 7d")
	}
	for _, field := range fields {
		switch field.Name {
		case "keep":
			cleanup.items, err = r.FixedKeep(field)
		case "keep_documents":
			cleanup.documents, err = r.FixedKeep(field)
		case "action":
			var word string
			word, err = field.Choice([]string{string(policy.ActionDelete), string(policy.ActionArchive)})
			cleanup.action = policy.Action(word)
		}
		if err != nil {
			return cleanup, err
		}
	}
	return cleanup, nil
}

// rules keeps the items that are not yet composed or published. Other tables say how far both have got.
// A DELETE may read an older value there, which only keeps more items, because the values never fall.
func (c stageCleanup) rules(at policy.Position, pace policy.Pace) (rules []policy.Rule) {
	fragment := func(sql string) *policy.Fragment {
		if sql == "" {
			return nil
		}
		return &policy.Fragment{SQL: sql, At: at}
	}
	for _, rule := range []struct {
		name, table, age string
		keep             policy.Keep
		where, unless    string
	}{
		{RawItemsRule, "raw_item", "loaded_at", c.items, "",
			"raw_item.number > (SELECT c.composed FROM ebb_stage.composition c WHERE c.pool = raw_item.pool)"},
		{"stage-superseded-items", "item", "superseded_at", c.items, "superseded_at IS NOT NULL",
			"EXISTS (SELECT FROM ebb_stage.publication p WHERE p.pool = item.pool AND p.active AND p.published < item.version)"},
		{"stage-actions", "action", "finished_at", c.items, "finished_at IS NOT NULL", ""},
		{"stage-documents", "document", "loaded_at", c.documents, "", ""},
	} {
		if !rule.keep.Forever {
			rules = append(rules, policy.Rule{
				Name: rule.name, Table: policy.TableName{Schema: "ebb_stage", Name: rule.table, At: at},
				Age: policy.Age{Column: &policy.ColumnName{Name: rule.age, At: at}}, Keep: rule.keep, Action: c.action,
				Where: fragment(rule.where), Unless: fragment(rule.unless), Branch: policy.BranchData, Pace: pace, At: at,
			})
		}
	}
	return rules
}
