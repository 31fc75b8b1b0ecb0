package plan

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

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

// age turns a row's age into conditions and into Points.
type age struct {
	sql     string
	sqlType string
	// fractional counts are numeric or floating-point.
	fractional bool
	nullable   bool
	// mayBeUnset means that values such as 0 and -infinity stand for no age.
	mayBeUnset bool
	unit       time.Duration
	zone       *time.Location
}

// Point is an age or a row's place on disk, as a whole number that keeps the order. An age counts
// microseconds, days or its own unit since 1970.
type Point int64

// The ends of the scale stand for PostgreSQL's infinities.
const (
	FirstPoint Point = math.MinInt64
	LastPoint  Point = math.MaxInt64
)

const day = 24 * time.Hour

func (b *binder) bindAge(ctx context.Context, rule *Rule) (age, error) {
	table, source := rule.Table(), rule.Age
	bound := age{nullable: true, unit: source.Unit}
	var typeOID uint32
	var at policy.Position
	if source.Column != nil {
		found, err := column(table, *source.Column)
		if err != nil {
			return bound, err
		}
		typeOID, at = found.BaseType, source.Column.At
		bound.sql, bound.nullable = postgres.Ident(table.Name, found.Name), !found.NotNull
		bound.mayBeUnset = !source.UnsetExpires
	} else {
		var err error
		if typeOID, err = b.typeOf(ctx, table, "age", *source.Expression); err != nil {
			return bound, err
		}
		bound.sql, at = "("+source.Expression.SQL+")", source.Expression.At
	}
	if err := bound.setType(typeOID, source, at); err != nil {
		return bound, err
	}
	if period := rule.Keep.PerRow; period != nil {
		periodType, err := b.typeOf(ctx, table, "keep", *period)
		if err != nil {
			return bound, err
		}
		if periodType != pgtype.IntervalOID {
			return bound, period.At.Errorf("keep's SQL must give an interval: write it like days * interval '1 day'")
		}
	}
	return bound, nil
}

func (a *age) setType(typeOID uint32, source policy.Age, at policy.Position) (err error) {
	switch typeOID {
	case pgtype.TimestamptzOID:
		a.sqlType = typeInstant
	case pgtype.TimestampOID:
		a.sqlType = typeLocal
	case pgtype.DateOID:
		a.sqlType = typeDate
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		a.sqlType = typeCount
	case pgtype.NumericOID, pgtype.Float8OID:
		a.sqlType, a.fractional = typeCount, true
	default:
		return at.Errorf("an age must be a timestamp, a date or a count since 1970: convert this one with age: {sql: …}")
	}
	counted, zoned := a.sqlType == typeCount, a.sqlType == typeLocal || a.sqlType == typeDate
	switch {
	case counted && source.Unit == 0:
		return at.Errorf("this age is a number: say what it counts since 1970 with age_unit: s, ms, us or ns")
	case !counted && source.Unit != 0:
		return at.Errorf("this age is a %s, not a number: remove age_unit", a.sqlType)
	case zoned && source.TimeZone == "":
		return at.Errorf("this age is a %s with no zone: say which one it was written in, such as time_zone: UTC", a.sqlType)
	case !zoned && source.TimeZone != "":
		return at.Errorf("this age is the same moment in every zone: remove time_zone")
	}
	a.zone, err = time.LoadLocation(source.TimeZone)
	return err
}

// limit is the lowest age that may lie at or after the cutoff. Every lower one is old.
func (a age) limit(cutoff time.Time) Point {
	switch a.sqlType {
	case typeCount:
		perSecond := int64(time.Second / a.unit)
		if cutoff.Unix() <= math.MinInt64/perSecond {
			return FirstPoint
		}
		return Point(cutoff.Unix()*perSecond + int64(cutoff.Nanosecond())/int64(a.unit))
	case typeLocal:
		return Point(earliestWallClock(cutoff, a.zone).UnixMicro())
	case typeDate:
		return Point(earliestWallClock(cutoff, a.zone).Truncate(day).Unix() / int64(day/time.Second))
	}
	return Point(cutoff.UnixMicro())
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

// literal writes a finite point as a constant of the age's type.
func (a age) literal(p Point) string {
	var moment time.Time
	layout := "2006-01-02 15:04:05.999999"
	switch a.sqlType {
	case typeCount:
		return fmt.Sprint(int64(p))
	case typeDate:
		moment, layout = dayOf(p), time.DateOnly
	case typeInstant:
		moment, layout = time.UnixMicro(int64(p)).UTC(), layout+"Z"
	default:
		moment = time.UnixMicro(int64(p)).UTC()
	}
	if moment.Year() < 1 {
		return a.sqlType + " '-infinity'"
	}
	return a.sqlType + " '" + moment.Format(layout) + "'"
}

// outlived is true for a row that is older than its own period, and NULL if it has none.
func (a age) outlived(asOf time.Time, period string) string {
	// A period that reaches back past the calendar's start would be an error for the whole rule.
	cutoff := fmt.Sprintf("(%s - (SELECT period FROM (SELECT (%s) OFFSET 0) AS ebb_keep(period) WHERE period < interval '4000 years'))", age{sqlType: typeInstant}.literal(Point(asOf.UnixMicro())), period)
	// PostgreSQL reads a repeated wall-clock time as the later moment, which keeps the row longer.
	zone := postgres.Literal(a.zone.String())
	switch a.sqlType {
	case typeCount:
		return fmt.Sprintf("%s < floor(extract(epoch FROM %s) * %d)", a.sql, cutoff, time.Second/a.unit)
	case typeLocal:
		return fmt.Sprintf("(%s AT TIME ZONE %s) < %s", a.sql, zone, cutoff)
	case typeDate:
		return fmt.Sprintf("((%s + interval '1 day') AT TIME ZONE %s) <= %s", a.sql, zone, cutoff)
	}
	return a.sql + " < " + cutoff
}

// scannable converts an old age into a value that a *Point can scan.
func (a age) scannable(value string) string {
	if a.fractional {
		return fmt.Sprintf("floor(greatest(%s, -9e18))::bigint", value)
	}
	return value + "::" + a.sqlType
}

// AgeSQL selects an old row's age for a *Point to scan.
func (r *Rule) AgeSQL() string { return r.age.scannable(r.age.sql) }

// Moment is the time that an age stands for, within the years that RFC 3339 can write.
func (r *Rule) Moment(p Point) time.Time {
	a := r.age
	earliest := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)
	if p <= a.limit(earliest) {
		return earliest
	}
	var t time.Time
	switch a.sqlType {
	case typeCount:
		perSecond := int64(time.Second / a.unit)
		return time.Unix(int64(p)/perSecond, int64(p)%perSecond*int64(a.unit)).UTC()
	case typeDate:
		t = dayOf(p)
	default:
		t = time.UnixMicro(int64(p)).UTC()
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), a.zone).UTC()
}

func dayOf(p Point) time.Time { return time.Unix(int64(p)*int64(day/time.Second), 0).UTC() }
