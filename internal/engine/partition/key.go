// Package partition makes the partitions of a table that is partitioned by a range of one column.
package partition

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Every is the width of a partition. policy.ParseEvery reads one.
type Every = policy.Every

// Value is a place on a key's scale: an id, or microseconds since 1970. A time with no zone counts as UTC.
type Value int64

// The open ends.
const (
	MinValue Value = math.MinInt64
	MaxValue Value = math.MaxInt64
)

// At is a time's place on the scale.
func At(t time.Time) Value { return Value(t.UnixMicro()) }

func (v Value) time() time.Time { return time.UnixMicro(int64(v)).UTC() }

// Range has the values from From up to, and without, To.
type Range struct{ From, To Value }

// Has reports whether the value lies in the range.
func (r Range) Has(v Value) bool { return r.From <= v && (v < r.To || r.To == MaxValue) }

// Key is the column by whose ranges a table is partitioned.
type Key struct {
	Column string
	keyType
}

type keyType struct {
	typeName string
	// layout prints a time, and is "" for an id.
	layout      string
	least, most Value
}

var (
	firstTime = At(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC))
	lastTime  = At(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC))

	keyTypes = map[uint32]keyType{
		pgtype.Int2OID:        {"smallint", "", math.MinInt16, math.MaxInt16},
		pgtype.Int4OID:        {"integer", "", math.MinInt32, math.MaxInt32},
		pgtype.Int8OID:        {"bigint", "", MinValue, MaxValue},
		pgtype.DateOID:        {"date", time.DateOnly, firstTime, lastTime},
		pgtype.TimestampOID:   {"timestamp", "2006-01-02 15:04:05.999999", firstTime, lastTime},
		pgtype.TimestamptzOID: {"timestamptz", "2006-01-02 15:04:05.999999-07", firstTime, lastTime},
	}
)

// KeyOf returns the key for a column, or says why it cannot be one.
func KeyOf(column *catalog.Column) (Key, error) {
	kind, known := keyTypes[column.BaseType]
	if !known {
		return Key{}, fmt.Errorf("column %s is of type %s, and ebb makes partitions only by a timestamp, a date or an integer", column.Name, column.Type)
	}
	return Key{column.Name, kind}, nil
}

// IsTime is false for an id.
func (k Key) IsTime() bool { return k.layout != "" }

// Fits says why a width does not suit the key, or returns nil.
func (k Key) Fits(every Every) error {
	switch {
	case k.IsTime() && every.IDs > 0:
		return fmt.Errorf("column %s is a time, and %s is a count of ids: write a period, such as 1mo", k.Column, every)
	case !k.IsTime() && every.IDs == 0:
		return fmt.Errorf("column %s is an integer, and %s is a period: write a count of ids, such as 1000000", k.Column, every)
	case k.layout == time.DateOnly && every.Period.Rest%(24*time.Hour) != 0:
		return fmt.Errorf("column %s is a date, and %s is not whole days: write a period such as 1d", k.Column, every)
	}
	return nil
}

// Parse reads a value as ebb's transactions print it. A time outside the years 1 to 9999 becomes an open end.
func (k Key) Parse(text string) (Value, error) {
	if !k.IsTime() {
		id, err := strconv.ParseInt(text, 10, 64)
		return Value(id), err
	}
	switch {
	case text == "-infinity" || strings.HasSuffix(text, " BC"):
		return MinValue, nil
	case text == "infinity" || strings.Index(text, "-") > 4:
		return MaxValue, nil
	}
	t, err := time.Parse(k.layout, text)
	return At(t), err
}

// Text prints a value for people.
func (k Key) Text(v Value) string {
	switch {
	case v == MinValue:
		return "MINVALUE"
	case v == MaxValue:
		return "MAXVALUE"
	case k.IsTime():
		return v.time().Format(k.layout)
	}
	return strconv.FormatInt(int64(v), 10)
}

// Literal spells a value for a partition's bound.
func (k Key) Literal(v Value) string {
	if v == MinValue || v == MaxValue {
		return k.Text(v)
	}
	return postgres.Literal(k.Text(v))
}

// Bound is the clause that attaches a partition for the range.
func (k Key) Bound(r Range) string {
	return fmt.Sprintf("FOR VALUES FROM (%s) TO (%s)", k.Literal(r.From), k.Literal(r.To))
}

// Within is true of the rows in the range, and never null. As a validated check, it spares an attach its scan.
func (k Key) Within(r Range) string { return k.within(postgres.Ident(k.Column), r) }

func (k Key) within(value string, r Range) string {
	test := value + " IS NOT NULL"
	if r.From != MinValue {
		test += fmt.Sprintf(" AND %s >= %s::%s", value, k.Literal(r.From), k.typeName)
	}
	if r.To != MaxValue {
		test += fmt.Sprintf(" AND %s < %s::%s", value, k.Literal(r.To), k.typeName)
	}
	return test
}

// Above returns the first boundary above a value, or MaxValue if the key's type has none. Given a boundary, it returns the next.
func (k Key) Above(every Every, v Value) Value { return k.Around(every, v).To }

// aMonday makes weeks begin on one.
var aMonday = At(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC))

// Around returns the range between two boundaries that has a value. Boundaries are multiples of the
// width, in UTC: a quarter begins in January, and a week on Monday.
func (k Key) Around(every Every, v Value) (r Range) {
	v = min(max(v, k.least), k.most)
	if months := Value(every.Period.Months); months > 0 {
		month := Value(v.time().Year()*12 + int(v.time().Month()) - 1)
		start := time.Date(0, time.Month(month-month%months+1), 1, 0, 0, 0, 0, time.UTC)
		r = Range{At(start), At(start.AddDate(0, int(months), 0))}
	} else {
		width, origin := widthOf(every), Value(0)
		if k.IsTime() {
			origin = aMonday
		}
		past := ((v-origin)%width + width) % width
		r = Range{v - past, v - past + width}
	}
	// A sum that has overflowed lies on the wrong side of v.
	if r.From > v || r.From <= k.least {
		r.From = MinValue
	}
	if r.To <= v || r.To > k.most {
		r.To = MaxValue
	}
	return r
}

// widthOf measures a width that is not in months.
func widthOf(every Every) Value {
	return Value(every.IDs + (time.Duration(every.Period.Days)*24*time.Hour + every.Period.Rest).Microseconds())
}

// suffix ends the name of a range's partition.
func (k Key) suffix(r Range) string {
	switch t := r.From.time(); {
	case r.To == MaxValue:
		return "_open"
	case r.From == MinValue:
		return "_first"
	case !k.IsTime():
		return "_p" + strings.Replace(k.Text(r.From), "-", "m", 1)
	case t.Equal(t.Truncate(24 * time.Hour)):
		return t.Format("_p20060102")
	default:
		return t.Format("_p20060102_1504")
	}
}
