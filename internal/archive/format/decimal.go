package format

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/catalog"
)

const (
	// maxPrecision is the most digits that Parquet's readers take: 16 bytes.
	maxPrecision = 38
	int32Digits  = 9
	int64Digits  = 18
	wideBytes    = 16
)

var wideModulus = new(big.Int).Lsh(big.NewInt(1), 8*wideBytes)

// decimalShape returns the precision and scale of a numeric column that fits a Parquet decimal.
func decimalShape(live catalog.Column) (precision, scale int, ok bool) {
	const headerBytes = 4
	if live.BaseType != pgtype.NumericOID || live.Modifier < headerBytes {
		return 0, 0, false
	}
	// A negative scale reads as a large one, and so does not fit either.
	precision, scale = int(live.Modifier-headerBytes)>>16, int(live.Modifier-headerBytes)&0xffff
	return precision, scale, precision <= maxPrecision && scale <= precision
}

// decimalCodec converts between PostgreSQL's text, which always has scale decimals, and a whole number.
func decimalCodec(precision, scale int) Codec {
	c := Codec{oid: pgtype.TextOID, cast: "text"}
	if precision <= int64Digits {
		narrow, physical := precision <= int32Digits, parquet.Int64Type
		if narrow {
			physical = parquet.Int32Type
		}
		c.node = parquet.Decimal(scale, precision, physical)
		c.Encode = func(text []byte) (parquet.Value, error) {
			digits, ok := withoutPoint(text, scale)
			n, err := strconv.ParseInt(digits, 10, 64)
			if !ok || err != nil {
				return parquet.Value{}, ErrUnfit // NaN
			}
			if narrow {
				return parquet.Int32Value(int32(n)), nil
			}
			return parquet.Int64Value(n), nil
		}
		c.decode = func(w []byte, v parquet.Value) []byte {
			n := v.Int64()
			if narrow {
				n = int64(v.Int32())
			}
			return appendWithPoint(w, strconv.FormatInt(n, 10), scale)
		}
		return c
	}
	c.node = parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(wideBytes))
	c.Encode = func(text []byte) (parquet.Value, error) {
		digits, ok := withoutPoint(text, scale)
		n, isNumber := new(big.Int).SetString(digits, 10)
		if !ok || !isNumber || n.BitLen() >= 8*wideBytes {
			return parquet.Value{}, ErrUnfit
		}
		return parquet.FixedLenByteArrayValue(n.Mod(n, wideModulus).FillBytes(make([]byte, wideBytes))), nil
	}
	c.decode = func(w []byte, v parquet.Value) []byte {
		n := new(big.Int).SetBytes(v.ByteArray())
		if n.BitLen() == 8*wideBytes {
			n.Sub(n, wideModulus)
		}
		return appendWithPoint(w, n.String(), scale)
	}
	return c
}

func withoutPoint(text []byte, scale int) (digits string, ok bool) {
	whole, decimals, _ := bytes.Cut(text, []byte("."))
	return string(whole) + string(decimals), len(decimals) == scale
}

func appendWithPoint(text []byte, digits string, scale int) []byte {
	if digits[0] == '-' {
		text, digits = append(text, '-'), digits[1:]
	}
	if scale == 0 {
		return append(text, digits...)
	}
	for len(digits) <= scale {
		digits = "0" + digits
	}
	point := len(digits) - scale
	return append(append(append(text, digits[:point]...), '.'), digits[point:]...)
}
