package policy

import "github.com/ebb/ebb/internal/yamlfile"

// KeepsUndo reports whether the rule deletes, and keeps a copy for a while.
func (r *Rule) KeepsUndo() bool { return !r.Undo.IsZero() }

// Copies reports whether the rule removes a row only against a proved copy in the archive.
func (r *Rule) Copies() bool { return r.Action == ActionArchive || r.KeepsUndo() }

func (r Reader) undo(node *yamlfile.Node) (Period, error) {
	period, err := r.period(node)
	if err == nil && period.IsZero() {
		err = node.Errorf("undo of 0 would keep no copy: give a period such as 7d, or remove it")
	}
	return period, err
}

func checkUndo(rule *Rule, node *yamlfile.Node) error {
	switch {
	case !rule.KeepsUndo():
		return nil
	case rule.Action.Preserves():
		return node.Get("undo").Errorf("ebb undo needs no extra copy of rows that a rule is to %s: remove undo", rule.Action)
	case rule.Action != ActionDelete:
		return node.Get("undo").Errorf("undo keeps a copy of deleted rows: remove it, or write action: delete")
	case rule.SwitchAbove > 0:
		return node.Get("switch").Errorf("a switch drops rows unseen, so undo could keep no copy of them: remove one of the two")
	}
	return nil
}
