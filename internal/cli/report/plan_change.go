package report

import (
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/dryrun"
)

var changeHeadings = []string{"change", "where", ">rows", "before", "after"}

const noChange = "the change makes no row or segment due, and spares none"

// changeRows lists what a change of the policy does to rows, and then to segments.
func changeRows(change *dryrun.Change) (rows [][]string) {
	for _, shift := range change.Rows {
		what, count := "another action", human.Count(shift.Rows)
		if shift.Before == survey.Stays {
			what = "newly due"
		} else if shift.After == survey.Stays {
			what = "spared"
		}
		if shift.Estimated {
			count = "about " + count
		}
		rows = append(rows, []string{what, shift.Table, count, shift.Before, shift.After})
	}
	for _, shift := range change.Segments {
		what, before, after, sign := "newly due", survey.Stays, "expire", int64(1)
		if shift.Segments < 0 {
			what, before, after, sign = "spared", after, before, -1
		}
		where := "segments of " + shift.Rule + ": " + human.Count(sign*int64(shift.Segments))
		rows = append(rows, []string{what, where, human.Count(sign * shift.Rows), before, after})
	}
	return rows
}
