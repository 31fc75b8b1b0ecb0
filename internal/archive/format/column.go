package format

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Column is one column of a data file.
type Column struct {
	Name string `json:"name"`
	// Type is the column's type in PostgreSQL.
	Type string `json:"type"`
	// Encoding says how the file holds its values.
	Encoding  string `json:"encoding"`
	Precision int    `json:"precision,omitempty"`
	Scale     int    `json:"scale,omitempty"`
	Generated bool   `json:"generated,omitempty"`
	// Attnum is the column's number in its table, which a rename leaves alone.
	Attnum int `json:"number,omitempty"`
	// Collation is qualified and quoted for SQL, and "" for the database's default.
	Collation string `json:"collation,omitempty"`
	// BaseType is the type under any domains, with its length.
	BaseType string `json:"base_type,omitempty"`
}

// The encodings that code outside the codecs has to know.
const (
	EncodingText = "text"
	// EncodingRaw is text that is not UTF-8, in the bytes that a SQL_ASCII database has.
	EncodingRaw     = "raw"
	encodingDecimal = "decimal"
)

// ErrUnfit means that a value has no exact form in its column's encoding.
var ErrUnfit = errors.New("the value does not fit its Parquet type")

// Codec converts between a Parquet value and the wire form: the binary form, in PostgreSQL's
// protocol, of what selectSQL selects. The proof sums wire forms.
type Codec struct {
	// oid and cast give the type of the wire form.
	oid  uint32
	cast string
	node parquet.Node
	// Encode may return a value that shares the wire form's bytes.
	Encode func(wire []byte) (parquet.Value, error)
	decode func(wire []byte, value parquet.Value) []byte
}

// PostgreSQL counts from 2000, and Parquet from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * microsInDay
	microsInDay = 86_400_000_000
)

var be = binary.BigEndian

// codecs has every encoding but decimal, which depends on its column.
var codecs = map[string]Codec{
	"boolean": {pgtype.BoolOID, "boolean", parquet.Leaf(parquet.BooleanType),
		func(w []byte) (parquet.Value, error) { return parquet.BooleanValue(w[0] != 0), nil },
		func(w []byte, v parquet.Value) []byte { return append(w, v.Byte()) }},
	"int16": {pgtype.Int2OID, "int2", parquet.Int(16),
		func(w []byte) (parquet.Value, error) { return parquet.Int32Value(int32(int16(be.Uint16(w)))), nil },
		func(w []byte, v parquet.Value) []byte { return be.AppendUint16(w, uint16(v.Int32())) }},
	"int32": {pgtype.Int4OID, "int4", parquet.Int(32),
		func(w []byte) (parquet.Value, error) { return parquet.Int32Value(int32(be.Uint32(w))), nil }, decode32},
	"int64": {pgtype.Int8OID, "int8", parquet.Int(64),
		func(w []byte) (parquet.Value, error) { return parquet.Int64Value(int64(be.Uint64(w))), nil }, decode64},
	"float32": {pgtype.Float4OID, "float4", parquet.Leaf(parquet.FloatType),
		func(w []byte) (parquet.Value, error) {
			return parquet.FloatValue(math.Float32frombits(be.Uint32(w))), nil
		}, decode32},
	"float64": {pgtype.Float8OID, "float8", parquet.Leaf(parquet.DoubleType),
		func(w []byte) (parquet.Value, error) {
			return parquet.DoubleValue(math.Float64frombits(be.Uint64(w))), nil
		}, decode64},
	"uuid": {pgtype.UUIDOID, "uuid", parquet.UUID(),
		func(w []byte) (parquet.Value, error) { return parquet.FixedLenByteArrayValue(w), nil }, decodeBytes},
	"bytes":       {pgtype.ByteaOID, "bytea", parquet.Leaf(parquet.ByteArrayType), encodeBytes, decodeBytes},
	EncodingText:  {pgtype.TextOID, "text", parquet.String(), encodeBytes, decodeBytes},
	EncodingRaw:   {pgtype.ByteaOID, "text", parquet.Leaf(parquet.ByteArrayType), encodeBytes, decodeBytes},
	"date":        {pgtype.DateOID, "date", parquet.Date(), encodeDate, decodeDate},
	"time":        {pgtype.TimeOID, "time", parquet.TimeAdjusted(parquet.Microsecond, false), encodeTime, decode64},
	"timestamp":   {pgtype.TimestampOID, "timestamp", parquet.TimestampAdjusted(parquet.Microsecond, false), encodeTimestamp, decodeTimestamp},
	"timestamptz": {pgtype.TimestamptzOID, "timestamptz", parquet.Timestamp(parquet.Microsecond), encodeTimestamp, decodeTimestamp},
}

// ColumnOf chooses a live column's encoding: a native one where Parquet has it, and otherwise text.
func ColumnOf(live catalog.Column) Column {
	column := Column{Name: live.Name, Type: live.Type, Encoding: EncodingText, Generated: live.Generated}
	for name, c := range codecs {
		if c.oid == live.BaseType && name != EncodingRaw {
			column.Encoding = name
		}
	}
	if live.BaseType == pgtype.OIDOID {
		column.BaseType = objectType
	}
	if precision, scale, ok := decimalShape(live); ok {
		column.Encoding, column.Precision, column.Scale = encodingDecimal, precision, scale
	}
	return column
}

