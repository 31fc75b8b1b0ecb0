package dryrun

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Change is what a policy does differently from an earlier one, at the same moment and on the same rows.
type Change struct {
	PolicyHash string         `json:"policy_hash"`
	Rows       []survey.Shift `json:"rows"`
	Segments   []SegmentShift `json:"segments"`
	// Bytes is an estimate.
	Bytes ByteShift `json:"bytes"`
	// Notes say what could not be compared.
	Notes []string `json:"notes,omitempty"`
}

// SegmentShift says how many more of a rule's segments expire, with how many rows. Both are negative if fewer do.
type SegmentShift struct {
	Rule     string `json:"rule"`
	Segments int    `json:"segments"`
	Rows     int64  `json:"rows"`
}

// CompareWith sets the plan, which was made of these rules, against an earlier policy.
func (p *Plan) CompareWith(ctx context.Context, pool *pgxpool.Pool, rules []*plan.Rule, earlier *policy.Policy, exact bool) error {
	earlier, err := tenant.Expand(ctx, pool, earlier)
	if err != nil {
		return err
	}
	chosen, err := earlier.Select(nil)
	if err != nil {
		return err
	}
	before, broken, err := tenant.BuildEach(ctx, pool, earlier, chosen, p.AsOf)
	if err != nil {
		return err
	}
	change := &Change{PolicyHash: earlier.Hash, Segments: []SegmentShift{}}
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		change.Notes = append(change.Notes, fmt.Sprintf("the earlier rule %s does not fit the database, and counts as removing nothing: %v", name, broken[name]))
	}
	if p.ReadOnly {
		assumeGrants(before)
	}
	for _, rule := range slices.Concat(before, rules) {
		if note := "the rows of rule " + rule.Name + " cannot be counted, and it counts as removing nothing"; !rule.IsCountable() && !slices.Contains(change.Notes, note) {
			change.Notes = append(change.Notes, note)
		}
	}
	if change.Rows, err = tenant.Compare(ctx, pool, before, rules, exact); err != nil {
		return err
	}
	if change.Bytes, err = weighShifts(ctx, pool, change.Rows, before, rules); err != nil {
		change.Notes = append(change.Notes, "the bytes were not compared: "+postgres.Discreet(err).Error())
	}
	version, err := dbschema.Ledger.Version(ctx, pool)
	var expired *upkeep.Expiry
	if version > 0 && earlier.Archive.URL != "" && err == nil {
		expired, err = previewExpiry(ctx, pool, earlier, before, p.AsOf)
	}
	switch {
	case err != nil:
		change.Notes = append(change.Notes, "the segments were not compared: "+err.Error())
	case p.ArchiveFault != "":
		change.Notes = append(change.Notes, "the segments were not compared: "+p.ArchiveFault)
	default:
		change.Segments = compareExpiry(expired, p.Expiry)
		change.Bytes.Archive += expiredBytes(expired) - expiredBytes(p.Expiry)
	}
	p.Against = change
	return ctx.Err()
}

// compareExpiry subtracts the counts. That is exact, since a shorter period expires every segment that a longer one does.
func compareExpiry(before, after *upkeep.Expiry) []SegmentShift {
	byRule := map[string]SegmentShift{}
	for sign, expiry := range map[int]*upkeep.Expiry{-1: before, 1: after} {
		if expiry == nil {
			continue
		}
		for _, rule := range expiry.Rules {
			sum := byRule[rule.Rule]
			byRule[rule.Rule] = SegmentShift{rule.Rule, sum.Segments + sign*rule.Segments, sum.Rows + int64(sign)*rule.Rows}
		}
	}
	shifts := []SegmentShift{}
	for _, rule := range slices.Sorted(maps.Keys(byRule)) {
		if byRule[rule].Segments != 0 {
			shifts = append(shifts, byRule[rule])
		}
	}
	return shifts
}

// isReadOnly reports whether the role can run none of the rules, for want of grants.
func isReadOnly(rules []*plan.Rule) bool {
	return len(rules) > 0 && !slices.ContainsFunc(rules, func(rule *plan.Rule) bool { return !slices.ContainsFunc(rule.Obstacles, plan.IsGrant) })
}

// assumeGrants returns the obstacles that it has set aside, by rule.
func assumeGrants(rules []*plan.Rule) map[string][]string {
	lacking := map[string][]string{}
	for _, rule := range rules {
		lacking[rule.Name] = rule.AssumeGrants()
	}
	return lacking
}
