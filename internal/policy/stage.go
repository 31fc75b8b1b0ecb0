package policy

import (
	"path/filepath"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	stageKeys        = []string{"model", "cleanup"}
	stageCleanupKeys = []string{"keep", "action", "keep_documents"}
)

// Stage is the key stores.stage.
type Stage struct {
	// Model is the path of the model file. A mistake in it stops no rule, so it is not read here.
	Model string
	// Cleans is false if every item and action is kept.
	Cleans bool
	At     Position
}

// stageCleanup is the key stores.stage.cleanup.
type stageCleanup struct {
	items, documents Keep
	action           Action
}

func (r reader) stage(node *yamlfile.Node, _ Archive, pace Pace) (*Stage, []Rule, error) {
	if _, err := node.Fields(stageKeys); err != nil {
		return nil, nil, err
	}
	if node.Get("model") == nil {
		return nil, nil, node.Errorf("stage has no model: add one, such as model: stage.yaml")
	}
	model, err := node.Get("model").Text()
	if err != nil {
		return nil, nil, err
	}
	if !filepath.IsAbs(model) {
		model = filepath.Join(filepath.Dir(r.file), model)
	}
	stage := &Stage{Model: model, At: r.at(node)}
	node = node.Get("cleanup")
	if node == nil {
		return stage, nil, nil
	}
	cleanup, err := r.stageCleanup(node)
	if err != nil {
		return nil, nil, err
	}
	stage.Cleans = !cleanup.items.Forever
	return stage, cleanup.rules(r.at(node), pace), nil
}

func (r reader) stageCleanup(node *yamlfile.Node) (cleanup stageCleanup, err error) {
	cleanup = stageCleanup{documents: Keep{Forever: true}, action: ActionDelete}
	if !node.IsMapping() {
		cleanup.items, err = r.fixedKeep(node)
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
			cleanup.items, err = r.fixedKeep(field)
		case "keep_documents":
			cleanup.documents, err = r.fixedKeep(field)
		case "action":
			var word string
			word, err = field.Choice(actions)
			cleanup.action = Action(word)
		}
		if err != nil {
			return cleanup, err
		}
	}
	return cleanup, nil
}

// rules protects items by two marks in other tables. A DELETE may read those a moment late, which is
// safe because they only move forward.
func (c stageCleanup) rules(at Position, pace Pace) (rules []Rule) {
	fragment := func(sql string) *Fragment {
		if sql == "" {
			return nil
		}
		return &Fragment{SQL: sql, At: at}
	}
	for _, rule := range []struct {
		name, table, age string
		keep             Keep
		where, unless    string
	}{
		{"stage-raw-items", "raw_item", "loaded_at", c.items, "",
			"raw_item.number > (SELECT c.composed FROM ebb_stage.composition c WHERE c.pool = raw_item.pool)"},
		{"stage-superseded-items", "item", "superseded_at", c.items, "superseded_at IS NOT NULL",
			"EXISTS (SELECT FROM ebb_stage.publication p WHERE p.pool = item.pool AND p.active AND p.published < item.version)"},
		{"stage-actions", "action", "finished_at", c.items, "finished_at IS NOT NULL", ""},
		{"stage-documents", "document", "loaded_at", c.documents, "", ""},
	} {
		if !rule.keep.Forever {
			rules = append(rules, Rule{
				Name: rule.name, Table: TableName{Schema: "ebb_stage", Name: rule.table, At: at},
				Age: Age{Column: &ColumnName{Name: rule.age, At: at}}, Keep: rule.keep, Action: c.action,
				Where: fragment(rule.where), Unless: fragment(rule.unless), Branch: BranchData, Pace: pace, At: at,
			})
		}
	}
	return rules
}
