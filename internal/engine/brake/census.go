package brake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// census counts a rule's due units by the reason.
type census struct {
	due int64
	// late units were old at the last run, which left them or never saw them. early ones would not yet be old under its period.
	late, early int64
	// accounted is how many late units can be explained.
	accounted int64
	// held counts the old units that holds keep, and heldSurprising those of them that are late or early.
	held, heldSurprising int64
	estimated            bool
}

func (c census) surprising() int64 { return max(0, c.late-c.accounted) + c.early }

func (j *judgement) count(ctx context.Context, exact bool) (census, error) {
	q, share := j.q, 1.0
	if !exact {
		blocks, err := plan.TableBlocks(ctx, j.tx, q.Table())
		if err != nil {
			return census{}, err
		}
		share = plan.SampleShare(blocks)
	}
	late, early := j.reasons()
	all := census{estimated: share < 1}
	err := q.EachPart(ctx, j.tx, share, func(scope plan.Scope) (err error) {
		var tied []plan.RowID
		if exact {
			if tied, err = q.AllBlocked(ctx, j.tx, scope); err != nil {
				return err
			}
		}
		var part census
		where, args := q.DueBut(scope, tied)
		err = j.tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %s) FROM %s WHERE %s",
			late, early, scope.From, where), args...).Scan(&part.due, &part.late, &part.early)
		if err != nil {
			return err
		}
		if part.held, err = q.CountHeld(ctx, j.tx, scope); part.held > 0 && j.Against != nil {
			scope.Where = fmt.Sprintf("(%s OR %s)", late, early)
			part.heldSurprising, err = q.CountHeld(ctx, j.tx, scope)
		}
		all.heldSurprising += part.heldSurprising
		all.due, all.late, all.early, all.held = all.due+part.due, all.late+part.late, all.early+part.early, all.held+part.held
		return err
	})
	for _, n := range []*int64{&all.due, &all.late, &all.early, &all.held, &all.heldSurprising} {
		*n = int64(float64(*n) / share)
	}
	// Under other conditions, the rows that have just grown old may be other ones too. As many as last time are no surprise.
	if j.picksOthers() {
		var before float64
		if last := j.Against.Memory; !last.First {
			before = float64(last.Due) * max(1, float64(q.AsOf.Sub(last.AsOf))/float64(day))
		}
		all.early += max(0, all.due-all.late-all.early-usualTimes*int64(before))
	}
	return all, err
}

// reasons writes the conditions for a late and for an early unit.
func (j *judgement) reasons() (late, early string) {
	switch {
	case j.Against == nil:
		return "false", "false"
	case j.forerunners != nil:
		return "false", j.q.MatchedBy(j.forerunners)
	}
	last := j.Against.Memory
	late, early = oldAt(j.q.Rule, last.AsOf, last.Cutoff), "false"
	if j.shortened() && j.q.HasAge() {
		early = cond.And(j.q.YoungAt(j.formerCutoff()), cond.Not(late))
	}
	return late, early
}

// formerCutoff is about where the cutoff would be now under the remembered period.
func (j *judgement) formerCutoff() time.Time {
	last := j.Against.Memory
	return last.Cutoff.Add(j.q.AsOf.Sub(last.AsOf))
}

// calendarSlack is how far months of unequal length can move a cutoff against the clock.
const calendarSlack = 4 * 24 * time.Hour

// shortened reports whether the rule's period is shorter than the remembered one.
func (j *judgement) shortened() bool {
	gained := j.q.Cutoff.Sub(j.formerCutoff())
	if last := j.Against.Memory.Definition; last != nil {
		return last[partKeep] != j.definition[partKeep] && gained > 0
	}
	return gained > calendarSlack || gained > 2*time.Hour && j.q.Keep.Period.Months == 0
}

// picksOthers reports whether the rule chooses its rows in another way than the remembered one did.
func (j *judgement) picksOthers() bool {
	return j.Against != nil && slices.ContainsFunc([]string{partAge, "where", "unless"}, func(part string) bool {
		was, known := j.Against.Memory.Definition[part]
		return known && was != j.definition[part]
	})
}

// oldAt is true for a candidate that was already old for a run with this moment and cutoff.
func oldAt(r *plan.Rule, asOf, cutoff time.Time) string {
	switch {
	case !r.HasAge():
		return "true"
	case r.Keep.PerRow != nil:
		return cond.And(r.OlderThan(cutoff), r.Ages.Outlived(asOf, r.Keep.PerRow.SQL))
	}
	return r.OlderThan(cutoff)
}

// rowsBeside estimates, from the server's statistics, the rows in the leaves that no route crosses.
func rowsBeside(ctx context.Context, db postgres.Querier, r *plan.Rule, routes []plan.Route) (rows int64, err error) {
	leaves := map[uint32]bool{}
	for _, leaf := range r.Table().Leaves() {
		leaves[leaf.OID] = true
	}
	for _, route := range routes {
		delete(leaves, route.Leaf.OID)
	}
	if len(leaves) == 0 {
		return 0, nil
	}
	err = db.QueryRow(ctx, `SELECT coalesce(sum(greatest(reltuples, pg_stat_get_live_tuples(oid))), 0)::bigint FROM pg_class WHERE oid = ANY($1)`,
		slices.Collect(maps.Keys(leaves))).Scan(&rows)
	return rows, err
}
