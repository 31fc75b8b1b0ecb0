// Package age reads a row's age: which values are old at a cutoff, and which stand for no age at all.
package age

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// The SQL types that an age is compared as.
const (
	typeInstant = "timestamptz"
	typeLocal   = "timestamp"
	typeDate    = "date"
	typeCount   = "bigint"
)

var timeTypes = map[uint32]string{pgtype.TimestamptzOID: typeInstant, pgtype.TimestampOID: typeLocal, pgtype.DateOID: typeDate}

// Age turns a row's age into SQL conditions, and into points: whole numbers that keep its order.
// A point counts microseconds, days or the age's own unit since 1970.
type Age struct {
	SQL string
	// Type is the SQL type that the age is compared as.
	Type string

	// fractional counts are numeric or floating-point.
	fractional bool
	nullable   bool
	// mayBeUnset means that values such as 0 and -infinity stand for no age.
	mayBeUnset bool
	unit       time.Duration
	zone       *time.Location
	// key is the kind of key that holds the age, if one does. A snowflake counts from epoch, above shift bits.
	key   policy.KeyKind
	epoch int64
	shift int
	// table and source name the age in messages.
	table, source string
}

const day = 24 * time.Hour

// OfColumn reads a column as a rule's age.
func OfColumn(table *catalog.Table, column *catalog.Column, source policy.Age) (Age, error) {
	a := Age{
		SQL: postgres.Ident(table.Name, column.Name), nullable: !column.NotNull, mayBeUnset: !source.UnsetExpires,
		table: table.Display, source: "column " + column.Name,
	}
	return a.ofType(column.BaseType, source, source.Column.At)
}

// OfExpression reads a rule's expression, which has this type, as its age.
func OfExpression(table *catalog.Table, typeOID uint32, source policy.Age) (Age, error) {
	a := Age{SQL: "(" + source.Expression.SQL + ")", nullable: true, mayBeUnset: !source.UnsetExpires, table: table.Display, source: "the age's SQL"}
	return a.ofType(typeOID, source, source.Expression.At)
}

// JustBefore is the age of a rule that names none: every row is old at that cutoff, and none is overdue.
func JustBefore(cutoff time.Time) Age {
	return Age{SQL: "(" + Instant(cutoff.Add(-time.Microsecond)) + ")", Type: typeInstant, zone: time.UTC}
}

func (a Age) ofType(typeOID uint32, source policy.Age, at policy.Position) (_ Age, err error) {
	if source.Key != "" {
		return a.ofKey(typeOID, source, at)
	}
	a.unit = source.Unit
	switch typeOID {
	case pgtype.TimestamptzOID, pgtype.TimestampOID, pgtype.DateOID:
		a.Type = timeTypes[typeOID]
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		a.Type = typeCount
	case pgtype.NumericOID, pgtype.Float8OID:
		a.Type, a.fractional = typeCount, true
	case pgtype.UUIDOID:
		return a, at.Errorf("this age is a UUID: if it is of version 7, write age_unit: uuidv7")
	default:
		return a, at.Errorf("an age must be a timestamp, a date or a count since 1970: convert this one with age: {sql: …}")
	}
	counted, zoned := a.Type == typeCount, a.Type == typeLocal || a.Type == typeDate
	switch {
	case counted && source.Unit == 0:
		return a, at.Errorf("this age is a number: say what it counts since 1970 with age_unit: s, ms, us or ns")
	case !counted && source.Unit != 0:
		return a, at.Errorf("this age is a %s, not a number: remove age_unit", a.Type)
	case zoned && source.TimeZone == "":
		return a, at.Errorf("this age is a %s with no zone: say which one it was written in, such as time_zone: UTC", a.Type)
	case !zoned && source.TimeZone != "":
		return a, at.Errorf("this age is the same moment in every zone: remove time_zone")
	}
	a.zone, err = time.LoadLocation(source.TimeZone)
	return a, err
}

// Limit is the lowest age that may lie at or after the cutoff. Every lower one is old.
func (a Age) Limit(cutoff time.Time) int64 {
	if a.key != "" {
		return a.keyLimit(cutoff)
	}
	switch a.Type {
	case typeCount:
		perSecond := int64(time.Second / a.unit)
		if cutoff.Unix() <= math.MinInt64/perSecond {
			return math.MinInt64
		}
		return cutoff.Unix()*perSecond + int64(cutoff.Nanosecond())/int64(a.unit)
	case typeLocal:
		return earliestWallClock(cutoff, a.zone).UnixMicro()
	case typeDate:
		return earliestWallClock(cutoff, a.zone).Truncate(day).Unix() / int64(day/time.Second)
	}
	return cutoff.UnixMicro()
}

// earliestWallClock is the lowest reading that the zone's clocks show at or after a moment.
// When clocks are about to go back, that is less than they show at the moment itself.
func earliestWallClock(moment time.Time, zone *time.Location) time.Time {
	wallClock := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	earliest := wallClock(moment)
	if _, change := moment.In(zone).ZoneBounds(); !change.IsZero() && wallClock(change).Before(earliest) {
		return wallClock(change)
	}
	return earliest
}

// Literal writes a finite point as a constant of the age's type.
func (a Age) Literal(p int64) string {
	var moment time.Time
	layout := "2006-01-02 15:04:05.999999"
	switch a.Type {
	case typeCount:
		return fmt.Sprint(p)
	case typeUUID:
		return "uuid '" + UUID(p).String() + "'"
	case typeDate:
		moment, layout = Day(p), time.DateOnly
	case typeInstant:
		moment, layout = time.UnixMicro(p).UTC(), layout+"Z"
	default:
		moment = time.UnixMicro(p).UTC()
	}
	if moment.Year() < 1 {
		return a.Type + " '-infinity'"
	}
	return a.Type + " '" + moment.Format(layout) + "'"
}

