package erase

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/upkeep"
)

// heldAmong returns those of a table's rows that a hold keeps, and waits for it.
func (v *verdict) heldAmong(holds []upkeep.Held, slot int, rows format.RowSet) (kept format.RowSet) {
	for _, held := range holds {
		both := rows.Within(held.Rows[slot])
		switch kept = kept.With(both); {
		case both.Count() == 0:
		case held.Doubt != "":
			v.wait("hold %s may keep archived rows of %s, on which it cannot be evaluated: %s", held.Hold, v.names[slot], held.Doubt)
		default:
			v.wait("hold %s keeps archived rows of %s", held.Hold, v.names[slot])
		}
	}
	return kept
}

// dropBlockedUnits keeps only the units that can go whole and leave no row without its parent.
func (v *verdict) dropBlockedUnits(ctx context.Context, holds []upkeep.Held) error {
	for first := true; ; first = false {
		var dropped int64
		for _, unit := range v.units {
			blocked, err := v.blocked(ctx, unit, holds)
			if err != nil {
				return err
			}
			unit.rows, dropped = unit.rows.Without(blocked), dropped+blocked.Count()
		}
		if first { // later, the people's own rows are among the parents that stay
			v.waitForShared()
		}
		if dropped == 0 {
			return nil
		}
		if err := v.collectUnits(ctx); err != nil {
			return err
		}
	}
}

// blocked returns the rows of a branch that must stay, for their own sake or for that of a row below.
func (v *verdict) blocked(ctx context.Context, b *branch, holds []upkeep.Held) (format.RowSet, error) {
	retained := b.rows.Within(v.retained[b.slot])
	if retained.Count() > 0 {
		v.wait("archived rows of %s are both retained and children of rows to delete: say one of the two in the subject", v.names[b.slot])
	}
	shared, err := v.sharedAmong(ctx, b)
	if err != nil {
		return nil, err
	}
	blocked := retained.With(shared).With(v.heldAmong(holds, b.slot, b.rows))
	for _, needed := range v.needed {
		if rows := b.rows.Within(needed.rows); needed.slot == b.slot && rows.Count() > 0 {
			v.wait("%s", needed.by.whyNeeded())
			blocked = blocked.With(rows)
		}
	}
	for _, join := range v.segment.Joins {
		if v.segment.SlotOf(join.Parent) != b.slot {
			continue
		}
		staying, err := v.stayingChildren(ctx, b, join, holds)
		if err != nil {
			return nil, err
		}
		parents, err := v.contents.ParentsOf(ctx, join, staying)
		if err != nil {
			return nil, err
		}
		blocked = blocked.With(parents.Within(b.rows))
	}
	return blocked, nil
}

func (v *verdict) stayingChildren(ctx context.Context, b *branch, join format.Join, holds []upkeep.Held) (format.RowSet, error) {
	i := slices.IndexFunc(b.below, func(child *branch) bool {
		return child.slot == join.Table && slices.Equal(child.join.Columns, join.Columns) && slices.Equal(child.join.ParentColumns, join.ParentColumns)
	})
	if i < 0 {
		children, err := v.contents.ChildrenOf(ctx, join, b.rows)
		return v.unlisted(b, join, children), err
	}
	if b.below[i].blocked == nil {
		found, err := v.blocked(ctx, b.below[i], holds)
		if err != nil {
			return nil, err
		}
		b.below[i].blocked = &found
	}
	blocked := b.below[i].blocked.With(v.unlisted(b, join, b.below[i].filteredOut))
	key := b.archived.Key
	if len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(join.ParentColumns, name) }) {
		return blocked, nil
	}
	parents, err := v.contents.ParentsOf(ctx, join, b.below[i].rows)
	if err != nil {
		return nil, err
	}
	shared, err := v.contents.ChildrenOf(ctx, join, parents.Without(v.going[b.slot]))
	if shared.Count() > 0 {
		v.wait("archived rows of %s also belong to rows of %s that stay, so their segment must expire", v.names[join.Table], v.names[b.slot])
	}
	return blocked.With(shared), err
}

// unlisted returns those of some children that would be left without their parent, and waits for them.
func (v *verdict) unlisted(b *branch, join format.Join, children format.RowSet) format.RowSet {
	if children = children.Without(v.going[join.Table]); children.Count() > 0 {
		v.wait("archived rows of %s hang on rows of %s, and do not go with them: list them among the children", v.names[join.Table], v.names[b.slot])
	}
	return children
}
