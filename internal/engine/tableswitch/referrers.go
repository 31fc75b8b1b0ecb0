package tableswitch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/postgres"
)

// referrer is a foreign key from outside the unit. Its table stays, and gets a trigger that logs each new reference,
// so that the row which it refers to is brought over with its unit.
type referrer struct {
	plan.Referrer
	to     *member
	number int
}

func referrersOf(rule *plan.Rule, members []*member) (referrers []referrer) {
	found, _ := rule.Referrers()
	for i, r := range found {
		referrers = append(referrers, referrer{r, members[r.To.Slot], i})
	}
	return referrers
}

func (r referrer) log() string { return r.to.SQL(fmt.Sprint("log_", r.number)) }

func (r referrer) mirror() string { return fmt.Sprint("mirror_", r.number) }

func (r referrer) columns() []string {
	own, _ := r.Link.Columns()
	return own
}

// watch makes the log and the trigger. The caller must have locked writers out of the table.
func (r referrer) watch(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, createLog(r.log(), r.Table.Relation, r.columns())); err != nil {
		return err
	}
	body := fmt.Sprintf("IF num_nulls(%[2]s) = 0 AND (TG_OP = 'INSERT' OR NOT %[3]s) THEN INSERT INTO %[1]s VALUES (%[2]s); END IF;",
		r.log(), postgres.Idents("NEW", r.columns()), sameImage("NEW", "OLD", r.columns()))
	return r.to.createTriggers(ctx, tx, r.mirror(), body, r.Table.Relation, "INSERT OR UPDATE ON %s FOR EACH ROW")
}

// lacking takes up to limit keys from the log, and finds the rows that they refer to and the twin lacks.
func (r referrer) lacking(ctx context.Context, tx pgx.Tx, limit int) (taken int64, at []point.Point, err error) {
	err = tx.QueryRow(ctx, fmt.Sprintf(takeKeys+`, ARRAY(SELECT DISTINCT place FROM ebb_keys, LATERAL (SELECT ctid FROM %s AS ebb_row WHERE %s AND NOT %s OFFSET 0) AS found(place))`,
		r.log(), r.to.Table.SQL(), r.Link.On("ebb_keys", "ebb_row"), r.to.inTwin("ebb_row")), limit).Scan(&taken, &at)
	return taken, at, err
}

// missing counts the references to rows that are neither in the twin nor about to be brought over.
func (r referrer) missing(ctx context.Context, tx pgx.Tx) (n int64, err error) {
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FROM ONLY %s AS ebb_other WHERE num_nulls(%s) = 0 AND NOT EXISTS (SELECT FROM %s AS ebb_row WHERE %s)
			AND EXISTS (SELECT FROM ONLY %s AS ebb_row WHERE %[4]s AND NOT EXISTS (SELECT FROM %[6]s AS ebb_keys WHERE %s) OFFSET 0)`,
		r.Table.SQL(), postgres.Idents("ebb_other", r.columns()), r.to.SQL("twin"), r.Link.On("ebb_other", "ebb_row"),
		r.to.Table.SQL(), r.log(), r.Link.On("ebb_keys", "ebb_row"))).Scan(&n)
	return n, err
}
