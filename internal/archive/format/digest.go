package format

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/storage"
)

// Digest is the SHA-256 of a row in the form that PostgreSQL's record_send gives it. The server
// computes it for each row that it deletes, and ebb for each row that it reads back.
type Digest [sha256.Size]byte

// DigestSQL computes a row's digest in the server.
func DigestSQL(columns []Column, alias string) string {
	return fmt.Sprintf("sha256(record_send(ROW(%s)))", SelectList(columns, alias))
}

// ReadDigests reads a table's file back from the store, and returns each row's digest.
func ReadDigests(ctx context.Context, store storage.Reader, table Table) ([]Digest, error) {
	found, err := codecsOf(table.Columns)
	if err != nil {
		return nil, Damaged(table.Path, err.Error())
	}
	// A long value is hashed where it lies, and the others are gathered first.
	const longValue = 1024
	digests := make([]Digest, 0, min(table.Rows, 1<<20))
	sum, record := sha256.New(), make([]byte, 0, longValue)
	err = ReadFile(ctx, store, table.File, func(_ int, row parquet.Row) error {
		if len(row) != len(found) {
			return Damaged(table.Path, "its columns are not the manifest's")
		}
		sum.Reset()
		record = be.AppendUint32(record[:0], uint32(len(row)))
		for i, value := range row {
			const null = math.MaxUint32
			record = be.AppendUint32(be.AppendUint32(record, found[i].oid), null)
			start := len(record)
			switch {
			case value.IsNull():
			case value.Kind() == parquet.ByteArray && len(value.ByteArray()) > longValue && table.Columns[i].Unbounded():
				be.PutUint32(record[start-4:], uint32(len(value.ByteArray())))
				sum.Write(record)
				sum.Write(value.ByteArray())
				record = record[:0]
			default:
				record = found[i].decode(record, value)
				be.PutUint32(record[start-4:], uint32(len(record)-start))
			}
		}
		sum.Write(record)
		digests = append(digests, Digest(sum.Sum(record[:0])))
		return nil
	})
	return digests, err
}

// SelectList selects the wire forms of the columns from the row under an alias.
func SelectList(columns []Column, alias string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.SelectSQL(alias)
	}
	return strings.Join(list, ", ")
}
