// Package point is the one scale on which cursors move, whether by age or by block.
package point

import (
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/age"
)

// Point is an age or a row's place on disk, as a whole number that keeps the order. An age counts
// microseconds, days or its own unit since 1970.
type Point int64

// The ends of the scale stand for PostgreSQL's infinities.
const (
	First Point = math.MinInt64
	Last  Point = math.MaxInt64
)

// These methods let pgx pass a Point to and from each type that a cursor can have.

// offsetBits is the width of a row's number within its block.
const offsetBits = 16

// BlockStart is the place of a block's first row.
func BlockStart(block int64) Point { return Point(block << offsetBits) }

func (p Point) infinity() pgtype.InfinityModifier {
	switch p {
	case First:
		return pgtype.NegativeInfinity
	case Last:
		return pgtype.Infinity
	}
	return pgtype.Finite
}

func (p *Point) set(finite int64, infinity pgtype.InfinityModifier) error {
	switch infinity {
	case pgtype.NegativeInfinity:
		*p = First
	case pgtype.Infinity:
		*p = Last
	default:
		*p = Point(finite)
	}
	return nil
}

// TimestamptzValue implements pgtype.TimestamptzValuer.
func (p Point) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{Time: time.UnixMicro(int64(p)).UTC(), InfinityModifier: p.infinity(), Valid: true}, nil
}

// TimestampValue implements pgtype.TimestampValuer.
func (p Point) TimestampValue() (pgtype.Timestamp, error) {
	return pgtype.Timestamp{Time: time.UnixMicro(int64(p)).UTC(), InfinityModifier: p.infinity(), Valid: true}, nil
}

// DateValue implements pgtype.DateValuer.
func (p Point) DateValue() (pgtype.Date, error) {
	return pgtype.Date{Time: age.Day(int64(p)), InfinityModifier: p.infinity(), Valid: true}, nil
}

// UUIDValue implements pgtype.UUIDValuer.
func (p Point) UUIDValue() (pgtype.UUID, error) { return age.UUID(int64(p)), nil }

// TIDValue implements pgtype.TIDValuer.
func (p Point) TIDValue() (pgtype.TID, error) {
	return pgtype.TID{BlockNumber: uint32(p >> offsetBits), OffsetNumber: uint16(p), Valid: true}, nil
}

// ScanTimestamptz implements pgtype.TimestamptzScanner.
func (p *Point) ScanTimestamptz(v pgtype.Timestamptz) error {
	return p.set(v.Time.UnixMicro(), v.InfinityModifier)
}

// ScanTimestamp implements pgtype.TimestampScanner.
func (p *Point) ScanTimestamp(v pgtype.Timestamp) error {
	return p.set(v.Time.UnixMicro(), v.InfinityModifier)
}

// ScanDate implements pgtype.DateScanner.
func (p *Point) ScanDate(v pgtype.Date) error {
	return p.set(v.Time.Unix()/(24*60*60), v.InfinityModifier)
}

// ScanInt64 implements pgtype.Int64Scanner.
func (p *Point) ScanInt64(v pgtype.Int8) error { return p.set(v.Int64, pgtype.Finite) }

// ScanTID implements pgtype.TIDScanner.
func (p *Point) ScanTID(v pgtype.TID) error {
	return p.set(int64(v.BlockNumber)<<offsetBits|int64(v.OffsetNumber), pgtype.Finite)
}
