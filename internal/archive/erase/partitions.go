package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// findPartitions finds the other partitions of a table of which an entry or a link reaches only some.
func (g *gapFinder) findPartitions(ctx context.Context) error {
	for _, at := range g.places {
		whole, others, err := g.catalog.OtherPartitions(ctx, at.table)
		if err != nil {
			return err
		}
		for _, leaf := range others {
			if at.Erase != policy.EraseRetain && at.Schemas == nil {
				g.add(Gap{Table: leaf.Relation, like: []*place{at}, Why: whyUnreached(whole), Remedy: fmt.Sprintf("list %s in place of its partitions", whole)})
			}
		}
	}
	// Those with entries of their own are accounted for, but a link by another key may miss some of the people's rows.
	entries := &gapFinder{subject: g.subject}
	for _, at := range g.places {
		entries.listed = append(entries.listed, at.table)
	}
	for _, l := range g.links {
		whole, others, err := g.catalog.OtherPartitions(ctx, l.table)
		if err != nil {
			return err
		}
		for _, leaf := range others {
			reaches := func(other *link) bool {
				return other.table.Contains(leaf.OID) && other.keyName() == l.keyName() && slices.Equal(other.columns, l.columns)
			}
			if l.unlinks != nil || slices.ContainsFunc(g.links, reaches) || entries.accountsFor(leaf.Relation) {
				continue
			}
			i := slices.IndexFunc(g.found, func(known Gap) bool { return known.Table.OID == leaf.OID })
			if i < 0 {
				i, g.found = len(g.found), append(g.found, Gap{Table: leaf.Relation, Why: whyUnreached(whole),
					Remedy: fmt.Sprintf("list %s as a child of %s, with a join, or give the partition the others' foreign keys before an erasure", whole, l.parent)})
			} else if g.found[i].like == nil && g.found[i].under == nil {
				continue // any row there counts already
			}
			if !slices.ContainsFunc(g.found[i].under, l.joinsLike) {
				g.found[i].under = append(g.found[i].under, l)
			}
		}
	}
	return nil
}

func whyUnreached(whole *catalog.Table) string {
	return fmt.Sprintf("is a partition of %s that the subject does not reach, though it reaches others", whole)
}
