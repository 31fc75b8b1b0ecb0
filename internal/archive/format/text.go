package format

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

// Whoever reads an archive gets each value as text that PostgreSQL reads back exactly. Text is the
// one form that a column keeps across encodings, and that still fits when its type has been widened.

// Integer reports whether the file holds the column as whole numbers.
func (c Column) Integer() bool { return strings.HasPrefix(c.Encoding, "int") }

// Number reports whether the column's values are numbers, or else NaN or infinite.
func (c Column) Number() bool {
	return c.Integer() || c.Encoding == encodingDecimal || c.Encoding == "float32" || c.Encoding == "float64" ||
		strings.HasPrefix(c.Type, "numeric") && !strings.HasSuffix(c.Type, "]")
}

// IntegerOf returns an integer of either width.
func IntegerOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// printer appends the text of a value that is not NULL.
type printer func(text []byte, v parquet.Value) []byte

var printers = map[string]printer{
	"boolean": func(text []byte, v parquet.Value) []byte { return strconv.AppendBool(text, v.Boolean()) },
	"int16":   printInteger,
	"int32":   printInteger,
	"int64":   printInteger,
	"float32": func(text []byte, v parquet.Value) []byte { return printFloat(text, float64(v.Float()), 32) },
	"float64": func(text []byte, v parquet.Value) []byte { return printFloat(text, v.Double(), 64) },
	"uuid":    printUUID,
	"bytes": func(text []byte, v parquet.Value) []byte {
		return hex.AppendEncode(append(text, `\x`...), v.ByteArray())
	},
	EncodingText:  decodeBytes,
	EncodingRaw:   decodeBytes,
	"date":        printDate,
	"time":        func(text []byte, v parquet.Value) []byte { return printClock(text, time.UnixMicro(v.Int64()).UTC()) },
	"timestamp":   func(text []byte, v parquet.Value) []byte { return printTimestamp(text, v.Int64(), "") },
	"timestamptz": func(text []byte, v parquet.Value) []byte { return printTimestamp(text, v.Int64(), "+00") },
}

// printer needs a column whose encoding has been checked.
func (c Column) printer() printer {
	if c.Encoding == encodingDecimal {
		return decimalCodec(c.Precision, c.Scale).decode
	}
	return printers[c.Encoding]
}

func printInteger(text []byte, v parquet.Value) []byte {
	return strconv.AppendInt(text, IntegerOf(v), 10)
}

func printFloat(text []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	case size >= 1e-4 && size < 1e15:
		return strconv.AppendFloat(text, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(text, f, 'g', -1, bits)
}

func printUUID(text []byte, v parquet.Value) []byte {
	id := v.ByteArray()
	for i := 0; i+2 <= len(id); i += 2 {
		if i >= 4 && i <= 10 {
			text = append(text, '-')
		}
		text = hex.AppendEncode(text, id[i:i+2])
	}
	return text
}

func printDate(text []byte, v parquet.Value) []byte {
	switch v.Int32() {
	case math.MaxInt32:
		return append(text, "infinity"...)
	case -math.MaxInt32:
		return append(text, "-infinity"...)
	}
	text, era := printDay(text, dayOf(v))
	return append(text, era...)
}

func dayOf(v parquet.Value) time.Time {
	return time.Unix(int64(v.Int32())*(microsInDay/1_000_000), 0).UTC()
}

func printTimestamp(text []byte, micros int64, zone string) []byte {
	switch micros {
	case math.MaxInt64:
		return append(text, "infinity"...)
	case -math.MaxInt64:
		return append(text, "-infinity"...)
	}
	moment := time.UnixMicro(micros).UTC()
	text, era := printDay(text, moment)
	return append(append(printClock(append(text, ' '), moment), zone...), era...)
}

func printDay(text []byte, moment time.Time) (_ []byte, era string) {
	year, month, day := moment.Date()
	if year < 1 {
		year, era = 1-year, " BC"
	}
	text = append(printPadded(text, year, 1000), '-')
	return printPadded(append(printPadded(text, int(month), 10), '-'), day, 10), era
}

func printClock(text []byte, moment time.Time) []byte {
	hour, minute, second := moment.Clock()
	text = append(printPadded(text, hour, 10), ':')
	text = printPadded(append(printPadded(text, minute, 10), ':'), second, 10)
	if micros := moment.Nanosecond() / 1000; micros > 0 {
		text = bytes.TrimRight(printPadded(append(text, '.'), micros, 100_000), "0")
	}
	return text
}

// printPadded gives n at least as many digits as least has.
func printPadded(text []byte, n, least int) []byte {
	for ; least > 1 && n < least; least /= 10 {
		text = append(text, '0')
	}
	return strconv.AppendInt(text, int64(n), 10)
}

// Folding returns what makes equal values of a type equal as text, or nil if they are already.
func Folding(sqlType string) func([]byte) []byte {
	switch name, _, _ := strings.Cut(sqlType, "("); {
	case name == "numeric":
		return func(text []byte) []byte {
			if bytes.IndexByte(text, '.') < 0 {
				return text
			}
			return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
	case name == "character" || name == "bpchar":
		return func(text []byte) []byte { return bytes.TrimRight(text, " ") }
	case name == "citext" || strings.HasSuffix(name, ".citext"):
		return bytes.ToLower
	}
	return nil
}

// Keyer turns some values of a row into bytes that are equal where the values are, also across
// the types that PostgreSQL joins: integer and numeric, char and text, date and timestamp.
type Keyer struct {
	folds []func([]byte) []byte
	key   []byte
}

// NewKeyer returns a Keyer for these columns of a table.
func NewKeyer(table Table, places []int) *Keyer {
	k := &Keyer{}
	for _, place := range places {
		column := table.Columns[place]
		fold := Folding(column.Type)
		switch {
		case column.Encoding == encodingDecimal:
			fold = Folding("numeric")
		case strings.HasPrefix(column.Encoding, "timestamp") || strings.HasPrefix(column.Type, "timestamp"):
			fold = func(text []byte) []byte {
				return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("+00")), []byte(" 00:00:00"))
			}
		}
		k.folds = append(k.folds, fold)
	}
	return k
}

// Key is valid until the next call. whole is false if a value is NULL, which joins nothing.
func (k *Keyer) Key(values [][]byte) (key []byte, whole bool) {
	k.key, whole = k.key[:0], true
	for i, value := range values {
		// PostgreSQL's text has no NUL, and as UTF-8 no 0xff.
		switch {
		case value == nil:
			value, whole = []byte{0xff}, false
		case k.folds[i] != nil:
			value = k.folds[i](value)
		}
		k.key = append(append(k.key, value...), 0)
	}
	return k.key, whole
}
