package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/policy"
)

func countPreview(ctx context.Context, tx pgx.Tx, r *plan.Rule, exact bool, preview *Preview) error {
	now, err := r.UnderPresentHolds(ctx, tx)
	if err != nil {
		return err
	}
	ahead := newForecast(now.Holds())
	q := ahead.query(r)
	preview.Warnings = append(q.Notes(), warnings(r)...)
	routes, err := now.Router().Routes(ctx, tx)
	if err != nil {
		return err
	}
	if err := previewRoutes(ctx, tx, now, routes, preview); err != nil {
		return err
	}
	blocks, err := plan.TableBlocks(ctx, tx, r.Table())
	if err != nil {
		return err
	}
	share := 1.0
	if !exact && blocks > ExactBlocks {
		share, preview.Estimated = previewBlocks/float64(blocks), true
	}
	uncounted := ahead.uncounted(r, r.Root)
	err = r.EachPart(ctx, tx, share, func(scope plan.Scope) error {
		scope.Where = uncounted
		return previewCounts(ctx, tx, q, scope, ahead, preview)
	})
	if err != nil {
		return err
	}
	ahead.explainBound(q, preview)
	err = q.Try(ctx, tx, share)
	if refusal, ok := errors.AsType[*policy.Error](err); ok {
		preview.Obstacles = append(preview.Obstacles, refusal.Error())
	} else if err != nil {
		return err
	}
	if why, err := r.AgeChecks().MisreadAges(ctx, tx); err != nil {
		return err
	} else if why != "" {
		preview.Obstacles = append(preview.Obstacles, why)
	}
	preview.scale(1 / share)
	if due := preview.Tables[0].Due; r.MaxRows != nil && due > *r.MaxRows {
		preview.Obstacles = append(preview.Obstacles, r.MaxRowsError().Error())
		r.TooManyDue = true
	}
	return previewBrake(ctx, tx, now, routes, preview)
}

// previewBrake judges the tables as they are, since a run's brake allows for what earlier rules free.
func previewBrake(ctx context.Context, tx pgx.Tx, q *plan.Query, routes []plan.Route, preview *Preview) error {
	if len(preview.Obstacles) > 0 {
		return nil
	}
	verdict, err := brake.Judge(ctx, tx, q, routes, !preview.Estimated)
	if verdict.Holds() {
		preview.Brake, q.TooManyDue = verdict.Advice(q.Name), true
	} else if verdict.Approval != nil {
		preview.Warnings = append(preview.Warnings, verdict.Approval.By+" has approved the next run: "+verdict.Why)
	}
	return err
}

func previewRoutes(ctx context.Context, tx pgx.Tx, q *plan.Query, routes []plan.Route, preview *Preview) error {
	if len(routes) == 0 {
		return nil
	}
	if err := q.ChooseDrops(ctx, tx, routes); err != nil {
		return err
	}
	preview.Technique = plan.Techniques(routes)
	for _, route := range routes {
		preview.Routes = append(preview.Routes, RouteChoice{route.Leaf.Display, string(route.Technique), route.Why})
	}
	scope := q.InSlice(routes[0].Slice)
	if q.CascadesByKeys() {
		preview.SQL = q.DeleteRoots(scope).SQL + ";"
		return nil
	}
	if q.LocksFirst() {
		preview.SQL = q.Lock(scope).SQL + ";\n"
	}
	if q.LocksFirst() || q.Copies() {
		scope = q.ToDelete([]plan.RowID{{Leaf: routes[0].Leaf.OID}})
	}
	preview.SQL += q.Statement(scope).SQL + ";"
	return nil
}

// previewCounts adds one part of the table to a preview.
func previewCounts(ctx context.Context, tx pgx.Tx, q *plan.Query, scope plan.Scope, ahead *forecast, preview *Preview) error {
	if len(q.Guards()) > 0 {
		kept, _, err := q.CountKept(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Kept.Add(kept)
	}
	ageless, err := q.AgeChecks().CountAgelessIn(ctx, tx, scope)
	if err != nil {
		return err
	}
	preview.Kept.NoAge += ageless.Rows
	if ageless.Note != "" && !slices.Contains(preview.Warnings, ageless.Note) {
		preview.Warnings = append(preview.Warnings, ageless.Note)
	}
	if q.Where != nil && q.HasAge() && !q.Redacts() {
		unowned, err := q.CountUnowned(ctx, tx, scope)
		if err != nil {
			return err
		}
		preview.Unowned += unowned
	}
	for _, ref := range q.Referenced {
		units, err := plan.Count(ctx, tx, scope, cond.And(q.Candidates(scope, q.OwnGuards()...), ref.SQL))
		if err != nil {
			return err
		}
		preview.addReferrer(referrerOf(ref.Keeper, units))
	}
	tied, err := q.AllBlocked(ctx, tx, scope)
	if err != nil {
		return err
	}
	preview.Kept.Referenced += int64(len(tied))
	preview.addReferrer(Referrer{Table: tiedTables(q.Rule), Units: int64(len(tied))})
	return previewDue(ctx, tx, q, scope, tied, ahead, preview)
}

func previewDue(ctx context.Context, tx pgx.Tx, q *plan.Query, scope plan.Scope, tied []plan.RowID, ahead *forecast, preview *Preview) error {
	where, args := q.DueBut(scope, tied)
	var units int64
	var oldest, newest point.Point
	err := tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), %s FROM %s WHERE %s", q.Ages.Span(q.Ages.SQL), scope.From, where), args...).
		Scan(&units, &oldest, &newest)
	if err != nil || units == 0 {
		return err
	}
	if q.HasAge() && (preview.OldestDue.IsZero() || q.Moment(oldest).Before(preview.OldestDue)) {
		preview.OldestDue = q.Moment(oldest)
	}
	if q.HasAge() && q.Moment(newest).After(preview.NewestDue) {
		preview.NewestDue = q.Moment(newest)
	}
	if len(q.Touched()) == 1 {
		preview.Tables[0].Due += units
		return nil
	}
	rows, unlinked, err := q.CountRows(ctx, tx, scope, tied, preview.Estimated, func(node *plan.Node) string { return ahead.uncounted(q.Rule, node) })
	for slot, n := range rows {
		preview.Tables[slot].Due += n
	}
	preview.Unlinked += unlinked
	return err
}

func tiedTables(r *plan.Rule) string {
	var names []string
	for _, keeper := range r.Keepers() {
		if keeper.Ties {
			names = append(names, keeper.From.Display)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func referrerOf(keeper plan.Keeper, units int64) Referrer {
	if keeper.Key == "" {
		keeper.Columns = nil
	}
	return Referrer{Table: keeper.From.Display, Key: keeper.Key, Columns: keeper.Columns, Units: units}
}