// Instant writes a moment as a constant.
func Instant(moment time.Time) string { return Age{Type: typeInstant}.Literal(moment.UnixMicro()) }

// Outlived is true for a row that is older than its own period, and NULL if it has none.
func (a Age) Outlived(asOf time.Time, period string) string {
	// A period that reaches back past the calendar's start would be an error for the whole rule.
	cutoff := fmt.Sprintf("(%s - (SELECT period FROM (SELECT (%s) OFFSET 0) AS ebb_keep(period) WHERE period < interval '4000 years'))", Instant(asOf), period)
	// PostgreSQL reads a repeated wall-clock time as the later moment, which keeps the row longer.
	zone := postgres.Literal(a.zone.String())
	if a.key != "" {
		return fmt.Sprintf("%s < floor(extract(epoch FROM %s) * 1000)", a.keyMilli(a.SQL), cutoff)
	}
	switch a.Type {
	case typeCount:
		return fmt.Sprintf("%s < floor(extract(epoch FROM %s) * %d)", a.SQL, cutoff, time.Second/a.unit)
	case typeLocal:
		return fmt.Sprintf("(%s AT TIME ZONE %s) < %s", a.SQL, zone, cutoff)
	case typeDate:
		return fmt.Sprintf("((%s + interval '1 day') AT TIME ZONE %s) <= %s", a.SQL, zone, cutoff)
	}
	return a.SQL + " < " + cutoff
}

// Scannable converts an old age into a value that scans as a point.
func (a Age) Scannable(value string) string {
	if a.fractional {
		return fmt.Sprintf("floor(greatest(%s, -9e18))::bigint", value)
	}
	if a.Type == typeUUID {
		return a.keyMilli(value)
	}
	return value + "::" + a.Type
}

// Span aggregates the lowest and the highest of some ages, as values that scan as points.
func (a Age) Span(value string) string {
	if a.Type == typeUUID { // which has no min before PostgreSQL 18
		return fmt.Sprintf("min(%[1]s), max(%[1]s)", a.Scannable(value))
	}
	return a.Scannable("min("+value+")") + ", " + a.Scannable("max("+value+")")
}

// Moment is the time that an age stands for, within the years that RFC 3339 can write.
func (a Age) Moment(p int64) time.Time {
	if a.key != "" {
		return a.keyMoment(p)
	}
	earliest := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)
	if p <= a.Limit(earliest) {
		return earliest
	}
	var t time.Time
	switch a.Type {
	case typeCount:
		perSecond := int64(time.Second / a.unit)
		return time.Unix(p/perSecond, p%perSecond*int64(a.unit)).UTC()
	case typeDate:
		t = Day(p)
	default:
		t = time.UnixMicro(p).UTC()
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), a.zone).UTC()
}

// Day is the date that a point stands for.
func Day(p int64) time.Time { return time.Unix(p*int64(day/time.Second), 0).UTC() }

// Epoch converts an age into seconds since 1970. A date counts from its end.
func (a Age) Epoch(value string) string {
	if a.key != "" {
		return a.keyMilli(value) + "::float8 / 1000"
	}
	switch a.Type {
	case typeCount:
		return fmt.Sprintf("%s::float8 / %d", value, time.Second/a.unit)
	case typeDate:
		value += " + interval '1 day'"
		fallthrough
	case typeLocal:
		value = fmt.Sprintf("(%s) AT TIME ZONE %s", value, postgres.Literal(a.zone.String()))
	}
	return "extract(epoch FROM " + value + ")"
}

// EarliestEpoch aggregates the Epoch of the lowest age.
func (a Age) EarliestEpoch() string {
	if a.Type == typeUUID {
		return "min(" + a.Epoch(a.SQL) + ")"
	}
	return a.Epoch("min(" + a.SQL + ")")
}

// Compare has the server compare each bound with the first age that is not old.
func (a Age) Compare(ctx context.Context, db postgres.Querier, bounds []string, operator string, cutoff time.Time) (holds []bool, err error) {
	sqlType := a.Type
	if sqlType == typeCount {
		sqlType = "numeric"
	}
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT ARRAY(SELECT bound::%s %s %s FROM unnest($1::text[]) AS bound)", sqlType, operator, a.Literal(a.Limit(cutoff))), bounds).Scan(&holds)
	return holds, err
}

// lastZone is where each reading of the clock comes last.
var lastZone = time.FixedZone("UTC-12", -12*60*60)

// OfPartitionKey reads a partition key that is not the rule's age as a time, if it is one. The policy
// gives the zone of the age alone, so a key without a zone must have expired in all of them.
func OfPartitionKey(key *catalog.Column) (Age, bool) {
	sqlType, isTime := timeTypes[key.BaseType]
	return Age{Type: sqlType, zone: lastZone}, isTime
}

// TimeColumns names a table's columns that hold times or dates.
func TimeColumns(table *catalog.Table) (names []string) {
	for _, column := range table.Columns {
		if timeTypes[column.BaseType] != "" {
			names = append(names, column.Name)
		}
	}
	return names
}

// IsNumber reports whether the age is a time only by the policy's word: a count of units, or a snowflake.
func (a Age) IsNumber() bool { return a.Type == typeCount }

// Settings names the keys of the policy by which a number is read.
func (a Age) Settings() string {
	if a.key == policy.Snowflake {
		return "age_epoch and age_shift"
	}
	return "age_unit"
}
