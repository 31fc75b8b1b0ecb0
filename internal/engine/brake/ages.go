package brake

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// A reading within recentTerm of now vouches for a unit or an epoch even under a shorter period.
	recentTerm = 2 * day
	// Later readings are taken for ways to say "never".
	plausibleYears = 10
)

// checkAges holds a rule that reads its ages from numbers, and by that reading would leave no row, or goes against all the table's times.
// It does so until one run has seen a recent row, so that an empty table does not pass for a proof.
func (j *judgement) checkAges(ctx context.Context) error {
	q := j.q
	if !q.Ages.IsNumber() || j.Memory.AgesConfirmed || q.NoBrake || q.Origin != "" {
		return nil
	}
	// A wrong unit is off by decades, so any young row vouches for it. A wrong epoch may be off by less than the period.
	since := q.AsOf.Add(-recentTerm)
	if q.Age.Key == "" && q.Keep.PerRow == nil && q.Cutoff.Before(since) {
		since = q.Cutoff
	}
	plausible := cond.And(q.Ages.IsSet(), q.OlderThan(q.AsOf.AddDate(plausibleYears, 0, 0)))
	// A column means the same in all rows, but SQL may only make sense in those that the rule owns.
	rowsOf := func(scope plan.Scope) string {
		if q.Age.Column != nil {
			return scope.From + " WHERE " + plausible
		}
		return q.OwnedIn(scope) + " AND " + plausible
	}
	err := q.EveryPart(ctx, j.tx, 1, func(scope plan.Scope) error {
		if j.Memory.AgesConfirmed {
			return nil
		}
		return j.tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s AND %s)", rowsOf(scope), q.YoungAt(since)), postgres.Once).Scan(&j.Memory.AgesConfirmed)
	})
	if err != nil || j.Memory.AgesConfirmed {
		return err
	}
	return j.explainAges(ctx, rowsOf)
}

// explainAges sets the newest age beside the table's times, if any row is due.
func (j *judgement) explainAges(ctx context.Context, rowsOf func(plan.Scope) string) error {
	q := j.q
	found, err := j.count(ctx, j.exact)
	if err != nil || found.due == 0 {
		return err
	}
	columns := age.TimeColumns(q.Table())
	latest := []string{q.Ages.Epoch("max(" + q.Ages.SQL + ")")}
	for _, column := range columns {
		latest = append(latest, fmt.Sprintf("extract(epoch FROM max(%[1]s) FILTER (WHERE %[1]s < now() + interval '1 day'))", postgres.Ident(q.Table().Name, column)))
	}
	seconds := make([]float64, len(latest))
	err = q.EachPart(ctx, j.tx, 1, func(scope plan.Scope) error {
		var part []pgtype.Float8
		err := j.tx.QueryRow(ctx, fmt.Sprintf("SELECT ARRAY[%s]::float8[] FROM %s", strings.Join(latest, ", "), rowsOf(scope)), postgres.Once).Scan(&part)
		for i, value := range part {
			seconds[i] = max(seconds[i], value.Float64)
		}
		return err
	})
	date := func(i int) string { return time.Unix(int64(seconds[i]), 0).UTC().Format(time.DateOnly) }
	var contradictions []string
	for i, column := range columns {
		if seconds[i+1] > seconds[0]+recentTerm.Seconds() {
			contradictions = append(contradictions, fmt.Sprintf("column %s reaches %s", column, date(i+1)))
		}
	}
	empties := q.Keep.PerRow != nil || seconds[0] < float64(q.Cutoff.Unix())
	if !empties && (contradictions == nil || len(contradictions) < len(columns)) {
		j.Memory.AgesConfirmed = true
		return err
	}
	j.Units = max(j.Units, found.due)
	j.Why = fmt.Sprintf("%s of %s would go, and no row is recent: by %s the newest reads as %s", human.Counted(found.due, "unit"), q.Table(), q.Ages.Settings(), date(0))
	if contradictions != nil {
		j.Why += ", although " + strings.Join(contradictions, " and ")
	}
	return err
}
