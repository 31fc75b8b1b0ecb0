package age

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// This file reads ages that are inside keys. A UUID's point is its millisecond, and a snowflake's is the key itself.

const typeUUID = "uuid"

// maxUUIDMilli is the most that a UUID's 48 bits of time can hold.
const maxUUIDMilli = 1<<48 - 1

func (a Age) ofKey(typeOID uint32, source policy.Age, at policy.Position) (Age, error) {
	a.key, a.epoch, a.shift, a.zone = source.Key, source.Epoch, source.Shift, time.UTC
	switch {
	case a.key == policy.UUIDv7 && typeOID == pgtype.UUIDOID:
		a.Type = typeUUID
	case a.key == policy.UUIDv7:
		return a, at.Errorf("age_unit: uuidv7 needs a uuid: convert this age with age: {sql: COLUMN::uuid}, or remove age_unit")
	case typeOID == pgtype.Int8OID || typeOID == pgtype.NumericOID:
		a.Type, a.fractional = typeCount, typeOID == pgtype.NumericOID
	default:
		return a, at.Errorf("age_unit: snowflake needs a bigint: convert this age with age: {sql: COLUMN::bigint}, or remove age_unit")
	}
	return a, nil
}

// UUID is the lowest one that was made in a millisecond. Past the end of the scale, it is the highest of all.
func UUID(milli int64) pgtype.UUID {
	id := pgtype.UUID{Valid: true}
	for i := range id.Bytes {
		switch {
		case milli > maxUUIDMilli:
			id.Bytes[i] = 0xff
		case milli > 0 && i < 6:
			id.Bytes[i] = byte(milli >> (40 - 8*i))
		}
	}
	return id
}

func (a Age) keyLimit(cutoff time.Time) int64 {
	return min(max(0, cutoff.UnixMilli()-a.epoch), math.MaxInt64>>a.shift) << a.shift
}

func (a Age) keyMoment(p int64) time.Time { return time.UnixMilli(a.epoch + max(0, p)>>a.shift).UTC() }

// keyMilli is the SQL for a key's millisecond since 1970.
func (a Age) keyMilli(value string) string {
	if a.key == policy.UUIDv7 {
		return fmt.Sprintf("('x' || replace(left(%s::text, 13), '-', ''))::bit(48)::bigint", value)
	}
	return fmt.Sprintf("(div(%s, %d) + %d)", value, int64(1)<<a.shift, a.epoch)
}

// keyIsSet takes a snowflake of the epoch's first day for what a sequence gave out before snowflakes came in.
func (a Age) keyIsSet() string {
	var isSet string
	if a.mayBeUnset {
		first := max(a.epoch+day.Milliseconds(), time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
		isSet = a.SQL + " >= " + a.Literal(a.keyLimit(time.UnixMilli(first)))
	}
	if a.key != policy.UUIDv7 {
		return isSet
	}
	if isSet != "" {
		isSet += " AND "
	}
	return fmt.Sprintf("(%sget_byte(uuid_send(%[2]s), 6) >> 4 = 7 AND get_byte(uuid_send(%[2]s), 8) >> 6 = 2)", isSet, a.SQL)
}

func (a Age) explainUnsetKey() Finding {
	if a.key == policy.UUIDv7 {
		return Finding{
			Cause:  fmt.Sprintf("rows of %s stay because their UUID is not of version 7, and so has no age", a.table),
			Remedy: "give them a rule with another age, ahead of this one",
		}
	}
	return Finding{
		Cause:  fmt.Sprintf("rows stay because %s of %s holds numbers that are too small to be snowflakes", a.source, a.table),
		Remedy: "if they are older than all snowflakes, write unset_ages: expire",
	}
}

// examineKeys looks for a wrong epoch, which shifts all ages alike, and so shows in the newest.
func (a Age) examineKeys(ctx context.Context, db postgres.Querier, rows string) (findings []Finding, err error) {
	unset := "false"
	if set := a.IsSet(); set != "" {
		unset = "NOT " + set
	}
	var newest *int64
	var anyUnset bool
	var now time.Time
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT (max(%s) FILTER (WHERE NOT (%[2]s)))::bigint, coalesce(bool_or(%[2]s), false), now() FROM %s",
		a.keyMilli(a.SQL), unset, rows)).Scan(&newest, &anyUnset, &now)
	if anyUnset {
		findings = append(findings, a.explainUnsetKey())
	}
	if newest == nil || a.key != policy.Snowflake {
		return findings, err
	}
	if made := time.UnixMilli(*newest).UTC(); made.After(now.Add(day)) || made.Before(now.AddDate(-1, 0, 0)) {
		findings = append(findings, Finding{
			Stops:  made.After(now),
			Cause:  fmt.Sprintf("by its age_epoch the newest rows of %s were made on %s", a.table, made.Format(time.DateOnly)),
			Remedy: "if that is wrong, take age_epoch and age_shift from the code that makes the keys",
		})
	}
	return findings, err
}