// UseText switches the column to the encoding that fits every type.
func (c *Column) UseText() { c.Encoding, c.Precision, c.Scale = EncodingText, 0, 0 }

// Unbounded reports whether the column's values can have any length.
func (c Column) Unbounded() bool {
	return c.Encoding == EncodingText || c.Encoding == EncodingRaw || c.Encoding == "bytes"
}

// Codec returns the codec of the column's encoding.
func (c Column) Codec() (Codec, error) {
	if c.Encoding == encodingDecimal && c.Scale >= 0 && c.Precision >= max(1, c.Scale) && c.Precision <= maxPrecision {
		return decimalCodec(c.Precision, c.Scale), nil
	}
	found, ok := codecs[c.Encoding]
	if !ok {
		return found, fmt.Errorf("column %q has the unknown encoding %q", c.Name, c.Encoding)
	}
	return found, nil
}

// SelectSQL selects the column's wire form from the row under an alias.
func (c Column) SelectSQL(alias string) string {
	value := alias + "." + postgres.Ident(c.Name)
	switch {
	case c.Encoding == EncodingRaw:
		return fmt.Sprintf("CASE WHEN num_nulls(%[1]s) = 0 THEN convert_to(concat(%[1]s), 'SQL_ASCII') END", value)
	case c.Type == "text":
		return value
	case c.Encoding == EncodingText || c.Encoding == encodingDecimal:
		// concat uses the type's output function, where a cast to text may trim or decorate.
		// IS NULL would also be true for a composite whose fields are all NULL.
		return fmt.Sprintf("CASE WHEN num_nulls(%[1]s) = 0 THEN concat(%[1]s) END", value)
	}
	return value + "::" + codecs[c.Encoding].cast
}

func decode32(w []byte, v parquet.Value) []byte    { return be.AppendUint32(w, v.Uint32()) }
func decode64(w []byte, v parquet.Value) []byte    { return be.AppendUint64(w, v.Uint64()) }
func encodeBytes(w []byte) (parquet.Value, error)  { return parquet.ByteArrayValue(w), nil }
func decodeBytes(w []byte, v parquet.Value) []byte { return append(w, v.ByteArray()...) }

func encodeTime(w []byte) (parquet.Value, error) {
	micros := int64(be.Uint64(w))
	if micros >= microsInDay {
		return parquet.Value{}, ErrUnfit // 24:00:00
	}
	return parquet.Int64Value(micros), nil
}

// Infinities are stored as plus and minus the type's largest value, which is how DuckDB reads them.

func encodeDate(w []byte) (parquet.Value, error) {
	switch days := int32(be.Uint32(w)); days {
	case math.MaxInt32:
		return parquet.Int32Value(math.MaxInt32), nil
	case math.MinInt32:
		return parquet.Int32Value(-math.MaxInt32), nil
	default:
		return parquet.Int32Value(days + epochDays), nil
	}
}

func decodeDate(w []byte, v parquet.Value) []byte {
	days := v.Int32()
	switch days {
	case math.MaxInt32:
	case -math.MaxInt32:
		days = math.MinInt32
	default:
		days -= epochDays
	}
	return be.AppendUint32(w, uint32(days))
}

func encodeTimestamp(w []byte) (parquet.Value, error) {
	switch micros := int64(be.Uint64(w)); {
	case micros == math.MaxInt64:
		return parquet.Int64Value(math.MaxInt64), nil
	case micros == math.MinInt64:
		return parquet.Int64Value(-math.MaxInt64), nil
	case micros >= math.MaxInt64-epochMicros:
		return parquet.Value{}, ErrUnfit // PostgreSQL's last thirty years
	default:
		return parquet.Int64Value(micros + epochMicros), nil
	}
}

func decodeTimestamp(w []byte, v parquet.Value) []byte {
	micros := v.Int64()
	switch micros {
	case math.MaxInt64:
	case -math.MaxInt64:
		micros = math.MinInt64
	default:
		micros -= epochMicros
	}
	return be.AppendUint64(w, uint64(micros))
}

// SQLType spells a column's type for a statement, with and without its length. A manifest is only
// a file, so the server must know its text as a type. One that has been dropped since becomes text.
func (c Column) SQLType(ctx context.Context, db postgres.Querier) (exact, loose string, err error) {
	fragment, err := policy.ParseFragment(c.Type, policy.Position{})
	if err != nil {
		return "", "", fmt.Errorf("the archive gives column %q the type %q, which is not a type name: check its manifest", c.Name, c.Type)
	}
	err = db.QueryRow(ctx, `SELECT format_type(type, -1) FROM to_regtype($1) AS type WHERE type IS NOT NULL`, fragment.SQL).Scan(&loose)
	if errors.Is(err, pgx.ErrNoRows) {
		if c, ok := codecs[c.Encoding]; ok {
			return c.cast, c.cast, nil
		}
		return "text", "text", nil
	}
	return fragment.SQL, loose, err
}
