package messagescommand

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/doctor"
	settings "github.com/ebb/ebb/internal/stores/messages"
)

// Checks are the message store's part of ebb doctor.
var Checks = []doctor.Check{{Name: "control-period", Run: longDuplicateChecks}}

// longDuplicateChecks finds transport IDs that are kept far longer than the messages.
// The general check misses that, because it compares with the longest period, which is history's.
func longDuplicateChecks(ctx context.Context, e *doctor.Exam) ([]doctor.Finding, error) {
	rules := map[string]*plan.Rule{}
	for _, rule := range e.Rules {
		if rule.Origin != "" {
			rules[rule.Name] = rule
		}
	}
	duplicates := rules[settings.DuplicatesRule]
	if duplicates == nil || doctor.KeptFarLonger(duplicates, e.LongestDataRule()) != nil {
		return nil, nil
	}
	var rows int64
	err := e.Pool.QueryRow(ctx, `SELECT reltuples::bigint FROM pg_class WHERE oid = $1`, duplicates.Table().OID).Scan(&rows)
	if err != nil || rows < e.LargeRows {
		return nil, err
	}
	findings := doctor.KeptFarLonger(duplicates, rules[settings.DeleteRule])
	for i := range findings {
		findings[i].Evidence += "; it has about " + human.Counted(rows, "row")
		findings[i].Remedy = fmt.Sprintf("at %s:%d, lower keep_duplicates to the longest time after which a sender repeats a transport ID; history still knows message IDs",
			duplicates.At.File, duplicates.At.Line)
	}
	return findings, nil
}
