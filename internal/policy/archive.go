package policy

import (
	"slices"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

const defaultGraceDays = 30

var (
	archiveKeys     = []string{"url", "keep", "grace"}
	ruleArchiveKeys = []string{"keep"}
)

// GracePeriod is the least time for which a segment stays after it was written.
func (a Archive) GracePeriod() Period {
	if a.Grace == nil {
		return Period{Days: defaultGraceDays}
	}
	return *a.Grace
}

// KeepOf is how long a rule's segments stay, or nil for ever. The rule may be nil.
func (a Archive) KeepOf(rule *Rule) *Period {
	switch {
	case rule == nil || rule.ArchiveKeep == nil:
		return a.Keep
	case rule.ArchiveKeep.Forever:
		return nil
	}
	return &rule.ArchiveKeep.Period
}

// GivesPeriod reports whether the policy says how long a rule's segments stay. The rule may be nil.
func (a Archive) GivesPeriod(rule *Rule) bool {
	return a.Keep != nil || rule != nil && rule.ArchiveKeep != nil
}

// KeepText spells KeepOf as a policy would.
func (a Archive) KeepText(rule *Rule) string {
	if keep := a.KeepOf(rule); keep != nil {
		return keep.String()
	}
	return forever
}

// Archives reports whether the policy has a rule of this name whose action is to archive.
func (p *Policy) Archives(name string) bool {
	rule := p.Rule(name)
	return rule != nil && rule.Action == ActionArchive
}

// ArchiveRules lists the rules that archive, with the templates.
func (p *Policy) ArchiveRules() []Rule {
	return slices.DeleteFunc(slices.Concat(p.Rules, p.written), func(rule Rule) bool { return rule.Action != ActionArchive })
}

// checkKeep refuses a period that each row is past by the time that it is archived.
func (a Archive) checkKeep(rule *Rule, node *yamlfile.Node) error {
	keep := a.KeepOf(rule)
	if rule.Action != ActionArchive || rule.Keep.Forever || keep == nil {
		return nil
	}
	// Months and years are at their longest before the first day, and at their shortest before the second.
	for _, month := range []time.Month{time.January, time.March} {
		if at := time.Date(2001, month, 1, 0, 0, 0, 0, time.UTC); !keep.Before(at).After(rule.Keep.Period.Before(at)) {
			return nil
		}
	}
	return node.Errorf("rule %q archives rows at the age of %s, but the archive keeps them only until the age of %s, so all would expire: "+
		"both periods count from the row's age, so make archive.keep the longer one", rule.Name, rule.Keep.Period, keep)
}

func (r Reader) archive(node *yamlfile.Node) (Archive, error) {
	if _, err := node.Fields(archiveKeys); err != nil {
		return Archive{}, err
	}
	place := node.Get("url")
	if place == nil {
		return Archive{}, node.Errorf("archive has no url: add one, such as url: ./archive")
	}
	location, err := r.archiveURL(place)
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{URL: location, At: r.At(place)}
	if grace := node.Get("grace"); grace != nil {
		period, err := r.period(grace)
		if err != nil {
			return Archive{}, err
		}
		archive.Grace = &period
	}
	if keep := node.Get("keep"); keep != nil {
		archive.Keep, err = r.archiveKeep(keep)
	}
	return archive, err
}

func (r Reader) archiveKeep(node *yamlfile.Node) (*Period, error) {
	keep, err := r.FixedKeep(node)
	switch {
	case err != nil, keep.Forever:
		return nil, err
	case keep.Period.IsZero():
		return nil, node.Errorf("archive.keep of 0 would expire every segment at once: give a period, or forever")
	}
	return &keep.Period, nil
}

func (r Reader) ruleArchive(node *yamlfile.Node) (*Keep, error) {
	if _, err := node.Fields(ruleArchiveKeys); err != nil {
		return nil, err
	}
	keep := node.Get("keep")
	if keep == nil {
		return nil, node.Errorf("the rule's archive has no keep: add a period such as 7y, or forever")
	}
	period, err := r.archiveKeep(keep)
	if err != nil {
		return nil, err
	}
	if period == nil {
		return &Keep{Forever: true}, nil
	}
	return &Keep{Period: *period}, nil
}
