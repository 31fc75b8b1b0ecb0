package format

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// PassRawText lets text that is not UTF-8 pass in both directions until the transaction ends. It
// reports whether the database can have such text, and does nothing in one that cannot.
func PassRawText(ctx context.Context, tx pgx.Tx) (bool, error) {
	if tx.Conn().PgConn().ParameterStatus("server_encoding") != "SQL_ASCII" {
		return false, nil
	}
	_, err := tx.Exec(ctx, `SET LOCAL client_encoding = 'SQL_ASCII'`)
	return true, err
}

// WidenUnlessUTF8 switches each text column whose value is not UTF-8 to EncodingRaw, and reports whether there was one.
func WidenUnlessUTF8(columns []Column, values [][]byte) (widened bool) {
	for i := range columns {
		if columns[i].Encoding == EncodingText && !utf8.Valid(values[i]) {
			columns[i].Encoding, widened = EncodingRaw, true
		}
	}
	return widened
}

// HasRawText reports whether the segment's values need PassRawText to go back.
func (m *Manifest) HasRawText() bool {
	return slices.ContainsFunc(m.Tables, func(t Table) bool {
		return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Encoding == EncodingRaw })
	})
}
