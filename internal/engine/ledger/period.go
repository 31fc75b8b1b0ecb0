package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// GivenPeriod is a period that a policy has given a rule's segments.
type GivenPeriod struct {
	Rule, Keep string
	// GivenAt is the last time. The period does not apply to a segment that was read later.
	GivenAt time.Time
	// ConfirmedAt, if it is set, is when the period took the place of those in the manifests.
	ConfirmedAt *time.Time
}

// GivenPeriods lists the periods by rule.
func (l Inventory) GivenPeriods(ctx context.Context) (map[string][]GivenPeriod, error) {
	rows, _ := l.pool.Query(ctx, `SELECT rule, keep, given_at, confirmed_at FROM ebb.period`)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[GivenPeriod])
	byRule := map[string][]GivenPeriod{}
	for _, period := range all {
		byRule[period.Rule] = append(byRule[period.Rule], period)
	}
	return byRule, err
}

// GivePeriods notes the period that each of some rules has now.
func (l Inventory) GivePeriods(ctx context.Context, keepOf map[string]string) error {
	_, err := l.exec(ctx, `
		INSERT INTO ebb.period (rule, keep) SELECT key, value FROM jsonb_each_text($1::jsonb) ORDER BY key
		ON CONFLICT (rule, keep) DO UPDATE SET given_at = now()`, keepOf)
	return err
}

// ConfirmPeriod makes a period the only one that some rules' segments have had.
func (l Inventory) ConfirmPeriod(ctx context.Context, rules []string, keep string) error {
	_, err := l.exec(ctx, `
		WITH others AS (DELETE FROM ebb.period WHERE rule = ANY($1) AND keep <> $2)
		INSERT INTO ebb.period (rule, keep, confirmed_at) SELECT unnest($1::text[]), $2, now()
		ON CONFLICT (rule, keep) DO UPDATE SET given_at = now(), confirmed_at = now()`, rules, keep)
	return err
}
