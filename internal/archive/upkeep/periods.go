package upkeep

import (
	"context"
	"maps"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// This file finds the longest of the periods that could apply to a segment. A nil period is forever.

// notePeriods has the ledger remember today's periods, so that neither a slip nor a rule's new name shortens them.
func (e *expiring) notePeriods(ctx context.Context, sealed []ledger.Sealed) (err error) {
	if e.outdated {
		return nil
	}
	today := map[string]string{}
	for _, s := range sealed {
		if rule := e.policy.Rule(s.Rule); e.inPolicy(s.Rule) && (e.Keep == nil || e.isNamed(s.Rule)) && e.policy.Archive.GivesPeriod(rule) {
			today[s.Rule] = e.policy.Archive.KeepText(rule)
		}
	}
	switch {
	case e.DryRun || len(today) == 0:
	case e.Keep == nil:
		err = e.book.Inventory.GivePeriods(ctx, today)
	case e.Confirm:
		err = e.book.Inventory.ConfirmPeriod(ctx, slices.Sorted(maps.Keys(today)), e.Keep.String())
	}
	if err == nil {
		e.given, err = e.book.Inventory.GivenPeriods(ctx)
	}
	return err
}

// longestPeriod returns keep, or a longer period that the segment has had or may be meant to have.
func (e *expiring) longestPeriod(ctx context.Context, m *format.Manifest, keep *policy.Period) (*policy.Period, error) {
	if e.Keep != nil {
		return keep, nil
	}
	written := m.Keep
	for _, given := range e.given[m.Rule] {
		if !m.ReadAt.After(given.GivenAt) {
			keep = e.longer(keep, parseKeep(given.Keep))
		}
		if given.ConfirmedAt != nil && !m.ReadAt.After(*given.ConfirmedAt) {
			written = ""
		}
	}
	// A segment from before its rule had any period goes by the first one that it is given.
	if written != "" && (parseKeep(written) != nil || !e.inPolicy(m.Rule)) {
		keep = e.longer(keep, parseKeep(written))
	}
	if e.inPolicy(m.Rule) {
		return keep, nil
	}
	// The segment's rule may be one of today's under another name, and so may its table.
	root := m.Tables[0]
	keep = e.longer(keep, e.policy.Archive.Keep)
	var stillThere bool
	err := e.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2)`, root.Schema, root.Name).Scan(&stillThere)
	for _, rule := range e.policy.ArchiveRules() {
		if rule.Table.Name == root.Name || !stillThere {
			keep = e.longer(keep, e.policy.Archive.KeepOf(&rule))
		}
	}
	return keep, err
}

func (e *expiring) longer(a, b *policy.Period) *policy.Period {
	if a == nil || b != nil && !b.Before(e.AsOf).Before(a.Before(e.AsOf)) {
		return a
	}
	return b
}

// parseKeep takes all that is no period for forever.
func parseKeep(text string) *policy.Period {
	if period, err := policy.ParsePeriod(text); err == nil && !period.IsZero() {
		return &period
	}
	return nil
}
