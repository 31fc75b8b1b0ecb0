package changes

import (
	"regexp"
	"slices"

	"github.com/ebb/ebb/job"
)

// addCauses adds, for each rule, the names of the broken things that may stop it now.
func (m *model) addCauses(causes map[*rule][]string) {
	for _, r := range m.rules {
		causes[r] = append(causes[r], r.outdated()...)
		if r.outgrewTarget() {
			causes[r] = append(causes[r], r.to)
		}
		for _, other := range m.rules {
			// A table that cannot be found might be any other under a new name.
			if other != r && (other.lost() || other.lostJoinedChild() || other.table.root() == r.table.root() && len(other.outdated()) > 0) {
				causes[r] = append(causes[r], other.name)
			}
		}
		for _, h := range m.holds {
			if h.lost() || h.outdated() && h.table.root() == r.table.root() {
				causes[r] = append(causes[r], h.name)
			}
		}
	}
}

// excused reports whether a rule that did not complete gave a cause that the model knows to be true.
func (n *night) excused(r *rule) bool {
	result := n.resultOf(r)
	causes := slices.Clone(n.causes[r])
	if r.after != nil && !n.completed(r.after) {
		causes = append(causes, r.after.name)
	}
	if result.Status == job.StatusUnfinished {
		if r.cascades && n.changed == r.table.root() {
			causes = append(causes, "cascade")
		}
		if n.change == policyEdited {
			causes = append(causes, "policy has changed")
		}
		if n.changed == r.table.root() {
			causes = append(causes, "keeps a lock", "locked or changing")
		}
	} else if result.Status != job.StatusFailed {
		return false
	}
	return slices.ContainsFunc(causes, func(cause string) bool {
		return regexp.MustCompile(`\b` + regexp.QuoteMeta(cause) + `\b`).MatchString(result.Reason)
	})
}

func (n *night) resultOf(r *rule) job.RuleReport {
	for _, result := range n.report.Rules {
		if result.Rule == r.name {
			return result
		}
	}
	return job.RuleReport{Status: "missing"}
}

func (n *night) completed(r *rule) bool { return n.resultOf(r).Status == job.StatusCompleted }
