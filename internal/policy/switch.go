package policy

import (
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var switchKeys = []string{"above", "published"}

// ReadSwitch reads {above: 60%, published: allow} as 60 and true.
func ReadSwitch(node *yamlfile.Node) (above float64, published bool, err error) {
	if _, err := node.Fields(switchKeys); err != nil {
		return 0, false, err
	}
	if choice := node.Get("published"); choice != nil {
		word, err := choice.Choice(newTableChoices)
		if err != nil {
			return 0, false, err
		}
		published = word == "allow"
	}
	above, err = switchShare(node)
	return above, published, err
}

func switchShare(node *yamlfile.Node) (float64, error) {
	above := node.Get("above")
	if above == nil {
		return 0, node.Errorf("switch has no share: write it like {above: 60%%}")
	}
	text, err := above.Text()
	if err != nil {
		return 0, err
	}
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := share > 0 && share <= 100; !isPercent || err != nil || !inRange {
		return 0, above.Errorf("%q is not a share of the table: write one over 0%% and up to 100%%, like 60%%", text)
	}
	return share, nil
}
